"""Stages that bring a user's own files into the work directory, under their contents' hash."""

import shutil
from itertools import islice
from pathlib import Path

from mtcore.formats.bitext import read_side
from mtcore.formats.corpora.columns import Side
from mtcore.formats.nbest_files import LoneScore, read_nbest, write_nbest
from mtcore.io.locations import Location
from mtcore.text.tokens import write_sentences
from tasks.framework.stage import File, Stage, Value
from third_party.moses_tokenizer import splitter


class _Import(Stage):
    location: Location = Value()

    @property
    def file(self) -> File:
        return self / "copy"

    def name_originals(self, message: str) -> str:
        return message.replace(str(self.file.path), self.location.address)


class ImportText(_Import):
    """Tokenised UTF-8, and perhaps only the first lines."""

    encoding: str = Value()
    raw_language: str | None = Value(default=None)
    most_lines: int | None = Value(default=None)
    side: Side = Value(default="target")
    language: str | None = Value(default=None, description="that of a file with several")

    def build(self, folder: Path) -> None:
        lines = read_side(self.location.fetch(), self.side, self.encoding, self.language)
        sentences = map(splitter(self.raw_language), islice(lines, self.most_lines))
        write_sentences(folder / self.file.name, sentences)


class ImportLists(_Import):
    encoding: str = Value()
    lone_score: LoneScore = Value(default=None)

    def build(self, folder: Path) -> None:
        lists = read_nbest(self.location.fetch(), self.encoding, self.lone_score)
        write_nbest(folder / self.file.name, lists)


class ImportModel(_Import):
    def build(self, folder: Path) -> None:
        shutil.copyfile(self.location.fetch(), folder / self.file.name)
