"""Tune weights for a few features on top of the decoder's own total, and choose by them."""

from collections.abc import Iterable, Sequence

import numpy as np

from mtcore.arrays import Array, offsets_of
from mtcore.bleu import bleu_statistics
from mtcore.errors import require_same_length
from mtcore.mert import Candidates, mert
from mtcore.nbest import Hypothesis
from mtcore.system import Weights
from mtcore.text import Sentence
from mtcore.vocabulary import Vocabulary

TOTAL, LENGTH = "Total0", "Length0"
"""Features that every hypothesis has. The total includes the penalty that Moses does not print."""

_SAMPLES = 25


def tune_weights(
    lists: Sequence[Sequence[Hypothesis]],
    reference: Sequence[Sentence],
    added: Weights,
    seed: int = 1,
) -> Weights:
    """Weights for the `added` features, from those given, and the length, beside 1 for the total.

    One MERT run overfits a small dev set, so this is the median of runs on bootstrap samples. If
    that scores no better than the start, the start is kept.
    """
    require_same_length(("the n-best lists", len(lists)), ("the reference", len(reference)))
    weights: Weights = {TOTAL: (1.0,), LENGTH: (0.0,), **added}
    candidates = _candidates(lists, reference, list(weights))
    start, random = np.concatenate(list(weights.values())), np.random.default_rng(seed)
    size = len(candidates.offsets) - 1
    samples = (candidates.take(random.integers(size, size=size)) for _ in range(_SAMPLES))
    runs = (mert(sample, start, random, restarts=0) for sample in samples)
    median = np.median([run / run[0] if run[0] > 0 else start for run in runs], axis=0)
    best = iter(max(start, median, key=candidates.merit).tolist())
    return {name: tuple(next(best) for _ in values) for name, values in weights.items()}


def rerank(lists: Iterable[Sequence[Hypothesis]], weights: Weights) -> list[Sentence]:
    """The best hypothesis of each list, or an empty sentence for an empty list."""
    vector = np.concatenate(list(weights.values()))
    return [
        hypotheses[int(np.argmax(_values(hypotheses, weights) @ vector))].tokens
        if hypotheses
        else []
        for hypotheses in lists
    ]


def _named_values(hypothesis: Hypothesis) -> dict[str, list[float]]:
    return hypothesis.features | {TOTAL: [hypothesis.total], LENGTH: [len(hypothesis.tokens)]}


def _values(hypotheses: Iterable[Hypothesis], names: Iterable[str]) -> Array:
    rows = map(_named_values, hypotheses)
    return np.array([[value for name in names for value in row[name]] for row in rows])


def _candidates(
    lists: Sequence[Sequence[Hypothesis]], reference: Sequence[Sentence], names: Sequence[str]
) -> Candidates:
    vocabulary, sizes = Vocabulary.of(reference), np.array([len(one) for one in lists])
    hypotheses = [hypothesis for one in lists for hypothesis in one]
    words = vocabulary.encode([hypothesis.tokens for hypothesis in hypotheses])
    sentences = np.repeat(np.arange(len(lists)), sizes)
    statistics = bleu_statistics(words, sentences, [vocabulary.encode(reference)])
    values = _values(hypotheses, names).astype(np.float32)
    return Candidates(values, statistics, offsets_of(sizes[sizes > 0]))
