"""The protocol of a translation engine. Its files are in Moses' formats, with text escaped."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from mtcore.errors import require_same_length
from mtcore.formats.links import check_links, read_links
from mtcore.formats.moses_ini import System
from mtcore.formats.weights import Weights
from mtcore.kernels.arrays import Ragged
from mtcore.text.tokens import Sentence, read_sentences

LANGUAGE_MODEL = "lm.arpa.gz"
PHRASE_TABLE = "phrase-table.gz"
REORDERING_TABLE = "reordering-table.wbe-msd-bidirectional-fe.gz"
NBEST = "nbest.gz"


class AlignedFiles(NamedTuple):
    source: Path
    target: Path
    links: Path


@dataclass(frozen=True)
class Tuning:
    optimiser: str = "mert"
    iterations: int = 10
    nbest: int = 100
    seed: int = 1


class Engine(Protocol):
    """Each method leaves its results, and any logs, in an empty folder that the caller gives."""

    def check(self) -> None:
        """Raise an error now if the engine cannot work."""

    def train_language_model(self, text: Path, order: int, folder: Path) -> None:
        """Write `LANGUAGE_MODEL`."""

    def train_tables(self, corpus: AlignedFiles, msd: bool, folder: Path) -> None:
        """Write `PHRASE_TABLE` and, with `msd`, `REORDERING_TABLE`."""

    def tune(
        self, system: System, source: Path, reference: Path, tuning: Tuning, folder: Path
    ) -> Weights:
        """The weights that translate `source` best."""

    def decode(self, system: System, source: Path, nbest: int, folder: Path) -> None:
        """Write `NBEST`: distinct translations with their segmentation."""


def read_aligned(corpus: AlignedFiles) -> tuple[list[Sentence], list[Sentence], Ragged]:
    """Both sides and their links, checked against each other."""
    source, target = read_sentences(corpus.source), read_sentences(corpus.target)
    require_same_length((corpus.source, len(source)), (corpus.target, len(target)))
    links = read_links(corpus.links)
    check_links(links, corpus.links, corpus.source, source, target)
    return source, target, links
