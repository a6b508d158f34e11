"""Beam search over the orders of a bag of words (Hasler et al. 2017), for many bags at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.arrays import Array
from mtcore.text import Sentence
from mtcore.threads import slices
from rescoring.wordmodel import WordModel

_PREFIXES_AT_ONCE = 2048


class Ordering(NamedTuple):
    score: float
    slots: list[int]


def order_bags(
    bags: Sequence[Sentence],
    models: Sequence[tuple[WordModel, float]],
    beam: int,
    max_shift: int | None = None,
) -> list[list[Ordering]]:
    """Up to `beam` distinct orders of each bag, best first, under a weighted sum of models.

    With `max_shift`, no word ends further than that from its place in the bag as given.
    """
    results: list[list[Ordering]] = [[] for _ in bags]
    sizes = np.array([len(bag) for bag in bags])
    for size in np.unique(sizes[sizes > 0]):
        rows = np.flatnonzero(sizes == size)
        for part in slices(len(rows), max(1, _PREFIXES_AT_ONCE // beam)):
            batch = [bags[row] for row in rows[part]]
            scores, paths = _search(batch, models, beam, size if max_shift is None else max_shift)
            for row, *found in zip(rows[part], scores.tolist(), paths.tolist(), strict=True):
                results[row] = [
                    Ordering(*one) for one in zip(*found, strict=True) if one[0] > -np.inf
                ]
    return results


def _search(
    bags: Sequence[Sentence], models: Sequence[tuple[WordModel, float]], beam: int, max_shift: int
) -> tuple[Array, Array]:
    """Scores [bag, rank] and slots [bag, rank, position]. A rank with no order scores -inf."""
    size, rows = len(bags[0]), np.arange(len(bags))[:, None]
    states = [(model.begin(bags), weight) for model, weight in models]
    earlier_copy = np.array([_earlier_copies(bag) for bag in bags])[:, None]
    scores, paths = np.zeros((len(bags), 1)), np.zeros((len(bags), 1, 0), np.int64)
    used = np.zeros((len(bags), 1, size), bool)
    for position in range(size):
        steps = sum(weight * state.next_scores() for state, weight in states)
        allowed = _allowed(used, earlier_copy, position, max_shift)
        extended = np.where(allowed, scores[..., None] + steps, -np.inf).reshape(len(bags), -1)
        best = np.argsort(-extended, axis=1, kind="stable")[:, :beam]
        parents, slots = np.divmod(best, size)
        scores, paths = extended[rows, best], np.dstack([paths[rows, parents], slots])
        used = used[rows, parents] | (slots[..., None] == np.arange(size))
        states = [(state.extend(parents, slots), weight) for state, weight in states]
    scores = scores + sum(weight * state.end_scores() for state, weight in states)
    ranks = np.argsort(-scores, axis=1, kind="stable")
    return scores[rows, ranks], paths[rows, ranks]


def _earlier_copies(bag: Sentence) -> list[int]:
    """For each slot, the nearest earlier slot with the same word, or -1."""
    last: dict[str, int] = {}
    copies = []
    for slot, word in enumerate(bag):
        copies.append(last.get(word, -1))
        last[word] = slot
    return copies


def _allowed(used: Array, earlier_copy: Array, position: int, max_shift: int) -> Array:
    """A word's copies go in order, so that each order of the words has one path."""
    in_turn = (earlier_copy < 0) | np.take_along_axis(used, earlier_copy, axis=2)
    slots = np.arange(used.shape[2])
    allowed = ~used & in_turn & (slots <= position + max_shift)
    if position >= max_shift:  # the slot that can wait no longer must go now
        overdue = position - max_shift
        allowed &= used[..., overdue, None] | (slots == overdue)
    return allowed
