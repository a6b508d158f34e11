"""Corpus scores from summed sentence statistics, in sacrebleu's layouts, for kernels."""

import numpy as np

from mtcore.kernels.arrays import Array
from mtcore.kernels.jit import inline_kernel, kernel
from mtcore.metrics.bleu import WIDTH, bleu

METRICS = ("bleu", "ter", "chrf")
BLEU, TER, CHRF = range(len(METRICS))
CHRF_AND_BLEU = len(METRICS)
"""For tuning: their sum, from chrF's statistics and then BLEU's. Padding, which chrF's weight on
recall would reward, is penalised."""

_LONGEST_RATIO = 1.05
_PADDING_PENALTY = 2.0


@inline_kernel
def metric_score(metric: int, totals: Array) -> float:
    if metric == TER:  # from the number of edits and the reference length
        return 100 * totals[0] / totals[1] if totals[1] > 0 else 100.0 * (totals[0] > 0)
    if metric == CHRF_AND_BLEU:
        excess = max(totals[0] / max(totals[1], 1.0) - _LONGEST_RATIO, 0.0)
        return _chrf(totals[:-WIDTH]) / (1 + _PADDING_PENALTY * excess) + bleu(totals[-WIDTH:])
    return bleu(totals) if metric == BLEU else _chrf(totals)


@inline_kernel
def merit(metric: int, totals: Array) -> float:
    """The score with its sign set so that more is better."""
    return -metric_score(metric, totals) if metric == TER else metric_score(metric, totals)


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
