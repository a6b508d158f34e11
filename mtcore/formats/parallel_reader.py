"""Read a file in step with a stream of sentences."""

from collections.abc import Callable, Sequence
from itertools import islice, takewhile
from pathlib import Path

from mtcore.errors import LopsideError
from mtcore.formats.bitext import stream_side
from mtcore.formats.treebank import stream_tags
from mtcore.io.reading import name_of
from mtcore.text.tokens import Sentence, split_words


class ParallelReader:
    """A file that is read in step with a stream, and must have a line for each of its sentences."""

    def __init__(
        self,
        path: Path | None,
        text: Path | None,
        encoding: str,
        split: Callable[[str], Sentence] = split_words,
        has_labels: bool = False,
    ) -> None:
        """Open a source text or, with `has_labels`, a file with a label for each token."""
        self.path = path
        self._text = name_of(text)
        self._split = split
        self._taken = 0
        self._lines = (
            stream_tags(path, encoding) if has_labels else stream_side(path, "source", encoding)
        )

    def beside(self, lines: Sequence[str]) -> list[Sentence] | None:
        """The rows for these lines of the stream."""
        empty = sum(1 for _ in takewhile(lambda line: not line.strip(), reversed(lines)))
        return self.take(len(lines), empty)

    def take(self, count: int, empty: int = 0) -> list[Sentence] | None:
        """The next lines, or None if there is no file.

        The last `empty` of the stream's sentences are empty, so the file may end before them.
        """
        if self.path is None:
            return None
        rows = list(map(self._split, islice(self._lines, count)))
        if len(rows) < count - empty:
            raise self._mismatch(self._taken + len(rows), f"at least {self._taken + count}")
        self._taken += count
        return rows + [[] for _ in range(count - len(rows))]

    def finish(self) -> None:
        """Refuse any lines that are left, but for empty ones."""
        filled = (number for number, line in enumerate(self._lines, 1) if line.strip())
        if self.path and (extra := max(filled, default=0)):
            raise self._mismatch(self._taken + extra, self._taken)

    def _mismatch(self, lines: int, sentences: object) -> LopsideError:
        problem = f"{self.path} has {lines} lines but {self._text} has {sentences} sentences"
        return LopsideError(f"{problem}. Give one line for each.")
