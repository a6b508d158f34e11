"""From pair scores to a sentence's ordering problem, and from that to an order.

Beside the LOP matrix, a problem may reward each word for coming directly after another. The LOP
search cannot see that, so single swaps of adjacent spans then climb on both together.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array, Ragged, offsets_of
from mtcore.kernels.jit import inline_kernel, kernel
from reorder.lop.local_search import (
    TOLERANCE,
    block_ends,
    gain_sums,
    local_search,
    order_value,
    swap_gain,
)
from reorder.permutations import identity

_SLACK = 0.4  # a pair that loses less than this by a swap may be swapped for a neighbour reward
_MIN_GAIN = 1e-5


class PairScores(NamedTuple):
    """A scorer's n×n grids for a batch of sentences, flattened and joined."""

    lengths: Array
    keep: Array  # [l, r] for l < r: the evidence for keeping l before r. The rest is ignored
    follow: Array  # [a, b]: the log-odds that b comes directly after a. Empty if unknown
    is_log_odds: bool


class Calibration(NamedTuple):
    swap_bias: float = 0.0
    cohesion: float = 0.0  # the reward for each neighbour that is certain to be right
    steps: int = 1


class Problem(NamedTuple):
    matrix: Array
    neighbours: Array  # [a, b]: the reward for b directly after a. 0×0 if there is none

    def value(self, order: Array) -> float:
        """What an order gains over the unchanged one."""
        unchanged = np.arange(len(order), dtype=order.dtype)
        return self._total(order) - self._total(unchanged)

    def merged(self, starts: Sequence[int]) -> "Problem":
        """The problem over chunks that begin at `starts` and move as units."""
        matrix = np.add.reduceat(np.add.reduceat(self.matrix, starts, 0), starts, 1)
        lasts = [start - 1 for start in [*starts[1:], len(self.matrix)]]
        neighbours = self.neighbours
        if neighbours.size:
            neighbours = neighbours[np.ix_(lasts, starts)]
        return Problem(matrix, np.ascontiguousarray(neighbours))

    def _total(self, order: Array) -> float:
        bonus = self.neighbours[order[:-1], order[1:]].sum() if self.neighbours.size else 0.0
        return order_value(self.matrix, order) + float(bonus)


class Problems(NamedTuple):
    """A batch of problems, flattened and joined."""

    lengths: Array
    offsets: Array
    matrices: Array
    neighbours: Array

    @classmethod
    def of(cls, scores: PairScores, calibration: Calibration) -> "Problems":
        """A log-odds becomes P(keep) - P(swap), so that the best order crosses the fewest pairs."""
        matrices = scores.keep - np.float32(calibration.swap_bias)
        if scores.is_log_odds:
            np.tanh(matrices / 2, out=matrices)
        neighbours = scores.follow if calibration.cohesion else scores.follow[:0]
        neighbours = (np.tanh(neighbours / 2) + 1) * np.float32(calibration.cohesion / 2)
        problems = cls(scores.lengths, offsets_of(scores.lengths**2), matrices, neighbours)
        _clear_lower_halves(problems)
        return problems

    def solve(self, steps: int) -> Ragged:
        orders = identity(self.lengths)
        _solve_all(self, orders, steps)
        return orders


@kernel
def problem_at(problems: Problems, index: int) -> Problem:
    size = problems.lengths[index]
    start = problems.offsets[index]
    end = problems.offsets[index + 1]
    side = size if len(problems.neighbours) else 0
    neighbours = problems.neighbours[start:end].reshape(side, side)
    return Problem(problems.matrices[start:end].reshape(size, size), neighbours)


@kernel
def solve_problem(problem: Problem, order: Array, steps: int) -> None:
    """Improve `order` in place."""
    local_search(problem.matrix, order, steps)
    if problem.neighbours.size:
        start = 0
        for end in block_ends(problem.matrix, np.arange(len(order)).astype(order.dtype), _SLACK):
            while end - start > 1 and _make_best_swap(problem, order, start, end):
                pass
            start = end


