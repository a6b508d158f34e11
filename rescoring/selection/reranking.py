"""Choose from each n-best list: by tuned weights, by minimum Bayes risk, or as an oracle would."""

from collections.abc import Iterable, Iterator

import numpy as np

from mtcore.errors import log
from mtcore.formats.nbest import NbestList
from mtcore.formats.weights import NotedWeights, Weights
from mtcore.kernels.arrays import Array
from mtcore.kernels.threads import batched
from mtcore.metrics.corpus_scores import METRICS
from mtcore.tuning.mert import Candidates, best_in_groups
from mtcore.tuning.mira import swap_gains
from rescoring.lists.added_features import MBR, is_added
from rescoring.lists.feature_matrix import Table
from rescoring.lists.list_batches import LISTS_AT_ONCE
from rescoring.lists.references import AS_IT_IS, Files, ScoringOptions, note_of
from rescoring.selection.bayes_risk import (
    MOST_RIVALS,
    Rivals,
    features_of,
    final_scores,
    tune_with_mbr,
)
from rescoring.selection.settings import Reranking
from rescoring.selection.weight_tuning import decoder_weights, tune_with_merit
from third_party.sacrebleu_scoring import Scoring, ScoringRules

_ORACLE_PASSES = 10


def tune_weights(
    table: Table,
    scoring: Scoring,
    settings: Reranking,
    start: Weights | None = None,
    threads: int = 1,
    files: Files = None,
) -> Weights:
    """Weights for the table's features."""
    table = table.matched_to(start)
    candidates = table.candidates(scoring, settings.metric, files)
    start = start or decoder_weights(table)
    if settings.mbr:
        _, weights = tune_with_mbr(table, candidates, scoring.rules, settings, start, threads)
    else:
        _, weights = tune_with_merit(table, candidates, settings, start, threads)
    if weights == start:
        log.warning(
            "No feature helps on these sentences, so the weights change no choice. Train the "
            "models on more text, or tune on sentences that the decoder was not tuned on."
        )
    return noted(weights, table, scoring.rules)


def noted(weights: Weights, table: Table, rules: ScoringRules) -> NotedWeights:
    """The weights, with all that choosing by them must repeat of their tuning."""
    systems = {"systems": list(table.systems)} if table.systems else {}
    return NotedWeights(weights, note_of(rules) | systems)


def rerank(
    lists: Iterable[NbestList],
    weights: Weights | None = None,
    risk_scale: float | None = None,
    metric: str = "bleu",
    options: ScoringOptions = AS_IT_IS,
) -> Iterator[NbestList]:
    """Each list, best first. With no weights, that is the order that it came in.

    With a `risk_scale`, the best is the one with the most expected gain by `metric` against the
    others, whose probabilities are the softmax of their scores times that scale. Weights that were
    tuned with MBR need none.
    """
    rules = None
    changed = 0
    total = 0
    if set(MBR.values()) & set(weights or ()):
        risk_scale = None
    features = features_of(weights or {})
    unmet = {name for name in features if not is_added(name)}
    for batch in batched(lists, LISTS_AT_ONCE):
        own = Table.of(batch, sparse=features)
        unmet -= own.columns.keys()
        table = own.with_zeros(features)
        rules = rules or options.rules_for(weights, table.texts)
        scores = final_scores(table, weights or decoder_weights(table), rules)
        for entries, start in zip(batch, table.offsets, strict=False):
            ranks = np.argsort(-scores[start : start + len(entries)], kind="stable")
            if risk_scale is not None and entries:
                top = ranks[:MOST_RIVALS]
                rivals = Rivals.of(table, start + top, metric, rules)
                gains = rivals.expected_gains(risk_scale * scores)
                ranks[:MOST_RIVALS] = top[np.argsort(-gains, kind="stable")]
            ranked = [entries[k] for k in ranks] if weights or risk_scale is not None else entries
            changed += first_text(ranked) != first_text(entries)
            total += 1
            yield ranked
    if total:  # a feature may be missing from a batch, but from all of them only if it is sparse
        own.scores({name: (0.0,) * features[name] for name in unmet})
    log.info("The best hypothesis is new for %d of %d sentences", changed, total)


def first_text(entries: NbestList) -> str:
    return entries[0].text if entries else ""


def oracle(candidates: Candidates) -> Array:
    """Hypotheses with a high corpus score, found by letting each sentence improve on the rest."""
    choices = [candidates.offsets[:-1].copy()]
    for turn in range(_ORACLE_PASSES):  # half at a time, or all would make up for the same fault
        better = best_in_groups(swap_gains(candidates, choices[-1]), candidates.offsets)
        choices.append(np.where(np.arange(len(better)) % 2 == turn % 2, better, choices[-1]))
    best = max(choices, key=candidates.merit_of)
    figures = (abs(candidates.merit_of(rows)) for rows in (best, choices[0]))
    log.info("Oracle %s: %.2f, against the decoder's %.2f", METRICS[candidates.metric], *figures)
    return best
