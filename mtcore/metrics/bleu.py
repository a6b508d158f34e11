"""BLEU on token ids, for tuning. Reported scores come from sacrebleu, which this agrees with.

A sentence's statistics are its length, the nearest reference length, and for n = 1 to 4 its
matched n-grams, then all its n-grams. They add up over a corpus.
"""

import math
from collections.abc import Sequence

import numpy as np

from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.hashing import SEED, build_index, find, mix
from mtcore.kernels.jit import inline_kernel, kernel

ORDER = 4
WIDTH = 2 + 2 * ORDER


def bleu_statistics(
    hypotheses: Ragged, sentences: Array, references: Sequence[Ragged], order: int = ORDER
) -> Array:
    """[hypothesis, statistic]. Hypothesis k translates row `sentences[k]` of each reference."""
    rows = np.arange(references[0].size)[:, None] + references[0].size * np.arange(len(references))
    by_sentence = Ragged.join(references).take(rows.ravel())
    return _statistics(hypotheses, sentences, by_sentence, len(references), order)


def corpus_bleu(hypotheses: Ragged, *references: Ragged) -> float:
    statistics = bleu_statistics(hypotheses, np.arange(hypotheses.size), references)
    return bleu(statistics.sum(axis=0, dtype=np.float64))


@inline_kernel
def bleu(totals: Array) -> float:
    """BLEU from 0 to 100, with sacrebleu's exponential smoothing of orders with no match."""
    if totals[2] <= 0 or totals[WIDTH - 1] <= 0:
        return 0.0
    product = 1.0
    credit = 1.0
    for n in range(ORDER):
        if totals[2 + n] <= 0:
            credit /= 2
        product *= (totals[2 + n] if totals[2 + n] > 0 else credit) / totals[2 + ORDER + n]
    brevity = math.exp(1 - totals[1] / totals[0]) if totals[0] < totals[1] else 1.0
    return 100 * brevity * product ** (1 / ORDER)


@kernel
def _ngrams(words: Array, order: int) -> Array:
    """The hashes of all n-grams, as a flattened [start, n - 1], with 0 past the end."""
    hashes = np.zeros((len(words), order), np.int64)
    for start in range(len(words)):
        state = SEED
        for n in range(min(order, len(words) - start)):
            state = hashes[start, n] = mix(state, words[start + n])
    return hashes.ravel()


@kernel
def _statistics(
    hypotheses: Ragged, sentences: Array, references: Ragged, count: int, order: int
) -> Array:
    out = np.zeros((len(sentences), 2 + 2 * order), np.float32)
    k = 0
    while k < len(sentences):
        sentence = sentences[k]
        edges = references.offsets[sentence * count : (sentence + 1) * count + 1]
        keys = np.zeros(order * (edges[-1] - edges[0]), np.int64)
        starts = order * (edges - edges[0])
        for r in range(count):
            for place, key in enumerate(_ngrams(references.values[edges[r] : edges[r + 1]], order)):
                keys[starts[r] + place] = key
        index = build_index(keys)
        allowed = np.zeros(len(keys), np.int64)
        for r in range(count):
            seen = np.zeros(len(keys), np.int64)
            for key in keys[starts[r] : starts[r + 1]]:
                seen[find(index, key)] += 1
            allowed = np.maximum(allowed, seen)
        while k < len(sentences) and sentences[k] == sentence:
            words = hypotheses.values[hypotheses.offsets[k] : hypotheses.offsets[k + 1]]
            left = allowed.copy()
            out[k, 0] = len(words)
            out[k, 1] = _nearest_length(edges, len(words))
            for position, key in enumerate(_ngrams(words, order)):
                if key != 0:
                    out[k, 2 + order + position % order] += 1
                    match = find(index, key)
                    if match >= 0 and left[match] > 0:
                        left[match] -= 1
                        out[k, 2 + position % order] += 1
            k += 1
    return out


@inline_kernel
def _nearest_length(edges: Array, length: int) -> int:
    """The reference length closest to `length`. Ties go to the shorter reference."""
    best = edges[1] - edges[0]
    for r in range(1, len(edges) - 1):
        other = edges[r + 1] - edges[r]
        if (abs(other - length), other) < (abs(best - length), best):
            best = other
    return best
