"""The paired permutation test (Riezler and Maxwell 2005), Welch's test and the bootstrap."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mtcore.kernels.arrays import Array
from mtcore.kernels.threads import slices
from mtcore.metrics.corpus_scores import metric_scores

SIGNIFICANT = 0.05

_TOLERANCE = 1e-9
_TRIALS_AT_ONCE = 1000
_RESAMPLES = 1000


def permutation_test(
    metric: int, baseline: Array, system: Array, trials: int = 10_000, seed: int = 1
) -> float:
    """The p-value of the gap between two systems' mean scores, from [run, sentence, statistic].

    A trial swaps the systems on a random half of the sentences, and counts if its gap is at least
    the observed one. All the runs of a sentence swap together, since they are not independent.
    When there are no more possible swaps than trials, each is tried once.
    """
    runs = np.lcm(len(baseline), len(system))
    first, second = (
        np.tile(side, (runs // len(side), 1, 1)).astype(float) for side in (baseline, system)
    )
    changes = (second - first).transpose(1, 0, 2).reshape(first.shape[1], -1)
    changes = changes[changes.any(axis=1)]
    totals = first.sum(axis=1), second.sum(axis=1)

    def gaps(swaps: Array) -> Array:
        moved = (swaps.astype(float) @ changes).reshape(len(swaps), runs, -1)
        return np.abs(
            _mean_scores(metric, totals[0] + moved) - _mean_scores(metric, totals[1] - moved)
        )

    observed = gaps(np.zeros((1, len(changes))))[0] - _TOLERANCE
    if 2 ** len(changes) <= trials:
        every = np.arange(2 ** len(changes))[:, None] >> np.arange(len(changes)) & 1
        return float(np.mean(gaps(every) >= observed))
    random = np.random.default_rng(seed)
    count = 0
    for part in slices(trials, _TRIALS_AT_ONCE):
        swaps = random.integers(2, size=(part.stop - part.start, len(changes)), dtype=bool)
        count += int(np.sum(gaps(swaps) >= observed))
    return (count + 1) / (trials + 1)


def welch_test(baseline: Sequence[float], system: Sequence[float]) -> float | None:
    """Welch's t-test of the runs' corpus scores: would other tuning runs show the gap too?

    The permutation test takes these runs as fixed (Clark et al. 2011). A single run gives None.
    """
    if min(len(baseline), len(system)) < 2:
        return None
    import mpmath  # slow to import

    gap = np.mean(system) - np.mean(baseline)
    sizes = np.array([len(baseline), len(system)])
    variances = np.array([np.var(side, ddof=1) for side in (baseline, system)]) / sizes
    if variances.sum() < _TOLERANCE**2:
        return float(abs(gap) < _TOLERANCE)
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    limit = freedom / (freedom + gap**2 / variances.sum())
    return float(mpmath.betainc(float(freedom) / 2, 0.5, 0, float(limit), regularized=True))


def is_significant(figures: Mapping[str, Any]) -> bool:
    """Whether a gap stands out from other sentences and from other runs, and owes nothing to a
    system that could not be tuned."""
    if figures["p_runs"] is None or figures.get("loser_is_untuned"):
        return False
    return max(figures["p_adjusted"], figures["p_runs"]) < SIGNIFICANT


def bootstrap_scores(metric: int, systems: Sequence[Array], seed: int = 1) -> list[Array]:
    """Each system's mean score on the same resamplings of the sentences (Koehn 2004)."""
    size = systems[0].shape[1]
    random = np.random.default_rng(seed)
    draws = (
        np.bincount(random.integers(size, size=size), minlength=size) for _ in range(_RESAMPLES)
    )
    counts = np.array(list(draws), float)
    return [_mean_scores(metric, (counts @ runs).transpose(1, 0, 2)) for runs in systems]


def interval(resampled: Array) -> list[float]:
    """The middle 95%."""
    return np.percentile(resampled, [2.5, 97.5]).tolist()


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) correction for making all these comparisons at once."""
    ranks = np.argsort(p_values)
    adjusted = np.empty(len(p_values))
    adjusted[ranks] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(ranks), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def _mean_scores(metric: int, totals: Array) -> Array:
    """Each trial's mean score over the runs, from [trial, run, statistic]."""
    scores = metric_scores(metric, totals.reshape(-1, totals.shape[2]))
    return scores.reshape(totals.shape[:2]).mean(axis=1)
