"""Carry links between words over to their subword pieces."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from mtcore.kernels.arrays import Ragged
from mtcore.text.subword_marks import later_pieces
from mtcore.text.tokens import Sentence


def piece_links(links: Ragged, source: Sequence[Sentence], target: Sequence[Sentence]) -> Ragged:
    """The pieces of two linked words, linked in order, so that a phrase can be part of a word."""
    rows = []
    for pairs, *sides in zip(links.rows(), source, target, strict=True):
        sources, targets = map(_word_spans, sides)
        rows.append(sorted(link for i, j in pairs for link in _diagonal(sources[i], targets[j])))
    values = np.array([link for row in rows for link in row], links.values.dtype).reshape(-1, 2)
    return Ragged.from_lengths(values, list(map(len, rows)))


def _word_spans(pieces: Sentence) -> list[range]:
    starts = [k for k, is_later in enumerate(later_pieces(pieces)) if not is_later]
    return [range(start, end) for start, end in pairwise([*starts, len(pieces)])]


def _diagonal(first: range, second: range) -> Iterator[tuple[int, int]]:
    steps = max(len(first), len(second))
    return (
        (first[k * len(first) // steps], second[k * len(second) // steps]) for k in range(steps)
    )
