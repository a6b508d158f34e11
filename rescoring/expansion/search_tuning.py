"""Tune the weights of the list bag's search as a decoder's are: search, pool, optimise, repeat."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from mtcore.align.aligner_protocol import spread_sample
from mtcore.errors import log
from mtcore.formats.nbest import Hypothesis, NbestList
from mtcore.formats.weights import Weights
from mtcore.kernels.threads import slices, thread_map
from mtcore.progress import progress
from rescoring.expansion.list_guides import Guides
from rescoring.expansion.list_search import ListSearch
from rescoring.lists.added_features import LENGTH
from rescoring.lists.feature_matrix import Table
from rescoring.lists.list_batches import LISTS_AT_ONCE, Batch, model_features
from rescoring.lists.references import Files, references_for
from rescoring.search.bag_search import require_sources
from rescoring.selection.settings import Reranking
from rescoring.selection.weight_tuning import tune_with_merit
from third_party.sacrebleu_scoring import Scoring

_ROUNDS = 6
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
        self._search = ListSearch(batch.lists, batch.sources, guides, beam)
        self._built: list[dict[tuple[str, ...], Hypothesis]] = [{} for _ in batch.lists]

    @property
    def lists(self) -> list[NbestList]:
        return [list(entries.values()) for entries in self._built]

    def grow(self, weights: Weights) -> list[NbestList]:
        """Search again, and return what this search found."""
        found = self._search.build(weights)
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
    """Lists at even steps through the dev set, and their references."""
    given = list(batches)
    lists = [entries for batch in given for entries in batch.lists]
    sources = [source for batch in given for source in batch.sources or []]
    scoring = references_for(len(lists), scoring, files)
    whole = Batch(lists, sources or None)
    rows = spread_sample(len(lists), _MOST_LISTS).tolist()
    parts = (rows[part] for part in slices(len(rows), LISTS_AT_ONCE))
    sample = [Batch([lists[row] for row in part], whole.sources_of(part)) for part in parts]
    return sample, scoring.take(rows)


def tune_search(
    batches: Iterable[Batch],
    guides: Guides,
    scoring: Scoring,
    beam: int,
    settings: Reranking,
    threads: int = 1,
    files: Files = None,
) -> Weights:
    """The weights of the round whose sentences score best."""
    sample, scoring = _sample(batches, scoring, files)
    pools = [_Pool(batch, guides, beam) for batch in sample]
    starts = guides.starts()
    step = 1.0
    tried: list[_Trial] = []

    def optimise(lists: Iterable[list[NbestList]], start: Weights, names: Iterable[str]) -> _Trial:
        # MIRA seldom leaves a good start here, and MERT finds the right length exactly.
        mert = replace(settings, optimiser="mert", feature=tuple(names), samples=0, restarts=0)
        table = Table.of(chain.from_iterable(lists))
        candidates = table.candidates(scoring, settings.metric)
        return _Trial(*tune_with_merit(table, candidates, mert, start, threads))

    for number in progress(range(1, _ROUNDS + 1), "Tuning the search", _ROUNDS):
        if number <= len(starts):
            weights = starts[number - 1]
        else:
            best = _best(tried)
            proposed = optimise((pool.lists for pool in pools), best, best).weights
            weights = _between(best, proposed, step)
        # The search keeps the best of each length, so another word bonus needs no other search.
        found = thread_map(partial(_Pool.grow, weights=weights), pools, threads)
        tried.append(optimise(found, weights, [LENGTH]))
        log.info("Tuning the search, round %d: %s %.2f", number, settings.metric, abs(tried[-1][0]))
        if number > len(starts) and _best(tried) is not tried[-1].weights:
            step /= 3
    return _best(tried)


def _between(start: Weights, end: Weights, share: float) -> Weights:
    """The weights at a share of the way from `start` to `end`.

    The pool says little about far weights, which can build quite other sentences.
    """
    pairs = {name: zip(values, end[name], strict=True) for name, values in start.items()}
    return {name: tuple(a + share * (b - a) for a, b in pairs[name]) for name in start}


def _best(tried: list[_Trial]) -> Weights:
    return max(tried, key=lambda trial: trial.merit).weights
