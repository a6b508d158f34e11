"""Short ways to choose a variant, as the commands do."""

from reorder.scorers.scorer_table import SCORERS
from rescoring.models.model_table import WORD_MODELS


def scorer_trainer(name="linear", **settings):
    return SCORERS.from_options({"scorer": name, **settings})


def word_trainer(kind, **settings):
    return WORD_MODELS.from_options({"kind": kind, **settings})
