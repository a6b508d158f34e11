"""Minimum Bayes risk (Kumar and Byrne 2004): a hypothesis' expected gain against its rivals.

The evidence is the rivals' probabilities, a softmax of their features. With equal probabilities
weak systems outvote a strong one, so its weights are tuned. The expected gain is then one more
feature of the reranker. In a weights file, `Evidence.LM0` is the evidence's weight for `LM0`.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mtcore.formats.weights import Weights
from mtcore.kernels.arrays import Array
from mtcore.kernels.threads import thread_map
from mtcore.metrics.pairwise import pairwise_bleu, pairwise_chrf
from mtcore.text.tokens import plain_form
from mtcore.tuning.mert import Candidates
from mtcore.tuning.mira import swap_gains
from rescoring.lists.added_features import MBR
from rescoring.lists.feature_matrix import Table
from rescoring.lists.references import without_pieces
from rescoring.selection.settings import Reranking
from rescoring.selection.weight_tuning import decoder_weights, tune_with_merit
from third_party.sacrebleu_scoring import ScoringRules

MOST_RIVALS = 200
_EVIDENCE = "Evidence."
_RIDGE = 0.3


class Rivals(NamedTuple):
    """The hypotheses of one list that are compared with each other."""

    rows: Array
    gains: Array  # [hypothesis, reference]
    sizes: Array  # in characters, plus 1

    @classmethod
    def of(cls, table: Table, rows: Array, metric: str, rules: ScoringRules) -> "Rivals":
        """The rivals in these rows. Their gain is sentence chrF for that metric, or else BLEU."""
        texts = [plain_form(without_pieces(table.texts[row])) for row in rows]
        if metric == "chrf":
            gains = pairwise_chrf(list(map(rules.letters, texts)))
        else:
            gains = pairwise_bleu([rules.tokens("bleu", text) for text in texts])
        return cls(rows, gains, np.array([len(text) + 1 for text in texts]))

    def expected_gains(self, evidence: Array) -> Array:
        """Each rival's expected gain, from `evidence`: a score for each row of the table."""
        return self.gains @ _softmax(evidence[self.rows])


def final_scores(table: Table, weights: Weights, rules: ScoringRules) -> Array:
    """Each hypothesis' weighted sum, with its expected gain if the weights have that feature."""
    table = table.matched_to(weights)
    evidence = {n.removeprefix(_EVIDENCE): v for n, v in weights.items() if n.startswith(_EVIDENCE)}
    for metric in (metric for metric, name in MBR.items() if name in weights):
        table = _with_feature(table, MBR[metric], _rivals(table, metric, rules), evidence)
    return table.scores({n: v for n, v in weights.items() if not n.startswith(_EVIDENCE)})


def features_of(weights: Weights) -> dict[str, int]:
    """The features that the weights, or their evidence, count, with their numbers of values."""
    return {name.removeprefix(_EVIDENCE): len(values) for name, values in weights.items()}


def tune_with_mbr(
    table: Table,
    candidates: Candidates,
    rules: ScoringRules,
    settings: Reranking,
    start: Weights,
    threads: int,
) -> tuple[float, Weights]:
    """As `tune_with_merit`, with the expected gain as a feature, and the evidence's weights."""
    rivals = _rivals(table, settings.metric, rules, threads)
    name = MBR.get(settings.metric, MBR["bleu"])
    evidence = _fit_evidence(table, rivals, swap_gains(candidates, table.choose(start)))
    settings = replace(settings, feature=settings.feature and (*settings.feature, name))
    wider = _with_feature(table, name, rivals, evidence)
    merit, weights = tune_with_merit(wider, candidates, settings, start, threads)
    if name not in weights:
        return merit, weights
    return merit, weights | {_EVIDENCE + feature: values for feature, values in evidence.items()}


