"""The HMM aligner's scores for word pairs, and the counts that they come from.

Each source word has a small hash table of its own, so a sentence reads few cache lines. A slot
packs a target word above the bits of its score. A full bucket, which is rare, drops its lowest.
"""

import math
from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array, Ragged, offsets_of
from mtcore.kernels.hashing import number
from mtcore.kernels.jit import inline_kernel, kernel

_BUCKET = 4
_SMALLEST_COSINE = 2e-4
_MOST_PAIRS = 14_000_000
_HALF = np.uint64(32)
_PENDING_PAIRS = 1 << 21


class Pairs(NamedTuple):
    sources: Array
    targets: Array
    values: Array


class Lexicon(NamedTuple):
    slots: Array
    starts: Array  # source word k has the slots from starts[k] to starts[k + 1]

    @classmethod
    def of(cls, pairs: Pairs, words: int) -> "Lexicon":
        """The word after the last, which stands for any unknown one, has no pairs."""
        needed = np.maximum(2 * np.bincount(pairs.sources, minlength=words + 1), _BUCKET)
        starts = offsets_of(1 << np.ceil(np.log2(needed)).astype(np.int64))
        lexicon = cls(np.zeros(starts[-1], np.uint64), starts)
        _fill(
            lexicon, pairs.sources, pairs.targets, pairs.values.astype(np.float32).view(np.uint32)
        )
        return lexicon


@inline_kernel
def table_of(lexicon: Lexicon, source: int) -> tuple[int, int]:
    """The first slot of a word's table, and the mask that finds a bucket in it."""
    word = min(source, len(lexicon.starts) - 2)
    return lexicon.starts[word], lexicon.starts[word + 1] - lexicon.starts[word] - _BUCKET


@inline_kernel
def look_up(slots: Array, table: tuple[int, int], target: int) -> np.float32:
    """A pair's score, or 0. It has no branch, since half of them would be mispredicted."""
    first = np.uint64(table[0] + (target * _BUCKET & table[1]))
    key = np.uint64(target + 1) << _HALF
    found = slots[first] ^ key
    for place in range(1, _BUCKET):
        found = min(found, slots[first + np.uint64(place)] ^ key)
    return np.uint32(np.uint64(0) if found >> _HALF else found).view(np.float32)


@inline_kernel
def _fill(lexicon: Lexicon, sources: Array, targets: Array, score_bits: Array) -> None:
    """Fill the lexicon's table.

    Positive floats sort as their bits do.
    """
    slots = lexicon.slots
    for pair, target in enumerate(targets):
        start, mask = table_of(lexicon, sources[pair])
        lowest = first = start + (target * _BUCKET & mask)
        for slot in range(first + 1, first + _BUCKET):
            if np.uint32(slots[slot]) < np.uint32(slots[lowest]):
                lowest = slot
        if np.uint32(slots[lowest]) < score_bits[pair]:
            slots[lowest] = np.uint64(target + 1) << _HALF | np.uint64(score_bits[pair])


class PairCounts:
    """Sums of expected links. Its memory follows the distinct pairs, and not the corpus."""

    def __init__(self) -> None:
        self._keys: list[Array] = []
        self._counts: list[Array] = []

    def add(self, sources: Array, targets: Array, counts: Array) -> None:
        self._keys.append(sources.astype(np.int64) << 32 | targets)
        self._counts.append(counts)
        if sum(map(len, self._keys[1:])) > len(self._keys[0]) + _PENDING_PAIRS:
            self.sums()

    def sums(self) -> Pairs:
        keys = np.concatenate(self._keys)
        numbers, firsts = number(keys)
        keys = keys[firsts]
        counts = np.bincount(numbers, np.concatenate(self._counts))
        self._keys = [keys]
        self._counts = [counts]
        return Pairs((keys >> 32).astype(np.int32), keys.astype(np.int32), counts)


def cooccurrences(source: Ragged, target: Ragged) -> Pairs:
    """Expected links under a uniform model, of the pairs that meet often for their frequencies.

    In a large corpus they must meet more often, so that there are at most `_MOST_PAIRS`.
    """
    sizes = source.lengths * target.lengths
    most = min(sizes.sum(), _MOST_PAIRS)  # only the pages used take memory
    out = Pairs(np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.float32))
    sentences = sentences_by_word(source)
    frequencies = np.bincount(target.values)
    least_cosine = _SMALLEST_COSINE
    while (
        count := _list_pairs(sentences, target, sizes**-0.5, frequencies, least_cosine, out)
    ) < 0:
        least_cosine *= 2
    return Pairs(*(column[:count] for column in out))


@kernel
def sentences_by_word(text: Ragged) -> Ragged:
    """For each word, the sentence of each of its tokens."""
    ends = np.zeros(text.values.max() + 2, np.int64)
    for word in text.values:
        ends[word + 1] += 1
    offsets = np.cumsum(ends)
    ends = offsets.copy()
    sentences = np.empty(len(text.values), np.int32)
    for sentence in range(len(text.offsets) - 1):
        for word in text.values[text.offsets[sentence] : text.offsets[sentence + 1]]:
            sentences[ends[word]] = sentence
            ends[word] += 1
    return Ragged(sentences, offsets)


@kernel
def _list_pairs(
    sentences: Ragged, target: Ragged, shares: Array, frequencies: Array, least: float, out: Pairs
) -> int:
    """One source word at a time, so that a plain array can stand for a hash table.

    Returns how many there are, or -1 if they do not fit.
    """
    values, offsets = target
    sums = np.zeros(len(frequencies))
    met = np.empty_like(frequencies)
    count = 0
    for source in range(len(sentences.offsets) - 1):
        own = sentences.values[sentences.offsets[source] : sentences.offsets[source + 1]]
        partners = 0
        for sentence in own:
            for token in range(offsets[sentence], offsets[sentence + 1]):
                if not sums[values[token]]:
                    met[partners] = values[token]
                    partners = partners + 1
                sums[values[token]] += shares[sentence]
        for word in met[:partners]:
            if sums[word] > least * math.sqrt(len(own) * frequencies[word]):
                if count == len(out.sources):
                    return -1
                out.sources[count] = source
                out.targets[count] = word
                out.values[count] = sums[word]
                count = count + 1
            sums[word] = 0
    return count
