"""Local search for the Linear Ordering Problem (Tromble and Eisner 2009).

An order earns `matrix[a, b]` for each item a that it puts anywhere before an item b. One step
finds the best of all the orders that nested swaps of adjacent spans can reach, by CKY in O(n³).
"""

import numpy as np

from mtcore.kernels.arrays import Array
from mtcore.kernels.jit import inline_kernel, kernel

UNTIL_STABLE = 1 << 30
"""A number of steps that ends only at a local maximum."""

TOLERANCE = 1e-9


@kernel
def order_value(matrix: Array, order: Array) -> float:
    value = 0.0
    for second in range(len(order)):
        for first in range(second):
            value += matrix[order[first], order[second]]
    return value


@kernel
def local_search(matrix: Array, order: Array, steps: int) -> None:
    """Improve `order` in place."""
    for _ in range(steps):
        if not search_step(matrix, order):
            break


@kernel
def search_step(matrix: Array, order: Array) -> bool:
    """Move to the best order of the neighbourhood. Returns whether anything moved."""
    moved = False
    start = 0
    for end in block_ends(matrix, order, 0.0):
        if end - start > 1:
            moved |= _best_swaps(matrix, order[start:end])
        start = end
    return moved


@kernel
def block_ends(matrix: Array, order: Array, slack: float) -> Array:
    """The cuts across which every pair would lose at least `slack` by swapping.

    No best order moves a word over such a cut, and most German sentences have many.
    """
    ends = np.empty(len(order), np.int64)
    count = 0
    reach = 0
    for left in range(len(order)):
        reach = max(reach, left)
        for right in range(len(order) - 1, reach, -1):
            if matrix[order[right], order[left]] - matrix[order[left], order[right]] > -slack:
                reach = right
                break
        if reach == left:
            ends[count] = left + 1
            count = count + 1
    return ends[:count]


@kernel
def gain_sums(matrix: Array, order: Array) -> Array:
    """[a, b]: the gain from swapping every pair of positions l < r with l < a and r < b."""
    sums = np.zeros((len(order) + 1, len(order) + 1))
    for left in range(len(order)):
        row = 0.0
        for right in range(len(order)):
            if right > left:
                row += matrix[order[right], order[left]] - matrix[order[left], order[right]]
            sums[left + 1, right + 1] = sums[left, right + 1] + row
    return sums


@inline_kernel
def swap_gain(sums: Array, i: int, j: int, k: int) -> float:
    """Δ for swapping the spans i..j and j..k: Tromble and Eisner's recurrence, by prefix sums."""
    return sums[j, k] - sums[i, k] - sums[j, j] + sums[i, j]


@kernel
def _best_swaps(matrix: Array, order: Array) -> bool:
    size = len(order)
    sums = gain_sums(matrix, order)
    best = np.zeros((size + 1, size + 1))
    splits = np.zeros((size + 1, size + 1), np.int64)
    for width in range(2, size + 1):
        for i in range(size - width + 1):
            k = i + width
            top = -1.0
            split = 0
            for j in range(i + 1, k):
                value = best[i, j] + best[j, k] + max(0.0, swap_gain(sums, i, j, k))
                if value > top:
                    top = value
                    split = j
            best[i, k] = top
            splits[i, k] = split
    if best[0, size] <= TOLERANCE:
        return False
    _read_tree(sums, splits, order)
    return True


@kernel
def _read_tree(sums: Array, splits: Array, order: Array) -> None:
    items = order.copy()
    spans = [(0, len(order), 0)]  # start, end, and new start
    while spans:
        i, k, at = spans.pop()
        if k - i == 1:
            order[at] = items[i]
            continue
        j = splits[i, k]
        swapped = swap_gain(sums, i, j, k) > TOLERANCE / len(order)
        spans.append((i, j, at + k - j if swapped else at))
        spans.append((j, k, at if swapped else at + j - i))