def _rivals(table: Table, metric: str, rules: ScoringRules, threads: int = 1) -> list[Rivals]:
    """The rivals of each list, which are the decoder's best."""
    scores = table.scores(decoder_weights(table))
    spans = pairwise(table.offsets)
    best = (start + np.argsort(-scores[start:end], kind="stable") for start, end in spans)
    return list(
        thread_map(lambda rows: Rivals.of(table, rows[:MOST_RIVALS], metric, rules), best, threads)
    )


def _with_feature(table: Table, name: str, lists: Sequence[Rivals], evidence: Weights) -> Table:
    """The table with the expected gain, and the log of the length over the expected length."""
    scores = table.scores(evidence)
    column = np.zeros((len(table.texts), 2))
    for rivals in lists:
        column[rivals.rows, 0] = rivals.expected_gains(scores)
        column[rivals.rows, 1] = np.log(
            rivals.sizes / (rivals.sizes @ _softmax(scores[rivals.rows]))
        )
    return replace(table, columns=table.columns | {name: column})


def _fit_evidence(table: Table, lists: Sequence[Rivals], true_gains: Array) -> Weights:
    """The weights whose expected gains best predict the gains in corpus score, by least squares.

    That is far steadier on a small dev set than tuning for the best choices.
    """
    import nlopt  # slow to import

    regression = _Regression(np.column_stack(list(table.columns.values())), lists, true_gains)
    optimiser = nlopt.opt(nlopt.LD_LBFGS, len(regression.best))
    optimiser.set_min_objective(regression.loss)
    optimiser.set_ftol_rel(1e-6)
    optimiser.set_maxeval(100)
    with suppress(nlopt.RoundoffLimited, nlopt.runtime_error):  # the line search ran out of digits
        optimiser.optimize(regression.start())
    ends = np.cumsum([column.shape[1] for column in table.columns.values()])
    parts = np.split(regression.best, ends[:-1])
    return {name: tuple(part.tolist()) for name, part in zip(table.columns, parts, strict=True)}


class _Regression:
    """The fit of expected gains to true ones within each list. A long sentence counts for more."""

    def __init__(self, values: Array, lists: Sequence[Rivals], true_gains: Array) -> None:
        self._features = [_centred(values[rivals.rows]) for rivals in lists]
        self._scales = np.concatenate(self._features).std(axis=0) + 1e-6
        self._gains = [_centred(rivals.gains) * float(rivals.sizes.mean()) for rivals in lists]
        self._targets = np.concatenate([_centred(true_gains[rivals.rows]) for rivals in lists])
        self._ends = np.cumsum([len(rivals.rows) for rivals in lists])[:-1]
        self._variance = max(float(self._targets @ self._targets) / len(lists), 1e-12)
        self.best = np.zeros(len(self._scales))
        self._least = np.inf

    def start(self) -> Array:
        """A point that trusts good hypotheses. From equal weights, a bad majority would prevail."""
        features = np.concatenate(self._features) / self._scales
        point = np.linalg.lstsq(features, self._targets, rcond=1e-2)[0]
        return point / ((features @ point).std() + 1e-12)

    def loss(self, point: Array, gradient: Array) -> float:
        """The squared error at a point: the weights of the features, scaled to a spread of 1."""
        weights = point / self._scales
        shares = [_softmax(part @ weights).astype(np.float32) for part in self._features]
        predicted = np.concatenate(list(map(np.matmul, self._gains, shares)), dtype=float)
        slope = max(float(predicted @ self._targets), 0.0) / (predicted @ predicted + 1e-12)
        errors = slope * predicted - self._targets
        by_prediction = np.split(
            (2 * slope / self._variance * errors).astype(np.float32), self._ends
        )
        by_shares = map(np.matmul, by_prediction, self._gains)
        gradient[:] = 2 * _RIDGE * point
        for features, p, by_share in zip(self._features, shares, by_shares, strict=True):
            gradient += (p * (by_share - p @ by_share)) @ features / self._scales
        total = float(errors @ errors / self._variance + _RIDGE * point @ point)
        if total < self._least:
            self.best = weights
            self._least = total
        return total


def _softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()


def _centred(rows: Array) -> Array:
    return rows - rows.mean(axis=0)
