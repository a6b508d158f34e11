"""Extract the phrase pairs that are consistent with the links (Koehn et al. 2003)."""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array, Ragged, Record
from mtcore.kernels.hashing import hash_span
from mtcore.kernels.jit import inline_kernel, kernel

MAX_PHRASE_LENGTH = 7
MONOTONE, SWAP, DISCONTINUOUS = range(3)

_FIELDS = [
    ("source", "i8"),  # hashes of the two phrases
    ("target", "i8"),
    ("links", "i8"),  # bit 8·j + i links source word i of the pair to target word j
    ("source_at", "u4"),  # where the phrases start in the corpus
    ("target_at", "u4"),
    ("source_length", "u1"),
    ("target_length", "u1"),
    ("before", "u1"),  # orientation to the previous and to the next target word
    ("after", "u1"),
]
OCCURRENCE = np.dtype(_FIELDS, align=True)


class AlignedCorpus(NamedTuple):
    source: Ragged
    target: Ragged
    links: Ragged
    source_hashes: Array  # of each source token's spelling, by which a decoder looks phrases up


class _Pair(NamedTuple):
    """One sentence pair. A word's reach is the lowest and highest position that it links to."""

    source_at: int
    target_at: int
    grid: Array  # the links, shifted by 1, with the sentence's edges linked to each other
    source_reach: Array
    target_reach: Array


@kernel
def extract(corpus: AlignedCorpus, first: int, last: int) -> Array:
    """Every occurrence of a phrase pair in sentences `first` to `last`, exclusive."""
    out = np.empty(128 * (last - first), OCCURRENCE)
    count = 0
    for sentence in range(first, last):
        pair = _pair(corpus, sentence)
        for start in range(len(pair.target_reach)):
            while count + MAX_PHRASE_LENGTH**3 > len(out):
                out = np.concatenate((out, out))
            count = _extract_from(corpus, pair, start, out, count)
    return out[:count]


@kernel
def _pair(corpus: AlignedCorpus, sentence: int) -> _Pair:
    source_at, source_end = corpus.source.offsets[sentence : sentence + 2]
    target_at, target_end = corpus.target.offsets[sentence : sentence + 2]
    rows = source_end - source_at
    columns = target_end - target_at
    grid = np.zeros((rows + 2, columns + 2), np.int8)
    grid[0, 0] = grid[-1, -1] = 1
    source_reach = np.full((rows, 2), -1)
    target_reach = np.full((columns, 2), -1)
    source_reach[:, 0] = columns
    target_reach[:, 0] = rows
    for link in range(corpus.links.offsets[sentence], corpus.links.offsets[sentence + 1]):
        i, j = corpus.links.values[link]
        grid[i + 1, j + 1] = 1
        for reach, other in ((source_reach[i], j), (target_reach[j], i)):
            reach[0] = min(reach[0], other)
            reach[1] = max(reach[1], other)
    return _Pair(source_at, target_at, grid, source_reach, target_reach)


@inline_kernel
def _extract_from(corpus: AlignedCorpus, pair: _Pair, start: int, out: Array, count: int) -> int:
    """The pairs whose target side begins at `start`. Spans here include their last word."""
    size = len(pair.source_reach)
    low = size
    high = -1
    for end in range(start, min(start + MAX_PHRASE_LENGTH, len(pair.target_reach))):
        low = min(low, pair.target_reach[end, 0])
        high = max(high, pair.target_reach[end, 1])
        fits = 0 <= high - low < MAX_PHRASE_LENGTH
        if not (fits and _stays_within(pair, low, high, start, end)):
            continue
        for left in range(low, max(high - MAX_PHRASE_LENGTH, -1), -1):
            if left < low and pair.source_reach[left, 1] >= 0:
                break
            for right in range(high, min(left + MAX_PHRASE_LENGTH, size)):
                if right > high and pair.source_reach[right, 1] >= 0:
                    break
                _describe(corpus, pair, left, right, start, end, out[count])
                count += 1
    return count


@inline_kernel
def _stays_within(pair: _Pair, low: int, high: int, start: int, end: int) -> bool:
    for i in range(low, high + 1):
        if pair.source_reach[i, 0] < start or pair.source_reach[i, 1] > end:
            return False
    return True


@inline_kernel
def _describe(
    corpus: AlignedCorpus, pair: _Pair, left: int, right: int, start: int, end: int, out: Record
) -> None:
    source_at = pair.source_at + left
    target_at = pair.target_at + start
    out["source_at"] = source_at
    out["source_length"] = right - left + 1
    out["target_at"] = target_at
    out["target_length"] = end - start + 1
    out["source"] = hash_span(corpus.source_hashes, source_at, pair.source_at + right + 1)
    out["target"] = hash_span(corpus.target.values, target_at, pair.target_at + end + 1)
    links = 0
    for j in range(start, end + 1):
        for i in range(pair.target_reach[j, 0], pair.target_reach[j, 1] + 1):
            links |= pair.grid[i + 1, j + 1] << (8 * (j - start) + i - left)
    out["links"] = links
    out["before"] = _orientation(pair.grid[left, start], pair.grid[right + 2, start])
    out["after"] = _orientation(pair.grid[right + 2, end + 2], pair.grid[left, end + 2])


@inline_kernel
def _orientation(straight: int, crossed: int) -> int:
    if straight == crossed:
        return DISCONTINUOUS
    return MONOTONE if straight else SWAP
