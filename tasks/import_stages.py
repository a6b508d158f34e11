"""Stages that bring a user's own files into the work directory, under their contents' hash."""

import shutil
from itertools import islice
from pathlib import Path

from mtcore.formats.nbest import read_nbest, write_nbest
from mtcore.io.locations import Location
from mtcore.io.reading import stream_lines
from mtcore.text.tokens import write_sentences
from tasks.framework.stage import File, Stage, Value
from third_party.moses_tokenizer import splitter


class _Import(Stage):
    location: Location = Value()

    @property
    def file(self) -> File:
        return self / "copy"


class ImportText(_Import):
    """Tokenised UTF-8, and perhaps only the first lines."""

    encoding: str = Value()
    raw_language: str | None = Value(default=None)
    most_lines: int | None = Value(default=None)

    def build(self, folder: Path) -> None:
        lines = stream_lines(self.location.fetch(), self.encoding)
        sentences = map(splitter(self.raw_language), islice(lines, self.most_lines))
        write_sentences(folder / self.file.name, sentences)


class ImportLists(_Import):
    encoding: str = Value()

    def build(self, folder: Path) -> None:
        write_nbest(folder / self.file.name, read_nbest(self.location.fetch(), self.encoding))


class ImportModel(_Import):
    def build(self, folder: Path) -> None:
        shutil.copyfile(self.location.fetch(), folder / self.file.name)
