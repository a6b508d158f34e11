"""Batch k-best MIRA (Cherry and Foster 2012), for any corpus metric."""

import numpy as np

from mtcore.kernels.arrays import Array
from mtcore.kernels.jit import inline_kernel, kernel
from mtcore.metrics.corpus_scores import merit
from mtcore.tuning.mert import Candidates, normalised

_PASSES = 30
_STEP_LIMIT, _FULL_SIZE = 0.01, 500
"""A set of fewer sentences gets longer steps, so that a pass can move the weights as far."""


def mira(candidates: Candidates, start: Array, random: np.random.Generator) -> Array:
    """The averaged weights of the pass that scores best.

    A hypothesis' gain is the change that it makes to the corpus score of the current 1-bests,
    scaled to the size of a sentence.
    """
    weights, total, best = normalised(start), np.zeros(len(start)), normalised(start)
    best_merit = candidates.merit(best)
    average, size = best, len(candidates.offsets) - 1
    limit = _STEP_LIMIT * max(1, _FULL_SIZE / size)
    for _ in range(_PASSES):
        gains = swap_gains(candidates, candidates.choose(average))
        _learn(candidates, gains, random.permutation(size), limit, weights, total)
        average = normalised(total)
        if (reached := candidates.merit(average)) > best_merit:
            best, best_merit = average, reached
    return best


@kernel
def swap_gains(candidates: Candidates, chosen: Array) -> Array:
    """The corpus score with each hypothesis in place of its sentence's 1-best, scaled up."""
    statistics, offsets = candidates.statistics, candidates.offsets
    totals = statistics[chosen].astype(np.float64).sum(axis=0)
    gains, changed = np.empty(len(statistics)), totals.copy()
    for sentence in range(len(chosen)):
        for k in range(offsets[sentence], offsets[sentence + 1]):
            for i in range(len(totals)):
                changed[i] = totals[i] + statistics[k, i] - statistics[chosen[sentence], i]
            gains[k] = merit(candidates.metric, changed) * len(chosen) / 5
    return gains


@kernel
def _learn(
    candidates: Candidates, gains: Array, order: Array, limit: float, weights: Array, total: Array
) -> None:
    for sentence in order:
        hope, fear = _hope_and_fear(candidates, gains, sentence, weights)
        change = candidates.values[hope] - candidates.values[fear]
        loss = gains[hope] - gains[fear] - (weights * change).sum()
        size = (change * change).sum()
        if loss > 0 and size > 0:
            weights += min(limit, loss / size) * change
        total += weights


@inline_kernel
def _hope_and_fear(
    candidates: Candidates, gains: Array, sentence: int, weights: Array
) -> tuple[int, int]:
    hope = fear = candidates.offsets[sentence]
    best_hope = best_fear = -np.inf
    for k in range(candidates.offsets[sentence], candidates.offsets[sentence + 1]):
        score = 0.0
        for feature in range(len(weights)):
            score += weights[feature] * candidates.values[k, feature]
        if score + gains[k] > best_hope:
            hope, best_hope = k, score + gains[k]
        if score - gains[k] > best_fear:
            fear, best_fear = k, score - gains[k]
    return hope, fear
