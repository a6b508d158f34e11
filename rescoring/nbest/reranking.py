"""Choose from each n-best list: by weights, by minimum Bayes risk, or as an oracle would."""

from collections.abc import Iterable, Iterator

import numpy as np

from mtcore.errors import log
from mtcore.formats.nbest import NbestList
from mtcore.formats.weights import Weights
from mtcore.kernels.arrays import Array
from mtcore.kernels.threads import batched
from mtcore.metrics.bleu import ORDER, bleu_statistics
from mtcore.metrics.corpus_scores import METRICS
from mtcore.text.tokens import split_tokens
from mtcore.text.vocabulary import encode
from mtcore.tuning.mert import Candidates, best_in_groups
from mtcore.tuning.mira import swap_gains
from rescoring.nbest.feature_matrix import Table
from rescoring.nbest.score_and_expand import LISTS_AT_ONCE
from rescoring.nbest.weight_tuning import decoder_weights

_MOST_RIVALS = 200
_ORACLE_PASSES = 10


def rerank(
    lists: Iterable[NbestList], weights: Weights | None = None, risk_scale: float | None = None
) -> Iterator[NbestList]:
    """Each list, best first. With no weights, that is the order that it came in.

    With a `risk_scale`, the best is the one with the most expected BLEU against the others, whose
    probabilities are the softmax of their scores times that scale (Kumar and Byrne 2004).
    """
    changed = total = 0
    for batch in batched(lists, LISTS_AT_ONCE):
        table = Table.of(batch, sparse=weights or ())
        scores = table.scores(weights or decoder_weights(table))
        for entries, start in zip(batch, table.offsets, strict=False):
            list_scores = scores[start : start + len(entries)]
            ranks = np.argsort(-list_scores, kind="stable")
            if risk_scale is not None and entries:
                top = ranks[:_MOST_RIVALS]
                rivals = [table.texts[start + k] for k in top]
                gains = _expected_bleu(rivals, risk_scale * list_scores[top])
                ranks[:_MOST_RIVALS] = top[np.argsort(-gains, kind="stable")]
            ranked = [entries[k] for k in ranks] if weights or risk_scale is not None else entries
            changed += first_text(ranked) != first_text(entries)
            total += 1
            yield ranked
    log.info("The best hypothesis is new for %d of %d sentences", changed, total)


def first_text(entries: NbestList) -> str:
    return " ".join(entries[0].tokens) if entries else ""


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


def _expected_bleu(texts: list[str], scores: Array) -> Array:
    """Sentence BLEU, with 1 added to the counts of the higher orders (Lin and Och 2004)."""
    words, size = encode(list(map(split_tokens, texts)))[0], len(texts)
    rivals, hypotheses = np.divmod(np.arange(size * size), size)
    statistics = bleu_statistics(words.take(hypotheses), rivals, [words]).astype(float)
    matches, counts = (part + (np.arange(ORDER) > 0) for part in np.hsplit(statistics[:, 2:], 2))
    precision = (matches / np.maximum(counts, 1)).prod(axis=1) ** (1 / ORDER)
    brevity = np.exp(np.minimum(0, 1 - statistics[:, 1] / np.maximum(statistics[:, 0], 1)))
    return np.exp(scores - scores.max()) @ (precision * brevity).reshape(size, size)
