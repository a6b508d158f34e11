"""Corpus scores from summed sentence statistics, in sacrebleu's layouts, for kernels."""

import numpy as np

from mtcore.kernels.arrays import Array
from mtcore.kernels.jit import inline_kernel, kernel
from mtcore.metrics.bleu import bleu

METRICS = ("bleu", "ter", "chrf")
BLEU, TER, CHRF = range(len(METRICS))

_PADDING_PENALTY = 8.0
"""Outweighs what chrF gains from length once the output is a few percent too long."""


@inline_kernel
def metric_score(metric: int, totals: Array) -> float:
    if metric == TER:  # from the number of edits and the reference length
        return 100 * totals[0] / totals[1] if totals[1] > 0 else 100.0 * (totals[0] > 0)
    return bleu(totals) if metric == BLEU else _chrf(totals)


@inline_kernel
def merit(metric: int, totals: Array) -> float:
    """What tuning raises: the score, with its sign set so that more is better.

    chrF favours recall, and so rewards padding. It is cut for output longer than the references.
    """
    score = metric_score(metric, totals)
    if metric == CHRF:
        excess = max(totals[0] / max(totals[1], 1.0) - 1, 0.0)
        return score / (1 + _PADDING_PENALTY * excess**2)
    return -score if metric == TER else score


@kernel
def metric_scores(metric: int, totals: Array) -> Array:
    """The score of each row."""
    scores = np.empty(len(totals))
    for row in range(len(totals)):
        scores[row] = metric_score(metric, totals[row])
    return scores


@inline_kernel
def _chrf(totals: Array) -> float:
    """chrF2, from the hypothesis, reference and matched character n-gram counts of each order."""
    precision = recall = orders = 0.0
    for n in range(0, len(totals), 3):
        if totals[n] > 0 and totals[n + 1] > 0:
            precision += totals[n + 2] / totals[n]
            recall += totals[n + 2] / totals[n + 1]
            orders += 1
    return 500 * precision * recall / (4 * precision + recall) / orders if precision > 0 else 0.0
