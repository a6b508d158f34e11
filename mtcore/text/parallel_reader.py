"""A file that is read in step with a stream, and must have a line for each of its sentences."""

from itertools import islice
from pathlib import Path

from mtcore.errors import LopsideError
from mtcore.io.reading import name_of, read_batches
from mtcore.text.tokens import Sentence, split_tokens


class ParallelReader:
    def __init__(self, path: Path | None, text: Path | None, encoding: str) -> None:
        self._path, self._text, self._taken = path, name_of(text), 0
        self._lines = (line for batch in read_batches(path, encoding) for line in batch)

    def take(self, count: int) -> list[Sentence] | None:
        """The next lines, or None if there is no file."""
        if self._path is None:
            return None
        rows = list(map(split_tokens, islice(self._lines, count)))
        if len(rows) < count:
            raise self._mismatch(self._taken + len(rows), f"at least {self._taken + count}")
        self._taken += count
        return rows

    def finish(self) -> None:
        if self._path and (extra := sum(1 for _ in self._lines)):
            raise self._mismatch(self._taken + extra, self._taken)

    def _mismatch(self, own: int, other: object) -> LopsideError:
        return LopsideError(
            f"{self._path} has {own} lines but {self._text} has {other} sentences. "
            "Give one line for each."
        )
