"""Training labels and loss weights for each pair of words, for the probabilistic scorers."""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array
from mtcore.kernels.jit import kernel
from reorder.examples import Examples
from reorder.oracle import UNLINKED, fill_unlinked, target_keys
from reorder.permutations import invert, sort_rows

KEEPS, FOLLOWS, PRECEDES = range(3)
"""For l < r: l stays before r; r comes directly after l; r comes directly before l."""
OUTPUTS = 3


class Targets(NamedTuple):
    """For each token of a corpus, its median target position and its oracle position."""

    keys: Array
    places: Array  # in German′, by the neighbour rule


def targets_of(examples: Examples) -> Targets:
    keys = target_keys(examples.text.lengths, examples.links)
    return Targets(keys.values, invert(sort_rows(fill_unlinked(keys))).values)


@kernel
def pair_labels(targets: Targets, start: int, end: int) -> tuple[Array, Array]:
    """Labels and importances, [l, r, output], for the sentence at `start`. Both are 0 if l ≥ r.

    The order of a pair does not count where the links leave it open.
    """
    labels = np.zeros((end - start, end - start, OUTPUTS), np.float32)
    importance = np.zeros_like(labels)
    for a in range(start, end):
        for b in range(a + 1, end):
            left = a - start
            right = b - start
            step = targets.places[b] - targets.places[a]
            labels[left, right, KEEPS] = step > 0
            labels[left, right, FOLLOWS] = step == 1
            labels[left, right, PRECEDES] = step == -1
            is_determined = UNLINKED != targets.keys[a] != targets.keys[b] != UNLINKED
            importance[left, right, KEEPS] = is_determined
            importance[left, right, FOLLOWS] = importance[left, right, PRECEDES] = 1
    return labels, importance
