"""Sequences of different lengths as one flat array plus offsets."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any
"""One element of a structured array, whose fields a kernel reads and writes in place."""


class Ragged(NamedTuple):
    """Rows of unequal length: row k is `values[offsets[k]:offsets[k + 1]]`. Kernels take it."""

    values: Array
    offsets: Array

    @classmethod
    def from_lengths(cls, values: Array, lengths: Sequence[int] | Array) -> "Ragged":
        return cls(values, offsets_of(lengths))

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[int]]) -> "Ragged":
        values = np.fromiter(chain.from_iterable(rows), np.int32)
        return cls.from_lengths(values, [len(row) for row in rows])

    @classmethod
    def join(cls, parts: Iterable["Ragged"]) -> "Ragged":
        values, lengths = zip(*((part.values, part.lengths) for part in parts), strict=True)
        return cls.from_lengths(np.concatenate(values), np.concatenate(lengths))

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def row(self, index: int) -> Array:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def rows(self) -> Iterator[list[Any]]:
        values = self.values.tolist()
        return (values[start:end] for start, end in pairwise(self.offsets.tolist()))

    def row_numbers(self) -> Array:
        """The row of each value."""
        return np.repeat(np.arange(self.size), self.lengths)

    def positions(self) -> Array:
        """The index of each value within its row."""
        return np.arange(len(self.values)) - np.repeat(self.offsets[:-1], self.lengths)

    def take(self, rows: Array) -> "Ragged":
        starts = self.offsets[:-1][rows]
        places = ranges(starts, self.offsets[1:][rows] - starts)
        return places.with_values(self.values[places.values])

    def run(self, rows: slice) -> "Ragged":
        """Some consecutive rows, whose values are not copied."""
        offsets = self.offsets[rows.start : rows.stop + 1]
        return Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def grid(self, fill: int) -> Array:
        """The rows as a [row, position] matrix, padded with `fill`."""
        grid = np.full((self.size, self.lengths.max(initial=0)), fill, np.int64)
        grid[self.row_numbers(), self.positions()] = self.values
        return grid

    def with_values(self, values: Array) -> "Ragged":
        return Ragged(values, self.offsets)


def ranges(starts: Array, lengths: Array) -> Ragged:
    """A row of consecutive numbers from each start."""
    offsets = offsets_of(lengths)
    return Ragged(np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths), offsets)


def offsets_of(lengths: Sequence[int] | Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=offsets[1:])
    return offsets
