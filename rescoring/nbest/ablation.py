"""What each step of rescoring adds: the features come in one at a time, and are tuned each time."""

from collections.abc import Iterator, Sequence

import numpy as np

from mtcore.formats.weights import Weights
from mtcore.tuning.mert import Candidates
from rescoring.models.model_table import feature_names
from rescoring.nbest.feature_table import Table
from rescoring.nbest.score_and_expand import MOVED
from rescoring.nbest.weight_tuning import decoder_weights, tune_with_merit
from rescoring.settings import Reranking

Step = tuple[str, tuple[str, ...]]
"""A name, and the features that come in with it."""


def steps_of(kinds: Sequence[str], is_expanded: bool) -> list[Step]:
    """Steps for models of these kinds. An n-gram model comes with the new orders that need it."""
    named = zip(kinds, feature_names(kinds), strict=True)
    steps: list[Step] = [(f"+ {kind}", (name,)) for kind, name in named]
    if is_expanded:
        ngrams = [names[0] for label, names in steps if label == "+ ngram"]
        steps = [step for step in steps if step[0] != "+ ngram"]
        place = next((k for k, step in enumerate(steps, 1) if step[0] == "+ bag2seq"), 0)
        steps.insert(place, ("+ re-permutation", (MOVED, *ngrams)))
    return [("decoder 1-best", ()), ("+ retuning", ()), *steps]


def tune_steps(
    dev: Table, judged: Candidates, steps: Sequence[Step], how: Reranking, threads: int = 1
) -> Iterator[tuple[list[str], Weights]]:
    """For each step, the features that are left out, and the weights of the others.

    A step that does no better under cross-validation repeats the one before.
    """
    best = -np.inf
    for done in range(1, len(steps) + 1):
        later = [name for _, names in steps[done:] for name in names]
        table, statistics = dev.without(later), judged.statistics[dev.rows_without(later)]
        own = judged._replace(statistics=statistics, offsets=table.offsets)
        if done == 1:
            kept = later, decoder_weights(table)
        else:
            merit, weights = tune_with_merit(table, own, how, None, threads)
            if merit > best:
                best, kept = merit, (later, weights)
        yield kept
