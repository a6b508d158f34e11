"""What each step of rescoring adds: the features come in one at a time, and are tuned each time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mtcore.formats.weights import Weights
from mtcore.progress import progress
from mtcore.tuning.mert import Candidates
from rescoring.models.model_table import feature_names, trainer_of
from rescoring.nbest.feature_matrix import Table
from rescoring.nbest.nbest_settings import Reranking
from rescoring.nbest.score_and_expand import MOVED
from rescoring.nbest.weight_tuning import decoder_weights, tune_with_merit


class Step(NamedTuple):
    name: str
    features: tuple[str, ...] = ()  # those that come in with it


def steps_of(kinds: Sequence[str], is_expanded: bool) -> list[Step]:
    """Re-permutation follows the first model that guides it, and brings the decoder's LM in."""
    steps, with_moves, place = [Step("decoder 1-best"), Step("+ retuning")], [MOVED], None
    for kind, feature in zip(kinds, feature_names(kinds), strict=True):
        if is_expanded and trainer_of(kind).is_decoder_lm:
            with_moves.append(feature)
        else:
            steps.append(Step(f"+ {kind}", (feature,)))
            place = place or (len(steps) if trainer_of(kind).guides_expansion else None)
    if is_expanded:
        steps.insert(place or 2, Step("+ re-permutation", tuple(with_moves)))
    return steps


def tune_steps(
    dev: Table, candidates: Candidates, steps: Sequence[Step], settings: Reranking, threads: int = 1
) -> Iterator[tuple[list[str], Weights]]:
    """For each step, the features that are left out, and the weights of the others.

    A step that does no better under cross-validation repeats the one before.
    """
    best = -np.inf
    for done in progress(range(1, len(steps) + 1), "Tuning the steps", len(steps)):
        later = [name for _, names in steps[done:] for name in names]
        table, statistics = dev.without(later), candidates.statistics[dev.rows_without(later)]
        remaining = candidates._replace(statistics=statistics, offsets=table.offsets)
        start = decoder_weights(table)
        if done == 1:
            kept = later, start
        else:
            merit, weights = tune_with_merit(table, remaining, settings, start, threads)
            if merit > best:
                best, kept = merit, (later, weights)
        yield kept
