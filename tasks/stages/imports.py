"""Stages that bring a user's own files into the work directory, under their contents' hash."""

import shutil
from pathlib import Path

from mtcore.errors import LopsideError, log
from mtcore.formats.bitext import read_side, read_translations
from mtcore.formats.corpora.columns import Side
from mtcore.formats.nbest_files import LoneScore, read_nbest, write_nbest
from mtcore.io.locations import Location
from mtcore.io.writing import write_json, write_lines
from mtcore.text.corpus import sentence_key, version
from mtcore.text.tokens import Sentence, plain_form, split_words, write_sentences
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
        path = self.location.fetch()
        if self.side == "source":
            texts = [read_side(path, self.side, self.encoding, self.language)]
        else:
            texts = [text.lines for text in read_translations([path], self.encoding, self.language)]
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
        held = self._held_keys()
        rows = [row for row, words in enumerate(side) if sentence_key(words) not in held]
        if not rows:
            problem = f"Every sentence of {self.target.address} is also in dev or test"
            raise LopsideError(f"{problem}. Train on other text.")
        if dropped := len(side) - len(rows):
            log.info("Dropped %d training sentences that are in dev or test", dropped)
        self._write(folder, text.take(rows))
        write_json(folder / _PREPARATIONS, preparations.as_header())
        write_json(folder / "corpus.json", {"read": len(side), "in dev or test": dropped})

    def _held_keys(self) -> set[str]:
        language = self.hints[self.held_side != "source"].language
        files = (file.fetch() for file in self.held_out)
        lines = (
            line for f in files for line in read_side(f, self.held_side, self.encoding, language)
        )
        sentences: list[Sentence] = [split_words(plain_form(line)) for line in lines]
        return set(map(sentence_key, filter(None, sentences)))


class ImportTestText(_ImportText):
    """Text that is prepared as some training text was, and perhaps only its first lines."""

    like: ImportTrainingText = Value()
    most_lines: int | None = Value()

    def build(self, folder: Path) -> None:
        preparations = Preparations.from_header(self.like.read_json(_PREPARATIONS))
        text = words_of(*read_text(*self._paths, self.encoding, self.hints), preparations)
        self._write(folder, text.take(range(len(text.sentences))[: self.most_lines]))
