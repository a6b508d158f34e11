"""Tune the weights of the list bag's search as a decoder's are: search, pool, optimise, repeat.

A pool says little about far weights, which can build quite other sentences. So the optimiser is
minimum risk, which is smooth and stays near the best of a few starts.
"""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from mtcore.align.aligner_protocol import spread_sample
from mtcore.errors import log
from mtcore.formats.nbest import Hypothesis, NbestList
from mtcore.formats.weights import Weights
from mtcore.kernels.threads import slices, thread_map
from mtcore.progress import progress
from mtcore.tuning.mert import best_in_groups
from mtcore.tuning.minimum_risk import minimum_risk
from rescoring.expansion.list_guides import Guides
from rescoring.expansion.list_search import ListSearch
from rescoring.lists.added_features import LENGTH
from rescoring.lists.feature_matrix import Table
from rescoring.lists.list_batches import LISTS_AT_ONCE, Batch, model_features
from rescoring.lists.references import Files, references_for
from rescoring.search.bag_search import require_sources
from rescoring.selection.settings import Reranking
from third_party.sacrebleu_scoring import Scoring

_ROUNDS = 3
_BATCHES_FOR_STARTS = 2
_CLEAR_GAIN = 1.0
"""On so few lists, a smaller gain of the metric may be chance."""
_STIFFNESS = 0.15
_FOCUS = 1.5
"""The scale of a start's weights, at which their softmax is on the few best sentences."""
_CHANGES = sorted(np.linspace(-8, 8, 161), key=abs)
"""Of the word bonus. Among equals, the smallest wins."""
_MOST_LISTS = 500  # enough for a dozen weights, which the reranker then improves on


class _Trial(NamedTuple):
    merit: float
    weights: Weights


class _Pool:
    """All that the search has built from a batch of lists, with its features."""

    def __init__(self, batch: Batch, guides: Guides, beam: int) -> None:
        require_sources(list(guides.models.values()), batch.sources is not None)
        self._batch = batch
        self._guides = guides
        self._search = ListSearch(batch, guides, beam)
        self._built: list[dict[tuple[str, ...], Hypothesis]] = [{} for _ in batch.lists]

    @property
    def lists(self) -> list[NbestList]:
        return [list(entries.values()) for entries in self._built]

    def grow(self, weights: Weights) -> list[NbestList]:
        """Search again, and return what this search found: the decoder's best, if nothing else."""
        searched = zip(self._search.build(weights), self._batch.lists, strict=True)
        found = [part or [entry.tokens for entry in entries[:1]] for part, entries in searched]
        built = self._built
        new = [[s for s in part if tuple(s) not in built[k]] for k, part in enumerate(found)]
        scores = model_features(new, self._batch.sources, self._guides.models)
        for k, posteriors in enumerate(self._search.features(new)):
            for tokens, *features in zip(new[k], posteriors, scores[k], strict=True):
                entry = self._batch.lists[k][0].sibling(tokens, {}, 0)
                built[k][tuple(tokens)] = entry.with_features(features[0] | features[1])
        return [[built[k][tuple(tokens)] for tokens in part] for k, part in enumerate(found)]


def _sample(
    batches: Iterable[Batch], scoring: Scoring, files: Files
) -> tuple[list[Batch], Scoring]:
    """Lists at even steps through the dev set, and their references. Each batch spans it all."""
    whole = Batch.join([Batch([], None), *batches])
    scoring = references_for(len(whole.lists), scoring, files)
    spread = spread_sample(len(whole.lists), _MOST_LISTS).tolist()
    count = math.ceil(len(spread) / LISTS_AT_ONCE)
    rows = [row for first in range(count) for row in spread[first::count]]
    return [whole.take(rows[part]) for part in slices(len(rows), LISTS_AT_ONCE)], scoring.take(rows)


def tune_search(
    batches: Iterable[Batch],
    guides: Guides,
    scoring: Scoring,
    beam: int,
    settings: Reranking,
    threads: int = 1,
    files: Files = None,
) -> Weights:
    """The first optimised weights whose sentences beat those of the start, or else that start."""
    sample, scoring = _sample(batches, scoring, files)
    guides = guides.for_lists([entries for batch in sample for entries in batch.lists])
    pools = [_Pool(batch, guides, beam) for batch in sample]

    def attempt(weights: Weights, some: Sequence[_Pool] = pools) -> _Trial:
        found = thread_map(partial(_Pool.grow, weights=weights), some, threads)
        table = Table.of(chain.from_iterable(found))
        trial = _with_best_length(table, weights, scoring.take(range(table.size)), settings)
        log.info(
            "Tuning the search on %d lists: %s %.2f", table.size, settings.metric, abs(trial.merit)
        )
        return trial

    starts = guides.starts()
    trials = (attempt(start, pools[:_BATCHES_FOR_STARTS]) for start in starts)
    start = _surest(*progress(trials, "Tuning the search", len(starts)))
    if len(pools) > _BATCHES_FOR_STARTS:
        start = attempt(start.weights)
    for _ in range(_ROUNDS):
        table = Table.of(entries for pool in pools for entries in pool.lists)
        trial = attempt(_least_risky(table, start.weights, scoring, settings))
        if trial.merit >= start.merit:
            return guides.noted(trial.weights)
    return guides.noted(start.weights)


def _surest(trusting: _Trial, even: _Trial, splicing: _Trial) -> _Trial:
    """The best start, but the splicing one only if it clearly wins.

    Another that ties with it ends better, since the reranker then gets more new sentences.
    """
    freer = max(trusting, even, key=lambda trial: trial.merit)
    return splicing if splicing.merit > freer.merit + _CLEAR_GAIN else freer


def _with_best_length(
    table: Table, weights: Weights, scoring: Scoring, settings: Reranking
) -> _Trial:
    """The search keeps the best of each length, so another word bonus needs no other search.

    The other weights stay: with their sign turned, the same choice would make a useless search.
    """
    candidates = table.candidates(scoring, settings.metric)
    scores, lengths = table.scores(weights), table.columns[LENGTH][:, 0]
    choices = (best_in_groups(scores + change * lengths, table.offsets) for change in _CHANGES)
    merits = list(map(candidates.merit_of, choices))
    bonus = weights[LENGTH][0] + _CHANGES[np.argmax(merits)]
    return _Trial(max(merits), {**weights, LENGTH: (float(bonus),)})


def _least_risky(table: Table, start: Weights, scoring: Scoring, settings: Reranking) -> Weights:
    if not start.keys() <= table.columns.keys():  # no list had a word to build with
        return start
    values = np.column_stack([table.columns[name] for name in start])
    candidates = table.candidates(scoring, settings.metric)._replace(values=values)
    point = minimum_risk(candidates, _FOCUS * np.concatenate(list(start.values())), _STIFFNESS)
    found = iter((point / _FOCUS).tolist())
    return {name: tuple(islice(found, len(weights))) for name, weights in start.items()}
