"""Solve any Linear Ordering Problem: exactly if it is small, else by a memetic search.

The population is recombined by order-based crossover, and each child climbs by moving single items
to their best places (Schiavinotto and Stützle 2004). Survivors must keep a distance from each
other that shrinks to nothing as time runs out (Lugo, Segura and Miranda 2022).
"""

import time
from typing import NamedTuple

import numpy as np

from mtcore.errors import LopsideError
from mtcore.kernels.arrays import Array
from mtcore.kernels.jit import inline_kernel, kernel
from reorder.lop.local_search import UNTIL_STABLE, local_search, order_value

MAX_ITEMS = 2000
EXACT_ITEMS = 18
_NEIGHBOURHOOD_ITEMS = 500  # above this, an O(n³) step would overrun the time
_POPULATION = 32
_SPREAD = 0.3
_MIXED = 0.5
_SECONDS_TO_SETTLE = 1.5e-6  # times n³. Any time beyond this is better spent on a new population


class Solution(NamedTuple):
    order: list[int]
    value: float
    """The sum of `matrix[a, b]` over the pairs with a before b."""
    exact: bool


def solve(matrix: Array, seconds: float = 1.0, seed: int = 1) -> Solution:
    """The best order found in about `seconds`."""
    matrix = np.ascontiguousarray(matrix, np.float64)
    size = len(matrix)
    if matrix.shape != (size, size) or size > MAX_ITEMS or not np.isfinite(matrix).all():
        raise LopsideError(f"Give a square matrix of finite numbers with at most {MAX_ITEMS} rows.")
    if size <= EXACT_ITEMS:
        order = _solve_exactly(matrix)
    else:
        leads = matrix - matrix.T
        random = np.random.default_rng(seed)
        rounds = max(1, int(seconds / (_SECONDS_TO_SETTLE * size**3)))
        found = (_evolve(leads, seconds / rounds, random) for _ in range(rounds))
        order = max(found, key=lambda order: order_value(matrix, order))
        if size <= _NEIGHBOURHOOD_ITEMS:
            local_search(matrix / (np.abs(matrix).max() or 1), order, UNTIL_STABLE)
    return Solution(order.tolist(), order_value(matrix, order), size <= EXACT_ITEMS)


@kernel
def _solve_exactly(matrix: Array) -> Array:
    """Dynamic programming over the subsets of items that can form a prefix of the order."""
    size = len(matrix)
    best = np.full(1 << size, -np.inf)
    lasts = np.zeros(1 << size, np.int32)
    best[0] = 0
    for subset in range(1, 1 << size):
        for last in range(size):
            if subset >> last & 1:
                rest = subset ^ (1 << last)
                value = best[rest]
                for item in range(size):
                    value += matrix[item, last] * (rest >> item & 1)
                if value >= best[subset]:
                    best[subset] = value
                    lasts[subset] = last
    order = np.empty(size, np.int32)
    subset = (1 << size) - 1
    for position in range(size - 1, -1, -1):
        order[position] = lasts[subset]
        subset ^= 1 << lasts[subset]
    return order


def _evolve(leads: Array, seconds: float, random: np.random.Generator) -> Array:
    """`leads[a, b]` is what an order gains by having a before b, and not after."""
    size = len(leads)
    tolerance = 1e-9 * np.abs(leads).max()
    _climb(leads[:2, :2].copy(), np.arange(2, dtype=np.int32), tolerance)  # loads the kernel
    start = time.perf_counter()
    orders = np.empty((2 * _POPULATION, size), np.int32)
    values = np.full(2 * _POPULATION, -np.inf)
    spread = 0.0
    count = 0
    while True:
        if count < _POPULATION:
            orders[count] = random.permutation(size)
        else:
            parents = orders[random.choice(_POPULATION, 2, replace=False)]
            _cross(parents[0], parents[1], random.random(size) < _MIXED, orders[count])
        values[count] = _climb(leads, orders[count], tolerance)
        count += 1
        left = 1 - (time.perf_counter() - start) / seconds if seconds > 0 else 0
        if left <= 0:
            return orders[np.argmax(values)]
        if count == len(orders):
            places = np.argsort(orders, axis=1)
            if not spread:
                spread = _SPREAD * np.abs(places[1:_POPULATION] - places[0]).sum(axis=1).mean()
            survivors = _select(places, values, spread * left)
            orders[:_POPULATION] = orders[survivors]
            values[:_POPULATION] = values[survivors]
            count = _POPULATION


@kernel
def _cross(mother: Array, father: Array, mixed: Array, child: Array) -> None:
    """Order-based crossover: `mother`, with the items marked in `mixed` in `father`'s order."""
    donor = 0
    for position, item in enumerate(mother):
        child[position] = item
        if mixed[item]:
            while not mixed[father[donor]]:
                donor += 1
            child[position] = father[donor]
            donor = donor + 1


@kernel
def _climb(leads: Array, order: Array, tolerance: float) -> float:
    """Move items to their best places until none gains. Returns a value that ranks orders."""
    position = idle = 0
    while idle < len(order):
        idle = 0 if _reinsert(leads, order, position, tolerance) else idle + 1
        position = position + 1 if position + 1 < len(order) else 0
    value = 0.0
    for first in range(len(order)):
        for second in range(first + 1, len(order)):
            value += leads[np.uint32(order[first]), np.uint32(order[second])]
    return value


@inline_kernel
def _reinsert(leads: Array, order: Array, position: int, tolerance: float) -> bool:
    item = order[position]
    row = leads[item]
    best = tolerance
    target = position
    gain = 0.0
    for place in range(position - 1, -1, -1):
        gain += row[np.uint32(order[np.uint32(place)])]  # unsigned, so not checked for wrapping
        if gain > best:
            best = gain
            target = place
    gain = 0.0
    for place in range(position + 1, len(order)):
        gain -= row[np.uint32(order[np.uint32(place)])]
        if gain > best:
            best = gain
            target = place
    step = 1 if target > position else -1
    for place in range(position, target, step):
        order[place] = order[place + step]
    order[target] = item
    return target != position


@kernel
def _select(places: Array, values: Array, distance: float) -> Array:
    """The better half, passing over any order nearer than `distance` to one already chosen."""
    chosen = np.empty(len(values) // 2, np.int64)
    nearest = np.full(len(values), np.inf)
    for rank in range(len(chosen)):
        best = int(np.argmax(nearest))
        for other in range(len(values)):
            if nearest[other] > distance and values[other] > values[best]:
                best = other
        chosen[rank] = best
        for other in range(len(values)):
            apart = 0
            for item in range(places.shape[1]):
                apart += abs(places[other, item] - places[best, item])
            nearest[other] = min(nearest[other], apart)
        nearest[best] = -1
    return chosen
