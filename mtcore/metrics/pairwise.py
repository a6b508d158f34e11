"""Sentence BLEU and chrF between every two of some texts, for minimum Bayes risk decoding.

The k-th copy of an n-gram is one bit, which is set for each text that has it. Two texts' clipped
matches are then the bits that they share. The scores are sacrebleu's.
"""

from collections.abc import Sequence

import numpy as np

from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.hashing import SEED, mix, number
from mtcore.kernels.jit import inline_kernel, kernel
from mtcore.metrics.bleu import ORDER
from mtcore.text.tokens import Sentence
from mtcore.text.vocabulary import encode

_CHRF_ORDER = 6
_CHRF_BETA = 2


def pairwise_bleu(sentences: Sequence[Sentence]) -> Array:
    """[hypothesis, reference], with 1 added to the higher orders' counts (Lin and Och 2004)."""
    words = encode(sentences)[0]
    return _bleu(_matches(words, ORDER), words.lengths)


def pairwise_chrf(texts: Sequence[str]) -> Array:
    """[hypothesis, reference]: the character n-gram F-score of Popović (2015)."""
    texts = ["".join(text.split()) for text in texts]
    characters = np.frombuffer("".join(texts).encode("utf-32-le"), np.int32).copy()
    rows = Ragged.from_lengths(characters, list(map(len, texts)))
    return _chrf(_matches(rows, _CHRF_ORDER), rows.lengths)


@kernel
def _bleu(matches: Array, lengths: Array) -> Array:
    scores = np.zeros((len(lengths), len(lengths)), np.float32)
    for h, length in enumerate(lengths):
        for r in range(len(lengths) if length else 0):
            product = matches[h, r, 0] / length
            for n in range(1, ORDER):
                product *= (matches[h, r, n] + 1) / (max(length - n, 0) + 1)
            scores[h, r] = 100 * np.exp(min(0, 1 - lengths[r] / length)) * product ** (1 / ORDER)
    return scores


@kernel
def _chrf(matches: Array, lengths: Array) -> Array:
    scores = np.zeros((len(lengths), len(lengths)), np.float32)
    for h in range(len(lengths)):
        for r in range(len(lengths)):
            orders = min(_CHRF_ORDER, lengths[h], lengths[r])
            precision = 0.0
            recall = 0.0
            for n in range(orders):
                precision += matches[h, r, n] / (lengths[h] - n) / orders
                recall += matches[h, r, n] / (lengths[r] - n) / orders
            if precision:
                weight = _CHRF_BETA**2
                mean = (1 + weight) * precision * recall / (weight * precision + recall)
                scores[h, r] = 100 * mean
    return scores


@kernel
def _matches(texts: Ragged, order: int) -> Array:
    """[text, text, n - 1]: how many n-grams the two have in common."""
    size = len(texts.offsets) - 1
    matches = np.empty((size, size, order), np.int32)
    hashes = np.full(len(texts.values), SEED)
    for n in range(order):
        bits = _bits_of(_lengthen(texts, hashes, n))
        for a in range(size):
            for b in range(a + 1):
                matches[a, b, n] = matches[b, a, n] = _shared_bits(bits, a, b)
    return matches


@kernel
def _lengthen(texts: Ragged, hashes: Array, n: int) -> Ragged:
    """Extend the hashes of the n-grams at each position by one item, and list them by text."""
    ngrams = np.empty_like(hashes)
    offsets = np.zeros_like(texts.offsets)
    count = 0
    for text in range(len(offsets) - 1):
        for start in range(texts.offsets[text], texts.offsets[text + 1] - n):
            ngrams[count] = hashes[start] = mix(hashes[start], texts.values[start + n])
            count += 1
        offsets[text + 1] = count
    return Ragged(ngrams[:count], offsets)


@kernel
def _bits_of(ngrams: Ragged) -> Array:
    """[text, 64-bit word]. A text that has an n-gram's bit goes on to that of its next copy."""
    columns, firsts = number(ngrams.values)
    size = len(ngrams.offsets) - 1
    width = len(firsts)
    next_copy = np.zeros(len(columns), np.int32)
    last_owner = np.full(len(columns), -1, np.int32)
    for text in range(size):
        for k in range(ngrams.offsets[text], ngrams.offsets[text + 1]):
            while last_owner[columns[k]] == text:
                if not next_copy[columns[k]]:
                    next_copy[columns[k]] = width
                    width = width + 1
                columns[k] = next_copy[columns[k]]
            last_owner[columns[k]] = text
    bits = np.zeros((size, width // 64 + 1), np.uint64)
    for text in range(size):
        for column in columns[ngrams.offsets[text] : ngrams.offsets[text + 1]]:
            bits[text, column // 64] |= np.uint64(1) << np.uint64(column % 64)
    return bits


@inline_kernel
def _shared_bits(bits: Array, a: int, b: int) -> int:
    """The number of bits that are set in both.

    LLVM knows this way of counting bits, and compiles it to the CPU's own instruction.
    """
    u = np.uint64
    total = np.uint64(0)
    for word in range(bits.shape[1]):
        x = bits[a, word] & bits[b, word]
        x -= x >> u(1) & u(0x5555555555555555)
        x = (x & u(0x3333333333333333)) + (x >> u(2) & u(0x3333333333333333))
        total += ((x + (x >> u(4))) & u(0x0F0F0F0F0F0F0F0F)) * u(0x0101010101010101) >> u(56)
    return int(total)
