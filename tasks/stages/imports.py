"""Stages that bring a user's own files into the work directory, under their contents' hash."""

import shutil
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from mtcore.errors import LopsideError, log
from mtcore.formats.bitext import read_side, read_translations
from mtcore.formats.corpora.columns import Side
from mtcore.formats.nbest_files import LoneScore, read_nbest, write_nbest
from mtcore.io.locations import Location
from mtcore.io.writing import write_json, write_lines
from mtcore.text.corpus import sentence_key, version
from mtcore.text.tokens import plain_form, split_words, write_sentences
from rescoring.models.model_text import prepare_text, read_text, words_of
from rescoring.models.trainer_protocol import TrainingText
from tasks.framework.stage import File, Stage, Value
from tasks.stages.word_models import TextFiles
from third_party.preparation import Hints, Preparations

_PREPARATIONS = "preparations.json"


class _Import(Stage):
    location: Location = Value()

    @property
    def file(self) -> File:
        return self / "copy"

    def name_originals(self, message: str) -> str:
        return message.replace(str(self.file.path), self.location.address)


class ImportLines(_Import):
    """One side of a file as it is, in UTF-8. Further references become further versions."""

    encoding: str = Value()
    side: Side = Value()
    language: str | None = Value()

    def build(self, folder: Path) -> None:
        texts = _versions(self.location.fetch(), self.side, self.encoding, self.language)
        for number, lines in enumerate(texts):
            write_lines(version(folder / self.file.name, number), lines)


class ImportLists(_Import):
    encoding: str = Value()
    lone_score: LoneScore = Value(default=None)

    def build(self, folder: Path) -> None:
        lists = read_nbest(self.location.fetch(), self.encoding, self.lone_score)
        write_nbest(folder / self.file.name, lists)


class ImportModel(_Import):
    def build(self, folder: Path) -> None:
        shutil.copyfile(self.location.fetch(), folder / self.file.name)


class _ImportText(Stage):
    """The words of some sentences, as `target`, and of any sources of theirs, as `source`."""

    target: Location = Value()
    source: Location | None = Value()
    hints: tuple[Hints, Hints] = Value()
    encoding: str = Value()

    @property
    def files(self) -> TextFiles:
        return TextFiles(self / "target", self / "source" if self.source else None)

    def _write(self, folder: Path, text: TrainingText) -> None:
        write_sentences(folder / "target", text.sentences)
        if text.sources is not None:
            write_sentences(folder / "source", text.sources)

    @property
    def _paths(self) -> tuple[Path, Path | None]:
        return self.target.fetch(), self.source.fetch() if self.source else None


class ImportTrainingText(_ImportText):
    """Text to train word models on, with the preparations that it teaches.

    It has no sentence of the files in `held_out`, which are text of the side `held_side`.
    `corpus.json` counts those that were dropped.
    """

    held_out: tuple[Location, ...] = Value()
    held_side: Side = Value()

    holds_corpus = True

    @property
    def files(self) -> TextFiles:
        return super().files._replace(preparations=self / _PREPARATIONS)

    def build(self, folder: Path) -> None:
        text, preparations = prepare_text(*read_text(*self._paths, self.encoding, self.hints))
        side = text.sources if self.held_side == "source" and text.sources else text.sentences
        language = self.hints[self.held_side != "source"].language
        held = keys_in(self.held_out, self.held_side, self.encoding, language)
        rows = [row for row, words in enumerate(side) if sentence_key(words) not in held]
        if not rows:
            problem = f"Every sentence of {self.target.address} is also in dev or test"
            raise LopsideError(f"{problem}. Train on other text.")
        if dropped := len(side) - len(rows):
            log.info("Dropped %d training sentences that are in dev or test", dropped)
        self._write(folder, text.take(rows))
        write_json(folder / _PREPARATIONS, preparations.as_header())
        write_json(folder / "corpus.json", {"read": len(side), "in dev or test": dropped})

    @property
    def preparations(self) -> Preparations:
        return Preparations.from_header(self.read_json(_PREPARATIONS))


class ImportTestText(_ImportText):
    """Text that is prepared as some training text was, with no blank end, or its first lines."""

    like: ImportTrainingText = Value()
    most_lines: int | None = Value()

    def build(self, folder: Path) -> None:
        text = words_of(*read_text(*self._paths, self.encoding, self.hints), self.like.preparations)
        size = max((row for row, words in enumerate(text.sentences, 1) if words), default=0)
        self._write(folder, text.take(range(size)[: self.most_lines]))


def keys_in(files: Iterable[Location], side: Side, encoding: str, language: str | None) -> set[str]:
    """The `sentence_key` of each line of one side, in any of its versions."""
    texts = (_versions(file.fetch(), side, encoding, language) for file in files)
    sentences = (split_words(plain_form(line)) for text in texts for line in chain(*text))
    return set(map(sentence_key, filter(None, sentences)))


def _versions(path: Path, side: Side, encoding: str, language: str | None) -> list[list[str]]:
    """The lines of a file's source, or of each of its references."""
    if side == "source":
        return [read_side(path, side, encoding, language)]
    return [text.lines for text in read_translations([path], encoding, language)]
