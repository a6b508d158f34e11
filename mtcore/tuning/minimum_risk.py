"""Minimum risk training (Smith and Eisner 2006), held near its start.

It raises the corpus score of the expected statistics, under a softmax of the weighted sums. That
is a smooth function of the weights, so it does not chase the luck of single sentences as MERT does.
"""

import numpy as np

from mtcore.kernels.arrays import Array
from mtcore.metrics.corpus_scores import merit
from mtcore.tuning.mert import Candidates

_STEPS = 150
_RATE = 0.05
_MOMENTUM = 0.8
_MEMORY = 0.95
_NUDGE = 0.003  # of a statistic, which also rounds off the corner of the brevity penalty


def minimum_risk(candidates: Candidates, start: Array, stiffness: float) -> Array:
    """The weights that Adam reaches. Moving one by 1 costs `stiffness` points of the score."""
    weights = start.astype(float)
    velocity = np.zeros(len(weights))
    power = np.zeros(len(weights))
    for step in range(1, _STEPS + 1):
        slope = expected_merit(candidates, weights)[1] - 2 * stiffness * (weights - start)
        velocity += (1 - _MOMENTUM) * (slope - velocity)
        power += (1 - _MEMORY) * (slope**2 - power)
        size = np.sqrt(power / (1 - _MEMORY**step)) + 1e-8
        weights += _RATE * (1 - step / _STEPS) * velocity / size
    return weights


def expected_merit(candidates: Candidates, weights: Array) -> tuple[float, Array]:
    """The merit of the expected statistics, and its gradient."""
    starts = candidates.offsets[:-1]
    sizes = np.diff(candidates.offsets)
    scores = candidates.values @ weights
    odds = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes))
    shares = odds / np.add.reduceat(odds, starts).repeat(sizes)
    totals = shares @ candidates.statistics
    nudges = _NUDGE * (totals + 1)
    points = np.vstack([totals, totals + np.diag(nudges), np.maximum(totals - np.diag(nudges), 0)])
    merits = np.array([merit(candidates.metric, point) for point in points])
    above, below = np.split(merits[1:], 2)
    gains = candidates.statistics @ ((above - below) / (2 * nudges))
    advantages = gains - np.add.reduceat(shares * gains, starts).repeat(sizes)
    return float(merits[0]), (shares * advantages) @ candidates.values