@inline_kernel
def neighbour_gain(neighbours: Array, order: Array, i: int, j: int, k: int) -> float:
    """The change in neighbour rewards, at three boundaries, from swapping spans i..j and j..k."""
    if not neighbours.size:
        return 0.0
    first = order[i]
    last = order[j - 1]  # of the left span
    gain = float(neighbours[order[k - 1], first]) - float(neighbours[last, order[j]])
    if i > 0:
        gain += float(neighbours[order[i - 1], order[j]]) - float(neighbours[order[i - 1], first])
    if k < len(order):
        gain += float(neighbours[last, order[k]]) - float(neighbours[order[k - 1], order[k]])
    return gain


@kernel
def swap_spans(order: Array, i: int, j: int, k: int) -> None:
    old = order[i:k].copy()
    for position in range(k - i):
        order[i + position] = old[(position + j - i) % (k - i)]


@kernel
def _make_best_swap(problem: Problem, order: Array, start: int, end: int) -> bool:
    sums = gain_sums(problem.matrix, order[start:end])
    terms = np.empty((3, len(sums), len(sums)))
    _split_gains(problem.neighbours, order, start, sums, terms)
    best, (i, j, k) = _best_swap(problem.neighbours, order, start, sums, terms)
    swap_spans(order, i, j, k)
    return best > _MIN_GAIN


@inline_kernel
def _split_gains(neighbours: Array, order: Array, start: int, sums: Array, terms: Array) -> None:
    """The terms of the gain of each swap within a block.

    Swapping i..j and j..k of a block gains terms[0, i, j] + terms[1, j, k] + terms[2, i, k].
    """
    for a in range(len(sums) - 1):
        for b in range(a + 1, len(sums)):
            left = start + a
            right = start + b
            terms[1, a, b] = sums[a, b] + _reward(neighbours, order, left - 1, right)
            terms[1, a, b] -= _reward(neighbours, order, left - 1, left)
            terms[0, a, b] = terms[1, a, b] - sums[b, b]
            terms[2, a, b] = _reward(neighbours, order, right - 1, left) - sums[a, b]
            terms[2, a, b] -= _reward(neighbours, order, right - 1, right)


@inline_kernel
def _reward(neighbours: Array, order: Array, first: int, second: int) -> float:
    """The reward for making the words at two positions neighbours. The edges earn none."""
    is_inside = first >= 0 and second < len(order)
    return neighbours[order[first], order[second]] if is_inside else 0.0


@inline_kernel
def _best_swap(
    neighbours: Array, order: Array, start: int, sums: Array, terms: Array
) -> tuple[float, tuple[int, int, int]]:
    """The terms rule out most swaps with SIMD. They round differently, so they decide no tie."""
    best = _MIN_GAIN
    spans = (0, 0, 0)
    for i in range(len(sums) - 2):
        for j in range(i + 1, len(sums) - 1):
            needed = best - terms[0, i, j] - TOLERANCE
            rivals = 0
            for end in range(np.uint64(j + 1), np.uint64(len(sums))):
                rivals += terms[1, j, end] + terms[2, i, end] > needed
            for k in range(j + 1, len(sums) if rivals else 0):
                gain = swap_gain(sums, i, j, k)
                gain += neighbour_gain(neighbours, order, start + i, start + j, start + k)
                if gain > best:
                    best = gain
                    spans = (start + i, start + j, start + k)
    return best, spans


@kernel
def _clear_lower_halves(problems: Problems) -> None:
    for index in range(len(problems.lengths)):
        matrix = problem_at(problems, index).matrix
        for row in range(len(matrix)):
            matrix[row, : row + 1] = 0


@kernel
def _solve_all(problems: Problems, orders: Ragged, steps: int) -> None:
    for index in range(len(problems.lengths)):
        order = orders.values[orders.offsets[index] : orders.offsets[index + 1]]
        solve_problem(problem_at(problems, index), order, steps)
