"""Choose the phrase pairs that a table keeps."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array, Ragged, offsets_of
from mtcore.kernels.hashing import hash_rows
from mtcore.kernels.jit import inline_kernel, kernel
from mtcore.protection.numbers import numbers_in
from mtcore.text.vocabulary import Vocabulary, spellings_of

FEW_TRANSLATIONS, MANY_TRANSLATIONS = 30, 300
"""To keep of one source phrase. The decoder takes 20, by weights that are not known yet."""
_MERIT = np.array([0.5, 0.25, 1.0, 0.5])  # of the four translation scores
_EPSILON = 0.01
_MOST_TERMS = 20


class Pruning(NamedTuple):
    """For each token of either side, a sum of the hashes of all the numbers before it."""

    source_numbers: Array
    target_numbers: Array
    sentences: int | None
    """The size of the corpus, if its pairs must be significant."""
    most_translations: int

    def candidates(self, pairs: Array, source_counts: Array) -> Array:
        """For each `PAIR`, whether it keeps its numbers, and is significant or short."""
        source = _sums(self.source_numbers, pairs["source_at"], pairs["source_length"])
        target = _sums(self.target_numbers, pairs["target_at"], pairs["target_length"])
        is_kept = source == target
        if self.sentences:
            is_kept &= _are_significant(pairs, source_counts, self.sentences)
        return is_kept

    def best_translations(self, sources: Array, logs: Array) -> Array:
        """The rows of each source phrase's best pairs, by their translation scores `logs`."""
        order = np.lexsort((-(logs * _MERIT).sum(axis=1), sources))
        ranks = Ragged.from_lengths(order, np.unique(sources, return_counts=True)[1]).positions()
        return np.sort(order[ranks < self.most_translations])


def number_sums(tokens: Array, vocabulary: Vocabulary, small_are_free: bool) -> Array:
    numbers: Sequence[Sequence[str]] = [numbers_in(w, small_are_free) for w in vocabulary.words]
    hashes = hash_rows(spellings_of([number for own in numbers for number in own]))
    by_word = np.diff(offsets_of(hashes)[offsets_of(list(map(len, numbers)))])
    return offsets_of(by_word[tokens])


def _sums(running: Array, starts: Array, lengths: Array) -> Array:
    return running[starts + lengths] - running[starts]


@kernel
def _are_significant(pairs: Array, source_counts: Array, sentences: int) -> Array:
    """Johnson et al.'s (2007) threshold α + ε, which a pair that was seen once never passes.

    Short pairs all pass, or a rare word would be left with no translation, or with no context.
    """
    threshold = -math.log(sentences) - _EPSILON
    lengths = pairs["source_length"]
    passed = (lengths == 1) | ((lengths == 2) & (pairs["target_length"] <= 2))
    for k in range(len(pairs)):
        if pairs[k]["count"] > 1 and not passed[k]:
            counts = pairs[k]["count"], source_counts[k], pairs[k]["target_count"]
            passed[k] = log_p_value(*counts, max(sentences, counts[1] + counts[2])) < threshold
    return passed


@inline_kernel
def log_p_value(both: int, source: int, target: int, total: int) -> float:
    """Fisher's exact test: the log of the chance that two phrases meet at least so often."""
    first = _log_choose(source, both) + _log_choose(total - source, target - both)
    term = tail = 1.0
    for met in range(both, min(source, target, both + _MOST_TERMS)):
        term *= (
            (source - met) * (target - met) / ((met + 1) * (total - source - target + met + 1.0))
        )
        tail += term
    return first - _log_choose(total, target) + math.log(tail)


@inline_kernel
def _log_choose(total: int, taken: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(taken + 1) - math.lgamma(total - taken + 1)
