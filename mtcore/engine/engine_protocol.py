"""The protocol of a translation engine. Its files are in Moses' formats, with text escaped."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from mtcore.errors import require_same_length
from mtcore.formats.links import check_links, read_links
from mtcore.formats.moses_ini import System
from mtcore.formats.weights import Weights
from mtcore.kernels.arrays import Array, Ragged
from mtcore.settings import Settings, seed_setting, setting
from mtcore.text.tokens import Sentence, read_sentences
from mtcore.variants import Job, Variant

LANGUAGE_MODEL = "lm.arpa.gz"
PHRASE_TABLE = "phrase-table.gz"
REORDERING_TABLE = "reordering-table.wbe-msd-bidirectional-fe.gz"
NBEST = "nbest.gz"


class AlignedFiles(NamedTuple):
    source: Path
    target: Path
    links: Path


class Tuning(Settings):
    """How to tune a decoder's weights."""

    optimiser: str = setting(
        "mira", "optimiser of the decoder's weights", choices=("mert", "mira"), first_default="mert"
    )
    iterations: int = setting(
        10, "most rounds of tuning", low=1, high=100, luigi="tuning_iterations"
    )
    nbest: int = setting(100, "size of the n-best lists in tuning", low=1, high=10_000)
    seed: int = seed_setting()
    patience: int = setting(
        2,
        "rounds with no gain on dev that end built-in tuning; 0 for no limit",
        first_default=0,
        luigi="tuning_patience",
    )
    pop_limit: int = setting(
        150,
        "a lower pop limit for built-in tuning; 0 for the decoder's own",
        first_default=0,
        luigi="tuning_pop_limit",
    )


class Source(NamedTuple):
    """A text to translate, with its LOP matrices if the system has that feature."""

    path: Path
    matrices: Sequence[Sequence[Array]] | None = None


class Engine(Variant):
    """Each method leaves its results, and any logs, in the job's folder."""

    has_lop_feature: ClassVar[bool] = False
    """Whether its decoder can score a translation by the source's LOP matrix."""

    def train_language_model(self, text: Path, order: int, job: Job) -> None:
        """Write `LANGUAGE_MODEL`."""
        raise NotImplementedError

    def train_tables(self, corpus: AlignedFiles, msd: bool, job: Job) -> None:
        """Write `PHRASE_TABLE` and, with `msd`, `REORDERING_TABLE`."""
        raise NotImplementedError

    def tune(
        self, system: System, dev: Source, reference: Path, tuning: Tuning, job: Job
    ) -> Weights:
        """The weights that translate `dev` best."""
        raise NotImplementedError

    def decode(self, system: System, source: Source, nbest: int, job: Job) -> None:
        """Write `NBEST`: distinct translations with their segmentation."""
        raise NotImplementedError


def read_aligned(corpus: AlignedFiles) -> tuple[list[Sentence], list[Sentence], Ragged]:
    """Both sides and their links, checked against each other."""
    source, target = read_sentences(corpus.source), read_sentences(corpus.target)
    require_same_length((corpus.source, len(source)), (corpus.target, len(target)))
    links = read_links(corpus.links)
    check_links(links, corpus.links, corpus.source, source, target)
    return source, target, links
