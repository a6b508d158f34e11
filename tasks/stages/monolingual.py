"""Stages that bring in target text with no translation, and make training pairs of it."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from mtcore.align.aligner_protocol import spread_sample
from mtcore.errors import LopsideError, log
from mtcore.io.locations import Location
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_json, write_lines
from mtcore.kernels.arrays import Array
from mtcore.text.corpus import sentence_key, versions
from mtcore.text.respelling import Respelling, foreign_words
from mtcore.text.tokens import (
    MAX_TOKENS,
    Sentence,
    escape,
    plain_form,
    read_sentences,
    split_tokens,
    unescape,
    write_sentences,
)
from mtcore.training.loop import hold_out
from tasks.framework.stage import File, Stage, Value
from tasks.stages.corpus import LINES
from tasks.stages.decoding import Decode
from tasks.stages.imports import ImportTrainingText, keys_in
from tasks.stages.text import EngineText, Preprocess
from tasks.stages.word_models import OUTPUT, TextFiles
from third_party.corpus_sides import read_one_side
from third_party.learn_preparation import SideText
from third_party.preparation import UNRECORDED, Hints

_MOST_FOR_EACH_PAIR = 4
"""Lines that are translated back, which bounds the time that a seq2seq model takes to learn."""
_TAG = "<back>"
"""Ends a source that is no person's, so that a model can trust it less (Caswell et al. 2019)."""


class Monolingual(Stage):
    """The files' usable lines as `own`, and the corpus' target side with them as `train`.

    `monolingual.json` counts the lines.
    """

    files: tuple[Location, ...] = Value()
    hints: Hints = Value()
    encoding: str = Value()

    version = 2
    holds_corpus = True

    @property
    @abstractmethod
    def corpus_file(self) -> File:
        """The target side of the training pairs."""

    @abstractmethod
    def words(self, text: SideText) -> list[Sentence]:
        """The words of each line, prepared as the corpus' were."""

    @abstractmethod
    def reference_keys(self) -> set[str]:
        """The `sentence_key` of each dev and test reference."""

    def respelling(self, sentences: list[Sentence]) -> Respelling:
        """The rules that give one file's sentences the spelling of dev."""
        return Respelling([], ())

    def lines(self, sentences: Iterable[Sentence]) -> Iterable[str]:
        """The sentences, spelt as in `corpus_file`."""
        return map(" ".join, sentences)

    def build(self, folder: Path) -> None:
        references = self.reference_keys()
        kept = list[Sentence]()
        dropped = Counter[str]()
        spelling = {}
        for file in self.files:
            text = read_one_side(file.fetch(), "target", self.hints, self.encoding)
            before = len(kept)
            sentences = self.words(text._replace(name=file.address))
            respelling = self.respelling(sentences)
            spelling[file.address] = respelling.rules
            for given, words in zip(sentences, map(respelling.apply, sentences), strict=True):
                if not 0 < len(words) <= MAX_TOKENS:
                    dropped["too long" if words else "empty"] += 1
                elif _key(given) in references or (respelling.rules and _key(words) in references):
                    dropped["in dev or test"] += 1
                else:
                    kept.append(words)
            if len(kept) == before:
                problem = f"Each line of {file.address} is empty, too long, or in dev or test"
                raise LopsideError(f"{problem}. Give other monolingual text, a sentence to a line.")
        for reason, count in dropped.items():
            log.info("Dropped %d monolingual lines: %s", count, reason)
        lines = list(self.lines(kept))
        write_lines(folder / "own", lines)
        write_lines(folder / "train", [*read_lines(self.corpus_file.path), *lines])
        summary = {"used": len(lines), "dropped": dropped, "spelling": spelling}
        write_json(folder / "monolingual.json", summary)


class PrepareMonolingual(Monolingual):
    """The text as an experiment's engine reads it."""

    target: Preprocess = Value()

    @property
    def corpus_file(self) -> File:
        return self.target / "train"

    def words(self, text: SideText) -> list[Sentence]:
        return text.words(self.target.preprocessing.corpus.of("target"), unescaped=True)

    def reference_keys(self) -> set[str]:
        folder = self.target.preprocessing.corpus.folder
        paths = (path for name in ("dev", LINES) for path in versions(folder / f"{name}.target"))
        return {_key(words) for path in paths for words in read_sentences(path)}

    def respelling(self, sentences: list[Sentence]) -> Respelling:
        corpus = self.target.preprocessing.corpus
        if not corpus.respells:
            return super().respelling(sentences)
        names = "dev.target", "train.source", "dev.source"
        dev, *sources = (read_sentences(corpus.folder / name) for name in names)
        return Respelling.learn(sentences, dev, foreign_words(chain(*sources)))

    def lines(self, sentences: Iterable[Sentence]) -> Iterable[str]:
        preparation = self.target.preprocessing.of("target")
        return (preparation.encode(preparation.recase(words)) for words in sentences)


class ImportMonolingual(Monolingual):
    """The text as the word models for a user's own lists read it."""

    like: ImportTrainingText = Value()
    references: tuple[Location, ...] = Value()

    @property
    def corpus_file(self) -> File:
        return self.like.files.sentences

    def words(self, text: SideText) -> list[Sentence]:
        return text.words(self.like.preparations.target or UNRECORDED)

    def reference_keys(self) -> set[str]:
        return keys_in(self.references, "target", self.encoding, self.hints.language)


class BackwardText(EngineText):
    """One side of the system that translates back, whose `dev` is held out of the pairs.

    With `monolingual`, its `test` is the text to translate.
    """

    side: File = Value()
    monolingual: Monolingual | None = Value(default=None)

    def build(self, folder: Path) -> None:
        lines = read_lines(self.side.path)
        for name, rows in zip(("train", "dev"), _split(len(lines)), strict=True):
            write_lines(folder / name, (escape(lines[row]) for row in rows))
        if self.monolingual:
            own = read_lines(self.monolingual.folder / "own")
            rows = spread_sample(len(own), _MOST_FOR_EACH_PAIR * len(lines))
            write_lines(folder / "test", (escape(own[row]) for row in rows))


class AddBackTranslations(Stage):
    """The real pairs, repeated to about half the number of the new ones, and then those."""

    pairs: TextFiles = Value()
    translated: Decode = Value()

    holds_corpus = True

    @property
    def files(self) -> tuple[TextFiles, TextFiles]:
        """The text to train on, and some real pairs that are not in it."""
        train = self.pairs._replace(sentences=self / "target", sources=self / "source")
        return train, TextFiles(self / "dev.target", self / "dev.source")

    def build(self, folder: Path) -> None:
        targets = _unescaped(self.translated.system.parts.tables.source.folder / "test")
        sources = [[*words, _TAG] for words in _unescaped(self.translated.folder / OUTPUT)]
        pairs = self.pairs.read()
        train, dev = _split(len(pairs.sentences))
        copies = max(round(len(targets) / len(train) / 2), 1)
        sides = ("target", pairs.sentences, targets), ("source", pairs.sources or [], sources)
        for name, real, new in sides:
            write_sentences(folder / name, [real[row] for row in train] * copies + new)
            write_sentences(folder / f"dev.{name}", (real[row] for row in dev))


def _key(words: Sentence) -> str:
    return sentence_key(list(map(plain_form, words)))


def _split(size: int) -> tuple[Array, Array]:
    return hold_out(size, 20, seed=0)


def _unescaped(path: Path) -> list[Sentence]:
    return [split_tokens(unescape(line)) for line in read_lines(path)]
