"""Short ways to choose a variant, as the commands do."""

from mtcore.formats import bitext
from reorder.scorers.scorer_table import SCORERS
from rescoring.models.model_table import WORD_MODELS


def scorer_trainer(name="linear", **settings):
    return SCORERS.from_options({"scorer": name, **settings})


def word_trainer(kind, **settings):
    return WORD_MODELS.from_options({"kind": kind, **settings})


def read_bitext(*arguments, **options):
    """The lines of the source, and of the first target."""
    found = bitext.read_bitext(*arguments, **options)
    return found.source.lines, found.targets[0].lines


def read_translations(paths):
    return [column.lines for column in bitext.read_translations(paths)]
