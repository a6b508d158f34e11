"""Minimum error rate training (Och 2003): exact line searches along each weight, with restarts."""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.jit import inline_kernel, kernel, vector_kernel
from mtcore.kernels.threads import thread_map
from mtcore.metrics.corpus_scores import BLEU, merit

_MIN_GAIN = 1e-3


class Candidates(NamedTuple):
    """The hypotheses of a tuning set, grouped by sentence. Each sentence has at least one."""

    values: Array  # [hypothesis, feature]
    statistics: Array  # [hypothesis, statistic]
    offsets: Array
    metric: int = BLEU

    def choose(self, weights: Array) -> Array:
        """The index of each sentence's best hypothesis. Ties go to the first."""
        return best_in_groups(_weighted_sums(self.values, weights), self.offsets)

    def merit(self, weights: Array) -> float:
        return self.merit_of(self.choose(weights))

    def merit_of(self, chosen: Array) -> float:
        return merit(self.metric, self.statistics[chosen].sum(axis=0, dtype=np.float64))

    def take(self, sentences: Array) -> "Candidates":
        rows = Ragged(np.arange(len(self.values)), self.offsets).take(sentences)
        values = self.values[rows.values]
        statistics = self.statistics[rows.values]
        return Candidates(values, statistics, rows.offsets, self.metric)


class _Axes(NamedTuple):
    """Along a weight, each hypothesis is a line whose slope never changes, so sort them once."""

    slopes: Array  # [feature, rank]: ascending within each sentence
    order: Array  # [feature, rank]: the hypothesis


def mert(
    candidates: Candidates,
    start: Array,
    random: np.random.Generator,
    restarts: int = 20,
    threads: int = 1,
    first_axis: int = 0,
) -> Array:
    """The best weights from `start` and from random points, with absolute values summing to 1.

    With many features a random point seldom wins. Runs that should differ must then also begin
    their line searches at another weight, `first_axis`.
    """
    axes = _sort_axes(candidates)
    starts = [start.astype(np.float64), *random.uniform(-1, 1, (restarts, len(start)))]
    results = thread_map(lambda point: _climb(candidates, axes, point, first_axis), starts, threads)
    return normalised(max(results, key=candidates.merit))


def normalised(weights: Array) -> Array:
    return weights / (np.abs(weights).sum() or 1)


@kernel
def _weighted_sums(values: Array, weights: Array) -> Array:
    sums = np.zeros(len(values))
    for k in range(len(values)):
        sums[k] = weighted_sum(values, k, weights)
    return sums


@vector_kernel
def weighted_sum(values: Array, row: int, weights: Array) -> float:
    total = 0.0
    for feature in range(len(weights)):
        total += weights[feature] * values[row, feature]
    return total


@kernel
def best_in_groups(scores: Array, offsets: Array) -> Array:
    best = offsets[:-1].copy()
    for group in range(len(best)):
        for k in range(offsets[group] + 1, offsets[group + 1]):
            if scores[k] > scores[best[group]]:
                best[group] = k
    return best


def _sort_axes(candidates: Candidates) -> _Axes:
    columns = np.ascontiguousarray(candidates.values.T, np.float32)
    order = np.empty(columns.shape, np.int32)
    for start, end in zip(candidates.offsets[:-1], candidates.offsets[1:], strict=True):
        order[:, start:end] = start + np.argsort(columns[:, start:end], axis=1)
    return _Axes(np.take_along_axis(columns, order, axis=1), order)


def _climb(candidates: Candidates, axes: _Axes, start: Array, first_axis: int) -> Array:
    """Coordinate ascent from `start`, until no line search improves the score."""
    weights = normalised(start)
    best = -np.inf
    idle = 0
    feature = first_axis % len(start)
    scores = np.einsum("hf,f->h", candidates.values, weights)
    while idle < len(weights):
        slopes = axes.slopes[feature]
        order = axes.order[feature]
        reached, step = _line_search(candidates, scores, slopes, order)
        if reached > best + _MIN_GAIN:
            best = reached
            idle = 0
            weights[feature] += step
            _move(scores, slopes, order, step)
        idle = idle + 1
        feature = (feature + 1) % len(weights)
    return weights


@kernel
def _move(scores: Array, slopes: Array, order: Array, step: float) -> None:
    for rank in range(len(order)):
        scores[order[rank]] += step * slopes[rank]


@kernel
def _line_search(
    candidates: Candidates, scores: Array, slopes: Array, order: Array
) -> tuple[float, float]:
    """The best corpus score along one weight, and the step that reaches it."""
    statistics = candidates.statistics
    offsets = candidates.offsets
    totals = np.zeros(statistics.shape[1])
    ranks = np.empty(len(scores), np.int64)
    lefts = np.empty(len(scores))
    count = 0
    for sentence in range(len(offsets) - 1):
        first = count
        span = offsets[sentence : sentence + 2]
        count = _upper_envelope(scores, slopes, order, span, ranks, lefts, first)
        for k in range(len(totals)):
            totals[k] += statistics[order[ranks[first]], k]
    turns = np.argsort(lefts[:count])[len(offsets) - 1 :]  # each sentence's first is at -inf
    if not len(turns):
        return merit(candidates.metric, totals), 0.0
    margin = 0.1 * abs(lefts[turns[len(turns) // 4]]) + 1e-3
    best = merit(candidates.metric, totals)
    step = min(lefts[turns[0]] - margin, 0.0)
    for position, turn in enumerate(turns):
        for k in range(len(totals)):
            totals[k] += statistics[order[ranks[turn]], k] - statistics[order[ranks[turn - 1]], k]
        low = lefts[turn]
        high = lefts[turns[position + 1]] if position + 1 < len(turns) else low + 2 * margin
        reached = merit(candidates.metric, totals)
        middle = (low + high) / 2
        if high - low > 1e-7 and (reached, -abs(middle)) > (best, -abs(step)):
            best = reached
            step = middle
    return best, step


@inline_kernel
def _upper_envelope(
    scores: Array, slopes: Array, order: Array, span: Array, ranks: Array, lefts: Array, first: int
) -> int:
    """Write the envelope's lines to `ranks` and their left ends to `lefts`, from index `first`."""
    count = first
    for rank in range(span[0], span[1]):
        score = scores[order[rank]]
        crossing = -np.inf
        while count > first:
            top = ranks[count - 1]
            lead = scores[order[top]] - score
            # Exact, since rounding would open false gaps between lines that all meet in one point.
            rise = np.float64(slopes[rank]) - np.float64(slopes[top])
            if rise > 0:
                crossing = lead / rise
            else:
                is_hidden = lead > 0 or (lead == 0 and order[top] < order[rank])
                crossing = np.inf if is_hidden else -np.inf
            if crossing > lefts[count - 1]:
                break
            count = count - 1
            crossing = -np.inf
        if crossing < np.inf:
            ranks[count] = rank
            lefts[count] = crossing
            count += 1
    return count
