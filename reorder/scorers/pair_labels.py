"""What the probabilistic scorers learn about each pair of words, and how much each pair counts."""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array
from mtcore.kernels.jit import kernel
from reorder.oracle import UNLINKED, borrow_keys, target_keys
from reorder.permutations import invert, sort_rows
from reorder.scorers.scorer_protocol import Examples

KEEPS, FOLLOWS, PRECEDES = range(3)
"""For l < r: l stays before r; r comes directly after l; r comes directly before l."""
OUTPUTS = 3


class Targets(NamedTuple):
    """For each token of a corpus."""

    keys: Array
    places: Array  # in German′, by the neighbour rule


def targets_of(examples: Examples) -> Targets:
    keys = target_keys(examples.text.lengths, examples.links)
    return Targets(keys.values, invert(sort_rows(borrow_keys(keys))).values)


@kernel
def pair_labels(targets: Targets, start: int, end: int) -> tuple[Array, Array]:
    """Labels and importances, [l, r, output], for the sentence at `start`. Both are 0 if l ≥ r.

    The order of a pair does not count where the links leave it open.
    """
    labels = np.zeros((end - start, end - start, OUTPUTS), np.float32)
    importance = np.zeros_like(labels)
    for a in range(start, end):
        for b in range(a + 1, end):
            left, right, step = a - start, b - start, targets.places[b] - targets.places[a]
            labels[left, right, KEEPS] = step > 0
            labels[left, right, FOLLOWS] = step == 1
            labels[left, right, PRECEDES] = step == -1
            importance[left, right, KEEPS] = (
                UNLINKED != targets.keys[a] != targets.keys[b] != UNLINKED
            )
            importance[left, right, FOLLOWS] = importance[left, right, PRECEDES] = 1
    return labels, importance
