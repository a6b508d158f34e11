"""Word classes by the exchange algorithm (Kneser and Ney 1993), so that no tagger is needed.

Each word in turn moves to the class that most raises the likelihood of a class bigram model.
"""

import math
from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.jit import inline_kernel, kernel

_PASSES = 8
_TABULATED = 1 << 16
_SETTLED = 0.01  # stop once fewer than this share of the words move


class _Model(NamedTuple):
    bigrams: Array  # [direction, class, class]: counts with the second index first, then second
    sizes: Array
    x_log_x: Array


def induce_classes(corpus: Ragged, types: int, count: int) -> Array:
    """A class below `count` for each word id. Sentence edges are a class of their own."""
    text = np.insert(corpus.values, corpus.offsets, types).astype(np.int64)
    frequencies = np.bincount(text, minlength=types + 1)
    by_frequency = np.argsort(-frequencies[:types], kind="stable")
    classes = np.full(types + 1, count)
    classes[by_frequency] = np.arange(types) % count
    bigrams = np.zeros((2, count + 1, count + 1), np.int64)
    np.add.at(bigrams[0], (classes[text[:-1]], classes[text[1:]]), 1)
    bigrams[1] = bigrams[0].T
    x = np.arange(_TABULATED)
    model = _Model(bigrams, bigrams[0].sum(axis=1), x * np.log(np.maximum(x, 1)))
    sides = _neighbours(text[1:], text[:-1], types), _neighbours(text[:-1], text[1:], types)
    for _ in range(_PASSES):
        if _exchange(model, sides, by_frequency, classes) < _SETTLED * types:
            break
    return classes[:types]


def _neighbours(words: Array, others: Array, types: int) -> Ragged:
    """For each word, rows of (neighbour, count)."""
    keys, counts = np.unique(words << 32 | others, return_counts=True)
    lengths = np.bincount(keys >> 32, minlength=types + 1)
    return Ragged.from_lengths(np.column_stack([keys & 0xFFFFFFFF, counts]), lengths)


@kernel
def _exchange(model: _Model, sides: tuple[Ragged, Ragged], words: Array, classes: Array) -> int:
    """One pass over the words. Returns how many moved."""
    moved = 0
    for word in words:
        seen = np.zeros((2, len(model.sizes)), np.int64)  # classes before and after
        repeats = 0
        for side in range(2):
            rows = sides[side].values[sides[side].offsets[word] : sides[side].offsets[word + 1]]
            for k in range(len(rows)):
                if rows[k, 0] == word:
                    repeats = rows[k, 1]
                else:
                    seen[side, classes[rows[k, 0]]] += rows[k, 1]
        _shift(model, seen, repeats, classes[word], -1)
        best = _best_class(model, seen, repeats)
        _shift(model, seen, repeats, best, 1)
        moved += best != classes[word]
        classes[word] = best
    return moved


@inline_kernel
def _shift(model: _Model, seen: Array, repeats: int, label: int, sign: int) -> None:
    for side in range(2):
        model.bigrams[side, label, label] += sign * repeats
        for other in range(len(model.sizes)):
            if seen[side, other]:
                model.bigrams[side, other, label] += sign * seen[side, other]
                model.bigrams[1 - side, label, other] += sign * seen[side, other]
                model.sizes[label] += sign * seen[side, other] * side
    model.sizes[label] += sign * repeats


@inline_kernel
def _increase(model: _Model, count: int, added: int) -> float:
    """The change in x log x when x goes from `count` to `count + added`."""
    if count + added < _TABULATED:
        return model.x_log_x[count + added] - model.x_log_x[count]
    return (count + added) * math.log(count + added) - count * math.log(max(count, 1))


@kernel
def _best_class(model: _Model, seen: Array, repeats: int) -> int:
    gains = np.zeros(len(model.sizes) - 1)
    size = repeats
    for side in range(2):
        for other in range(len(model.sizes)):
            if seen[side, other]:
                size += seen[side, other] * side
                for label in range(len(gains)):
                    count = model.bigrams[side, other, label]
                    gains[label] += _increase(model, count, seen[side, other])
    best = 0
    for label in range(len(gains)):
        diagonal = model.bigrams[0, label, label]
        before = seen[0, label]
        after = seen[1, label]
        if before + after + repeats:  # the class's bigram with itself grows once, not twice
            joint = _increase(model, diagonal + before, after + repeats)
            gains[label] += joint - _increase(model, diagonal, after)
        gains[label] -= 2 * _increase(model, model.sizes[label], size)
        if gains[label] > gains[best]:
            best = label
    return best
