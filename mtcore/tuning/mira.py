"""Batch k-best MIRA (Cherry and Foster 2012), for any corpus metric."""

import numpy as np

from mtcore.kernels.arrays import Array
from mtcore.kernels.jit import inline_kernel, kernel
from mtcore.metrics.corpus_scores import merit
from mtcore.tuning.mert import Candidates, normalised, weighted_sum

_PASSES = 30
_PASSES_WITH_SAME_GAINS = 5
_STEP_LIMIT = 0.01
_FULL_SIZE = 500
"""A set of fewer sentences gets longer steps, so that a pass can move the weights as far."""


def mira(candidates: Candidates, start: Array, random: np.random.Generator) -> Array:
    """The averaged weights of the pass that scores best.

    A hypothesis' gain is the change that it makes to the corpus score of the current 1-bests,
    scaled to the size of a sentence.
    """
    limit = _STEP_LIMIT * max(1, _FULL_SIZE / (len(candidates.offsets) - 1))
    return _best_average(candidates, normalised(start), random, limit, 1.0)


def mira_step(
    candidates: Candidates, start: Array, random: np.random.Generator, reach: float, trust: float
) -> Array:
    """New weights for the decoder whose lists these are. `reach` bounds how far a pass moves them.

    A list holds what scored best under the old weights, so it shows how to change them and not
    what they were. If updates can outgrow them, they are forgotten, and the decoder writes nonsense
    that no list foretold. So features and gains are measured by their spread within a list, which
    makes a step the same for long sentences and for low scores, and in those units the old weights
    start with the size `trust`.
    """
    spreads = _spread(candidates.values, candidates.offsets)
    scaled = candidates._replace(values=(candidates.values / spreads).astype(np.float32))
    gains = swap_gains(candidates, candidates.choose(start))
    unit = _spread(gains[:, None], candidates.offsets).item()
    limit = reach / (len(candidates.offsets) - 1)
    weights = _best_average(scaled, trust * normalised(start * spreads), random, limit, unit)
    return normalised(weights / spreads)


def _spread(values: Array, offsets: Array) -> Array:
    """Each column's standard deviation within a list, or 1 if it never varies there."""
    sizes = np.diff(offsets)
    means = np.add.reduceat(values, offsets[:-1], dtype=np.float64) / sizes[:, None]
    spreads = np.sqrt(np.mean((values - np.repeat(means, sizes, axis=0)) ** 2, axis=0))
    return np.where(spreads > 1e-6, spreads, 1.0)


def _best_average(
    candidates: Candidates, weights: Array, random: np.random.Generator, limit: float, unit: float
) -> Array:
    """Learn from `weights` on, with gains in multiples of `unit`."""
    total = np.zeros(len(weights))
    best = normalised(weights)
    chosen = candidates.choose(best)
    best_merit = candidates.merit_of(chosen)
    for done in range(_PASSES):
        if done % _PASSES_WITH_SAME_GAINS == 0:
            gains = swap_gains(candidates, chosen) / unit
        _learn(candidates, gains, random.permutation(len(chosen)), limit, weights, total)
        chosen = candidates.choose(average := normalised(total))
        if (reached := candidates.merit_of(chosen)) > best_merit:
            best = average
            best_merit = reached
    return best


@kernel
def swap_gains(candidates: Candidates, chosen: Array) -> Array:
    """The corpus score with each hypothesis in place of its sentence's 1-best, scaled up."""
    statistics = candidates.statistics
    offsets = candidates.offsets
    totals = np.zeros(statistics.shape[1])
    changed = np.zeros(statistics.shape[1])
    for k in chosen:
        for i in range(len(totals)):
            totals[i] += statistics[k, i]
    gains = np.zeros(len(statistics))
    for sentence in range(len(chosen)):
        for k in range(offsets[sentence], offsets[sentence + 1]):
            for i in range(len(totals)):
                changed[i] = totals[i] + statistics[k, i] - statistics[chosen[sentence], i]
            gains[k] = merit(candidates.metric, changed) * len(chosen) / 5
    return gains


@inline_kernel
def _learn(
    candidates: Candidates, gains: Array, order: Array, limit: float, weights: Array, total: Array
) -> None:
    values = candidates.values
    for sentence in order:
        hope, fear = _hope_and_fear(candidates, gains, sentence, weights)
        loss = gains[hope] - gains[fear]
        size = 0.0
        for feature in range(len(weights)):
            change = values[hope, feature] - values[fear, feature]
            loss = loss - weights[feature] * change
            size = size + change * change
        step = min(limit, loss / size) if loss > 0 and size > 0 else 0.0
        for feature in range(len(weights)):
            weights[feature] += step * (values[hope, feature] - values[fear, feature])
            total[feature] += weights[feature]


@inline_kernel
def _hope_and_fear(
    candidates: Candidates, gains: Array, sentence: int, weights: Array
) -> tuple[int, int]:
    hope = fear = candidates.offsets[sentence]
    best_hope = best_fear = -np.inf
    for k in range(candidates.offsets[sentence], candidates.offsets[sentence + 1]):
        score = weighted_sum(candidates.values, k, weights)
        if score + gains[k] > best_hope:
            hope = k
            best_hope = score + gains[k]
        if score - gains[k] > best_fear:
            fear = k
            best_fear = score - gains[k]
    return hope, fear
