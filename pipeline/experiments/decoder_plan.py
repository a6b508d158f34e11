"""The stages that choose the metric for a phrase-based system."""

from tasks.stages.decoding import Decode
from tasks.stages.metric import ChooseMetric
from tasks.stages.translation import DecoderParts, StartWeights
from tasks.stages.word_models import OUTPUT

_QUICK_POP_LIMIT = 50


def metric_for(parts: DecoderParts) -> ChooseMetric:
    """The metric that suits a quick translation of dev with the start weights."""
    space = parts.tables.workspace
    quick = StartWeights(space, parts._replace(pop_limit=min(parts.pop_limit, _QUICK_POP_LIMIT)))
    return ChooseMetric(space, Decode(space, quick, "dev", 1) / OUTPUT, parts.tables.target / "dev")
