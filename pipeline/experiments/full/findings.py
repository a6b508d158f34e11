"""What a `FullExperiment` finds out as it runs, and what it decides from that."""

import math
from typing import NamedTuple

from mtcore.engine.engine_protocol import EndToEndEngine
from mtcore.errors import LopsideError
from pipeline.experiments.full.options import Corpus, Linking, Translation
from tasks.framework.options import Options
from tasks.stages.corpus import Prepare
from third_party.engines.engine_table import ENGINES

_SIZES = (0.7, 1.75, 4.2)
"""The numbers of pieces to try, as multiples of the square root of the training text's bytes."""
_SIZEABLE_DEV = 0.03


class CorpusFigures(NamedTuple):
    bytes: int = 0
    is_little: bool = False
    dev_share: float = 0.0  # dev's pairs over train's

    @classmethod
    def of(cls, corpus: Prepare) -> "CorpusFigures":
        summary = corpus.read_json("corpus.json")
        share = summary["pairs"]["dev"] / summary["pairs"]["train"]
        return cls(summary["bytes"], summary["little_data"], share)


class Findings(NamedTuple):
    """The results of stages on which the rest of a plan depends. None is not known yet."""

    corpus: CorpusFigures | None = None
    subwords: int | None = None  # the number that did best on dev
    has_lists: bool = False  # the engine wrote n-best lists unasked
    best: str | None = None  # the system that did best on dev


def subwords_to_try(options: Options, corpus: CorpusFigures) -> list[int]:
    """The user's number. Otherwise 0 for whole words, and more if there is little data."""
    if (given := options.settings(Corpus).subwords) is not None:
        return [given]
    if not corpus.is_little or _asks_for_words(options):
        return [0]
    return [0, *(int(float(f"{size * math.sqrt(corpus.bytes):.2g}")) for size in _SIZES)]


def trains_on_dev(options: Options, corpus: CorpusFigures) -> bool:
    """Whether the best system is trained once more, with dev."""
    given = options.settings(Translation).final_training
    if not is_end_to_end(options):
        return corpus.dev_share >= _SIZEABLE_DEV if given is None else given
    if given:
        raise LopsideError("final_training needs a phrase-based engine. Leave it out.")
    return False


def _asks_for_words(options: Options) -> bool:
    """Whether an option works only on whole words, or the user's own engine gets the text."""
    linking: Linking = options.settings(Linking)
    translation: Translation = options.settings(Translation)
    uses_matrix = translation.rescore_lop or "lop-feature" in translation.systems
    return bool(linking.links or linking.move_links or uses_matrix or is_end_to_end(options))


def is_end_to_end(options: Options) -> bool:
    return isinstance(options.settings(ENGINES), EndToEndEngine)
