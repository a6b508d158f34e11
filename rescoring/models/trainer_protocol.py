"""The protocol of the class that holds a word model's settings, trains it and loads it."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple, Protocol

from mtcore.errors import LopsideError
from mtcore.io.model_file import ModelFile
from mtcore.kernels.arrays import Array
from mtcore.settings import setting
from mtcore.text.tokens import Sentence
from mtcore.variants import Variant
from rescoring.wordmodel import Sources, WordModel
from third_party.preparation import Preparations


class TrainingText(NamedTuple):
    sentences: Sequence[Sentence]
    sources: Sources = None

    def take(self, rows: Sequence[int] | Array) -> "TrainingText":
        sources = self.sources and [self.sources[row] for row in rows]
        return TrainingText([self.sentences[row] for row in rows], sources)


class SavableModel(WordModel, Protocol):
    """A word model that Lopside trained."""

    def as_file(self) -> ModelFile: ...

    def save(self, path: str | Path) -> None: ...

    def with_preparations(self, preparations: Preparations) -> "SavableModel":
        """The model, holding the preparations of its training text, which `save` then keeps."""


class WordModelTrainer(Variant):
    """The settings of one kind of word model, which train it and load it."""

    pieces: int = setting(0, "SentencePiece pieces; 0 for whole words", low=0, high=1_000_000)

    reads: ClassVar[Literal["nothing", "bag", "source"]] = "nothing"
    """What the model sees beside the words so far."""
    writes_source: ClassVar[bool] = False
    """Whether it scores the source, given the translation."""
    goes_left_to_right: ClassVar[bool] = True
    """Whether it can score a prefix, as a search needs."""
    guides_expansion: ClassVar[bool] = False
    """Whether it is among the models that re-permutation prefers as its guides."""
    is_decoder_lm: ClassVar[bool] = False
    """Whether a decoder's language model is of this kind, so that it can update that feature."""

    @property
    def is_published(self) -> bool:
        """Whether these settings choose Hasler et al.'s design, where Lopside has another."""
        return False

    @property
    def can_draft(self) -> bool:
        """Whether its model is a `Drafter`."""
        return False

    @property
    def can_choose(self) -> bool:
        """Whether its model is a `BagChooser`."""
        return False

    @property
    def can_link(self) -> bool:
        """Whether its model is a `Linker`."""
        return False

    def check_output(self, path: Path) -> None:
        if ".arpa" in path.suffixes:
            raise LopsideError(f"ARPA holds only n-grams of whole words. Do not name it {path}.")

    @abstractmethod
    def train(
        self, text: TrainingText, dev: TrainingText | None = None, checkpoint: Path | None = None
    ) -> SavableModel:
        """A new model. With a `checkpoint` file, training that was cut short goes on from there."""

    @abstractmethod
    def load(self, file: ModelFile) -> SavableModel:
        """The model in a file that was trained with these settings."""
