"""Tune the weights of the list bag's search as a decoder's are: search, pool, optimise, repeat."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from mtcore.errors import log
from mtcore.formats.nbest import Entry, NbestList
from mtcore.formats.weights import Weights
from mtcore.kernels.threads import thread_map
from mtcore.progress import progress
from mtcore.text.tokens import Sentence
from rescoring.nbest.feature_matrix import Table
from rescoring.nbest.list_batches import Batch, model_features
from rescoring.nbest.list_search import ListSearch, list_guides, start_weights
from rescoring.nbest.nbest_settings import Reranking
from rescoring.nbest.weight_tuning import tune_with_merit
from rescoring.search.bag_search import require_sources
from rescoring.wordmodel import WordModel
from third_party.sacrebleu_scoring import Scoring

_ROUNDS = 5


class _Pool:
    """All that the search has built from a batch of lists, with its features."""

    def __init__(self, batch: Batch, guides: dict[str, WordModel], beam: int) -> None:
        require_sources(list(guides.values()), batch.sources is not None)
        self._batch, self._guides = batch, guides
        self._search = ListSearch(batch.lists, batch.sources, guides, beam)
        self._seen: list[set[tuple[str, ...]]] = [set() for _ in batch.lists]
        self.lists: list[NbestList] = [[] for _ in batch.lists]

    def grow(self, weights: Weights) -> list[NbestList]:
        """Search again, and return each list's best sentence."""
        found = self._search.build(weights)
        new = [[s for s in part if tuple(s) not in self._seen[k]] for k, part in enumerate(found)]
        scores = model_features(new, self._batch.sources, self._guides)
        for k, posteriors in enumerate(self._search.features(new)):
            self._seen[k].update(map(tuple, new[k]))
            for tokens, *features in zip(new[k], posteriors, scores[k], strict=True):
                self.lists[k].append(
                    self._entry(k, tokens).with_features(features[0] | features[1])
                )
        return [[self._entry(k, tokens) for tokens in part[:1]] for k, part in enumerate(found)]

    def _entry(self, k: int, tokens: Sentence) -> Entry:
        return self._batch.lists[k][0].unscored(tokens)


def tune_search(
    batches: Iterable[Batch],
    models: Sequence[WordModel],
    scoring: Scoring,
    beam: int,
    settings: Reranking,
    threads: int = 1,
    files: tuple[Path | None, Path] | None = None,
) -> Weights:
    """The weights of the round whose sentences score best. An error names `files`."""
    guides = list_guides(models)
    pools = [_Pool(batch, guides, beam) for batch in batches]
    weights, tried = start_weights(guides), list[tuple[float, Weights]]()
    settings = replace(settings, feature=tuple(weights), samples=0, restarts=0)
    for number in progress(range(1, _ROUNDS + 1), "Tuning the search", _ROUNDS):
        found = thread_map(lambda pool: pool.grow(weights), pools, threads)  # noqa: B023
        best = Table.of(chain.from_iterable(found)).candidates(scoring, settings.metric, files)
        tried.append((best.merit_of(best.offsets[:-1]), weights))
        log.info("Tuning the search, round %d: %s %.2f", number, settings.metric, abs(tried[-1][0]))
        if number < _ROUNDS:
            table = Table.of(entries for pool in pools for entries in pool.lists)
            candidates = table.candidates(scoring, settings.metric)
            weights = tune_with_merit(table, candidates, settings, weights, threads)[1]
    return max(tried, key=lambda pair: pair[0])[1]
