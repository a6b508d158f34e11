"""The two protocols of a translation engine. Files are in Moses' formats, with text escaped."""

import tempfile
from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

from mtcore.errors import require_same_length
from mtcore.formats.links import check_links, read_links
from mtcore.formats.moses_ini import System
from mtcore.formats.nbest import NbestList
from mtcore.formats.nbest_files import read_nbest
from mtcore.formats.weights import Weights
from mtcore.io.locations import Location
from mtcore.kernels.arrays import Array, Ragged
from mtcore.settings import Settings, seed_setting, setting
from mtcore.text.tokens import Sentence, read_sentences, write_sentences
from mtcore.variants import Job, Variant

LANGUAGE_MODEL = "lm.arpa.gz"
PHRASE_TABLE = "phrase-table.gz"
REORDERING_TABLE = "reordering-table.wbe-msd-bidirectional-fe.gz"
NBEST = "nbest.gz"
LARGE_CORPUS = 1_000_000
"""With so many target tokens, a system can spare what it has seen only once."""

Matrices = Sequence[Sequence[Array]]
"""For each sentence, the LOP matrix of each piece of `MAX_TOKENS` tokens."""
Decoding = Callable[[Sequence[Sentence], Matrices | None, int], list[NbestList]]
"""From sentences, any matrices, and the size of a list, to the lists."""


class AlignedFiles(NamedTuple):
    source: Path
    target: Path
    links: Path


class Tuning(Settings):
    """How to tune a decoder's weights."""

    optimiser: str = setting("mira", "optimiser of the decoder's weights", choices=("mert", "mira"))
    metric: str = setting("bleu", "metric to tune for", choices=("bleu", "chrf"))
    iterations: int = setting(
        10, "most rounds of tuning", low=1, high=100, luigi="tuning_iterations"
    )
    nbest: int = setting(100, "size of the n-best lists in tuning", low=1, high=10_000)
    seed: int = seed_setting()
    patience: int = setting(
        2,
        "rounds with no gain on dev that end built-in tuning; 0 for no limit",
        luigi="tuning_patience",
    )
    pop_limit: int = setting(
        150,
        "a lower pop limit for built-in tuning; 0 for the decoder's own",
        luigi="tuning_pop_limit",
    )


class Source(NamedTuple):
    """A text to translate, with its LOP matrices if the system has that feature."""

    path: Path
    matrices: Matrices | None = None


class Engine(Variant):
    """Each method leaves its results, and any logs, in the job's folder."""

    has_lop_feature: ClassVar[bool] = False
    """Whether its decoder can score a translation by the source's LOP matrix."""


class PhraseBasedEngine(Engine):
    """An engine whose steps Lopside runs one by one, so that systems can share them."""

    default_optimiser: ClassVar[str] = Tuning.optimiser
    has_early_distortion: ClassVar[bool] = False
    """Whether its systems are to search with `System.early_distortion`."""

    @abstractmethod
    def train_language_model(self, text: Path, order: int, job: Job) -> None:
        """Write `LANGUAGE_MODEL`."""

    @abstractmethod
    def train_tables(self, corpus: AlignedFiles, msd: bool, job: Job) -> None:
        """Write `PHRASE_TABLE` and, with `msd`, `REORDERING_TABLE`."""

    @abstractmethod
    def tune(
        self, system: System, dev: Source, references: Sequence[Path], tuning: Tuning, job: Job
    ) -> Weights:
        """The weights that translate `dev` best."""

    @abstractmethod
    def decode(self, system: System, source: Source, nbest: int, job: Job) -> None:
        """Write `NBEST`: distinct translations with their segmentation."""

    def quickened(
        self, system: System, dev: Source, references: Sequence[Path], metric: str, job: Job
    ) -> System:
        """The system with the narrowest search that does as well on `dev`. By default, as it is."""
        return system

    def start(self, system: System, threads: int) -> Decoding:
        """Get ready to translate one input after another. By default, each is a `decode`."""

        def decode(
            sentences: Sequence[Sentence], matrices: Matrices | None, nbest: int
        ) -> list[NbestList]:
            with tempfile.TemporaryDirectory() as scratch:
                job = Job(Path(scratch), threads)
                write_sentences(job.folder / "source", sentences)
                self.decode(system, Source(job.folder / "source", matrices), nbest, job)
                return list(read_nbest(job.folder / NBEST))

        return decode


class TrainingFiles(NamedTuple):
    train_source: Path
    train_target: Path
    dev_source: Path
    dev_target: Path


class EndToEndEngine(Engine):
    """An engine that learns from text alone, as a neural one does."""

    @property
    def trainer(self) -> Self:
        """The engine without the settings that only translation uses."""
        return self

    @property
    def writes_lists(self) -> bool:
        """Whether it is known beforehand to write n-best lists."""
        return False

    @property
    def training_files(self) -> tuple[Location, ...]:
        """The user's files on which the model depends."""
        return ()

    @property
    def translation_files(self) -> tuple[Location, ...]:
        return ()

    @abstractmethod
    def train(self, text: TrainingFiles, model: Path, seed: int, job: Job) -> None:
        """Fill the empty folder `model`."""

    @abstractmethod
    def translate(self, model: Path, source: Path, nbest: int, seed: int, job: Job) -> Path:
        """A file with a translation or an n-best list for each line."""


def read_dev(dev: Source, references: Sequence[Path]) -> list[list[Sentence]]:
    """The source and then each reference, which must be as long."""
    sides = {path: read_sentences(path) for path in (dev.path, *references)}
    require_same_length(*((path, len(sentences)) for path, sentences in sides.items()))
    return [sides[path] for path in (dev.path, *references)]


def read_aligned(corpus: AlignedFiles) -> tuple[list[Sentence], list[Sentence], Ragged]:
    """Both sides and their links, checked against each other."""
    source = read_sentences(corpus.source)
    target = read_sentences(corpus.target)
    require_same_length((corpus.source, len(source)), (corpus.target, len(target)))
    links = read_links(corpus.links)
    check_links(links, corpus.links, corpus.source, source, target)
    return source, target, links
