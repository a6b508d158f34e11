"""Parallel text: from two files, from one with both sides on each line, or beside a stream."""

import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from mtcore.errors import LopsideError, line_error, require_same_length
from mtcore.io.reading import name_of, read_lines, stream_lines
from mtcore.text.tokens import Sentence, split_tokens

_BARS = re.compile(r"(?:^|(?<=[ \t]))\|\|\|(?=[ \t]|$)")
_TAB = re.compile("\t")


def read_bitext(
    source: Path, target: Path | None, encoding: str = "utf-8"
) -> tuple[list[str], list[str]]:
    """Both sides' lines. With no `target`, lines are `source ||| target` or `source TAB target`."""
    lines = read_lines(source, encoding)
    if target is not None:
        others = read_lines(target, encoding)
        require_same_length((source, len(lines)), (target, len(others)))
        return lines, others
    with_bars = sum(1 for line in lines if _BARS.search(line))
    separator = _BARS if with_bars > sum("\t" in line for line in lines) else _TAB
    pairs = [separator.split(line) if line.strip(" ") else ["", ""] for line in lines]
    for number, pair in enumerate(pairs, 1):
        if len(pair) != 2:
            problem = f"expected a source and a target, but found {len(pair)} fields"
            remedy = "Separate them by one tab or one ' ||| ', or give two files"
            raise line_error(source, number, f"{problem}. {remedy}.")
    return [left for left, _ in pairs], [right for _, right in pairs]


class ParallelReader:
    """A file that is read in step with a stream, and must have a line for each of its sentences."""

    def __init__(
        self,
        path: Path | None,
        text: Path | None,
        encoding: str,
        split: Callable[[str], Sentence] = split_tokens,
    ) -> None:
        self._path, self._text, self._split, self._taken = path, name_of(text), split, 0
        self._lines = stream_lines(path, encoding)

    def take(self, count: int) -> list[Sentence] | None:
        """The next lines, or None if there is no file."""
        if self._path is None:
            return None
        rows = list(map(self._split, islice(self._lines, count)))
        if len(rows) < count:
            raise self._mismatch(self._taken + len(rows), f"at least {self._taken + count}")
        self._taken += count
        return rows

    def finish(self) -> None:
        if self._path and (extra := sum(1 for _ in self._lines)):
            raise self._mismatch(self._taken + extra, self._taken)

    def _mismatch(self, lines: int, sentences: object) -> LopsideError:
        problem = f"{self._path} has {lines} lines but {self._text} has {sentences} sentences"
        return LopsideError(f"{problem}. Give one line for each.")
