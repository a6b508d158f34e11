"""Interpolated modified Kneser-Ney estimation (Chen and Goodman 1998), as `lmplz` does it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.engine.ngram.automaton import BEGIN, END, SPECIAL_WORDS, UNKNOWN, Ngrams
from mtcore.errors import LopsideError, log
from mtcore.kernels.arrays import Array
from mtcore.kernels.hashing import number
from mtcore.text.tokens import Sentence
from mtcore.text.vocabulary import Vocabulary

_FALLBACK_DISCOUNTS = np.array([0, 0.5, 1, 1.5])


class _Counted(NamedTuple):
    """The distinct n-grams of one order. `prefix` and `suffix` index the order below."""

    words: Array
    counts: Array
    prefix: Array
    suffix: Array


def estimate(sentences: Sequence[Sentence], order: int = 5) -> tuple[Vocabulary, list[Ngrams]]:
    """A model's vocabulary and n-grams. A literal `<s>` or `</s>` counts as an unknown word."""
    if not any(sentences):
        raise LopsideError("There is no text to estimate a language model from. Check the corpus.")
    vocabulary = Vocabulary.of(sentences, SPECIAL_WORDS)
    levels = _count(sentences, vocabulary, order)
    orders: list[Ngrams] = []
    lower = np.array([1 / (len(vocabulary) - 1)])  # uniform over all words but <s>
    for level, higher in zip(levels, [*levels[1:], None], strict=True):
        counts = _adjusted_counts(level, higher)
        discounts = _discounts(counts, len(orders) + 1)[np.minimum(counts, 3)]
        totals = np.bincount(level.prefix, counts, len(lower))
        freed = np.bincount(level.prefix, discounts, len(lower))
        backoffs = np.divide(freed, totals, out=np.ones(len(lower)), where=totals > 0)
        discounted = (counts - discounts) / totals[level.prefix]
        lower = discounted + backoffs[level.prefix] * lower[level.suffix]
        if orders:
            orders[-1].backoffs[:] = np.log10(backoffs)
        scores = np.log10(lower).astype(np.float32)
        orders.append(Ngrams(level.words, scores, np.zeros_like(scores)))
    orders[0].scores[BEGIN] = 0
    return vocabulary, orders


def _count(sentences: Sequence[Sentence], vocabulary: Vocabulary, order: int) -> list[_Counted]:
    corpus = vocabulary.encode(sentences)
    words = np.where(corpus.values <= END, UNKNOWN, corpus.values)
    edges = np.column_stack([corpus.offsets[:-1], corpus.offsets[1:]]).ravel()
    text = np.insert(words, edges, np.tile([BEGIN, END], corpus.size))
    types, root = np.arange(len(vocabulary), dtype=np.int32), np.zeros(len(vocabulary), np.int32)
    levels = [_Counted(types[:, None].copy(), np.bincount(text, minlength=len(types)), root, root)]
    ending_at = text  # the number of the n-gram that ends at each position, or -1
    for _ in range(1, order):
        ends = np.flatnonzero((ending_at[:-1] >= 0) & (text[1:] != BEGIN)) + 1
        numbers, firsts = number(ending_at[ends - 1].astype(np.int64) << 32 | text[ends])
        prefix, suffix = ending_at[ends[firsts] - 1], ending_at[ends[firsts]]
        ngrams = np.column_stack([levels[-1].words[prefix], text[ends[firsts]]])
        levels.append(_Counted(ngrams, np.bincount(numbers), prefix, suffix))
        ending_at = np.full(len(text), -1, np.int32)
        ending_at[ends] = numbers
    return levels


def _adjusted_counts(level: _Counted, higher: _Counted | None) -> Array:
    """Below the top order, count the words seen before an n-gram, unless it starts a sentence."""
    counts = level.counts.copy()
    if higher is not None:
        continuations = np.bincount(higher.suffix, minlength=len(counts))
        counts = np.where(level.words[:, 0] == BEGIN, counts, continuations)
    if level.words.shape[1] == 1:
        counts[BEGIN] = 0
    return counts


def _discounts(counts: Array, order: int) -> Array:
    """The discounts for counts of 0, 1, 2, and 3 or more, from the counts of counts."""
    seen = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]  # once, twice, 3 and 4 times
    if seen[:3].all():
        times = np.arange(1, 4)
        discounts = times - (times + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:3]
        if (discounts > 0).all():
            return np.append(0, discounts)
    log.warning("Too little text for Kneser-Ney discounts of %d-grams: using 0.5, 1, 1.5", order)
    return _FALLBACK_DISCOUNTS
