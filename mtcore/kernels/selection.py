"""Keep the best of many items in no order, which costs a fraction of taking them from a heap."""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array
from mtcore.kernels.jit import inline_kernel, kernel


class Ranking(NamedTuple):
    """Integer items with finite priorities, at the start of two arrays."""

    priorities: Array
    items: Array


@kernel
def new_ranking(capacity: int) -> Ranking:
    return Ranking(np.empty(capacity), np.empty(capacity, np.int64))


@inline_kernel
def keep_best(ranking: Ranking, size: int, count: int) -> int:
    """Move the `count` best to the front, in their old order, and return how many there are."""
    if size <= count:
        return size
    priorities, items = ranking
    floor, ties = _floor(priorities[:size], count)
    kept = 0
    for k in range(size):
        priority = priorities[kept] = priorities[k]
        items[kept] = items[k]
        kept += priority > floor
        if priority == floor and ties:
            kept += 1
            ties -= 1
    return kept


@inline_kernel
def _floor(values: Array, count: int) -> tuple[float, int]:
    """A floor, and how many values at it join those above it to make `count`.

    It bisects the range of the values, since counting is done by SIMD and has no branch.
    """
    low = high = values[0]
    for value in values:
        low, high = min(low, value), max(high, value)
    middle = (low + high) / 2
    while low < middle < high:
        above = _count_above(values, middle)
        if above == count:
            return middle, 0
        low, high = (middle, high) if above > count else (low, middle)
        middle = (low + high) / 2
    floor = high if _count_above(values, low) > count else low
    return floor, count - _count_above(values, floor)


@inline_kernel
def _count_above(values: Array, floor: float) -> int:
    count = 0
    for k in range(len(values)):
        count += values[k] > floor
    return count
