"""Tune a rescorer's final weights: the features come in step by step, and stay if they help."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mtcore.formats.weights import as_written
from mtcore.progress import progress
from rescoring.expansion.settings import Expansion
from rescoring.lists.added_features import AGREEMENT, MOVED, OF_LIST_BAG, POSTERIOR
from rescoring.lists.feature_matrix import Table
from rescoring.lists.references import Files
from rescoring.models.model_table import feature_names, trainer_of
from rescoring.selection.bayes_risk import tune_with_mbr
from rescoring.selection.chooser import Chooser
from rescoring.selection.reranking import noted
from rescoring.selection.settings import Reranking
from rescoring.selection.weight_tuning import decoder_weights, tune_with_merit
from third_party.sacrebleu_scoring import Scoring


class Step(NamedTuple):
    """One row of the ablation."""

    name: str
    features: tuple[str, ...] = ()  # those that come in with it
    with_mbr: bool = False


class Outcome(NamedTuple):
    """The best choice up to a step, and whether that step did better under cross-validation."""

    is_chosen: bool
    chooser: Chooser


def steps_of(
    kinds: Sequence[str], expansion: Expansion | None, with_mbr: bool, with_lop: bool = False
) -> list[Step]:
    """The steps of rescoring with models of these kinds, in the order in which they are tried.

    Re-permutation follows the first model that guides it, and brings the decoder's LM in. The list
    bag follows all the features, so that its row shows what the new sentences add.
    """
    repermutes = bool(expansion and expansion.repermutes)
    steps = [Step("decoder 1-best"), Step("+ retuning")]
    with_moves = [MOVED]
    place = None
    named = list(zip(kinds, feature_names(kinds), strict=True))
    for kind in dict.fromkeys(kinds):
        features = tuple(feature for other, feature in named if other == kind)
        if repermutes and trainer_of(kind).is_decoder_lm:
            with_moves += features
        else:
            steps.append(Step(f"+ {kind}", features))
            place = place or (len(steps) if trainer_of(kind).guides_expansion else None)
    if repermutes:
        steps.insert(place or 2, Step("+ re-permutation", tuple(with_moves)))
    if with_lop:
        steps.append(Step("+ LOP score", (AGREEMENT,)))
    mbr = [Step("+ MBR", with_mbr=True)] if with_mbr else []
    if not (expansion and expansion.uses_list_bag):
        return steps + mbr
    list_bag = Step("+ list bag", OF_LIST_BAG, with_mbr)
    return [*steps, Step("+ posteriors", (POSTERIOR,)), *mbr, list_bag]


def tune_steps(
    dev: Table,
    scoring: Scoring,
    steps: Sequence[Step],
    settings: Reranking,
    threads: int = 1,
    files: Files = None,
) -> Iterator[Outcome]:
    """The outcome of each step, which is tuned on all the features so far."""
    candidates = dev.candidates(scoring, settings.metric, files)
    rules = scoring.rules
    best = -np.inf
    for done, step in enumerate(progress(steps, "Tuning the steps", len(steps)), 1):
        later = [name for coming in steps[done:] for name in coming.features]
        table = dev.without(later)
        statistics = candidates.statistics[dev.rows_without(later)]
        remaining = candidates._replace(statistics=statistics, offsets=table.offsets)
        start = decoder_weights(table)
        if done == 1:
            merit = remaining.merit_of(table.choose(start))
            weights = start
        elif step.with_mbr:
            merit, weights = tune_with_mbr(table, remaining, rules, settings, start, threads)
        else:
            merit, weights = tune_with_merit(table, remaining, settings, start, threads)
        if is_chosen := merit > best:
            best = merit
            chooser = Chooser(as_written(noted(weights, dev, rules)), later)
        yield Outcome(bool(is_chosen), chooser)
