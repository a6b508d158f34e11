"""The first half of rescoring: add new hypotheses and the models' scores to a stream of lists."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from operator import mul
from statistics import fmean

import numpy as np

from mtcore.errors import LopsideError
from mtcore.formats.nbest import Features, NbestList
from mtcore.formats.weights import Weights, as_written
from mtcore.kernels.threads import thread_map
from mtcore.text.tokens import Sentence
from rescoring.expansion.list_guides import Guides, drafts_of
from rescoring.expansion.list_search import ListSearch
from rescoring.expansion.order_agreement import agreement_features
from rescoring.expansion.repermutation import with_new_orders
from rescoring.expansion.search_tuning import tune_search
from rescoring.expansion.settings import Expansion
from rescoring.lists.added_features import BUILT, LENGTH, is_added
from rescoring.lists.list_batches import Batch, model_features
from rescoring.lists.raw_lists import unprepared
from rescoring.lists.references import Files
from rescoring.models.model_table import MODEL_FEATURE, feature_names
from rescoring.search.bag_search import require_sources
from rescoring.selection.settings import Reranking
from rescoring.wordmodel import WordModel, kinds_of
from third_party.sacrebleu_scoring import Scoring


@dataclass(frozen=True)
class Expander:
    """Word models, and how they search. With no `expansion`, they only score."""

    models: Sequence[WordModel]
    expansion: Expansion | None = None
    search_weights: Weights | None = None
    """For the search over the list bag. With none, it has those that its tuning starts from."""

    @classmethod
    def of(
        cls,
        models: Sequence[WordModel],
        expansion: Expansion | None,
        weights: Weights | None = None,
    ) -> "Expander":
        """The expander for a user's settings, in which the number of drafts may be open."""
        if weights and not (expansion and expansion.uses_list_bag):
            raise LopsideError("The weights are for the list bag. Give --bag list or both.")
        if expansion is None:
            return cls(models)
        can_draft = [model.traits.can_draft for model in models]
        if expansion.drafts and not any(can_draft):
            problem = "Drafts need Lopside's own seq2seq model, of whole words"
            raise LopsideError(f"{problem}. Add one, or leave out --drafts.")
        if weights and expansion.drafts is None:
            expansion = replace(expansion, drafts=drafts_of(weights))
        return cls(models, expansion.for_models(can_draft), weights)

    def tuned(
        self,
        dev: Iterable[Batch],
        scoring: Scoring,
        settings: Reranking,
        threads: int = 1,
        files: Files = None,
    ) -> "Expander":
        """The expander with tuned weights for its search over the list bag, if it has one."""
        if not (self.expansion and self.expansion.uses_list_bag):
            return self
        beam = self.expansion.beam
        weights = tune_search(dev, self._guides, scoring, beam, settings, threads, files)
        return replace(self, search_weights=as_written(weights))

    def run(self, batches: Iterable[Batch], threads: int = 1) -> Iterator[NbestList]:
        """Each list with its new hypotheses, and with a feature for each model."""
        return chain.from_iterable(self.run_batches(batches, threads))

    def run_batches(self, batches: Iterable[Batch], threads: int) -> Iterator[list[NbestList]]:
        guides = self._guides
        weights = guides.completed(self.search_weights or guides.start_weights())
        tasks = self._with_names(batches)
        return thread_map(lambda task: self._expand(*task, weights), tasks, threads)

    @property
    def _guides(self) -> Guides:
        drafts = (self.expansion and self.expansion.drafts) or 0
        guides = Guides.among(self.models, drafts)
        return guides.for_weights(self.search_weights) if self.search_weights else guides

    def _with_names(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, list[str]]]:
        """Each batch, and names for the models' features that the first hypothesis lacks."""
        kinds = kinds_of(self.models)
        settled: list[str] = []
        for batch in batches:
            first = next(chain.from_iterable(batch.lists), None)
            if first and not settled:
                if self.expansion:
                    _refuse_scored(first.features)
                settled = feature_names(kinds, first.features)
            yield batch, settled or feature_names(kinds)

    def _expand(self, batch: Batch, names: list[str], weights: Weights) -> list[NbestList]:
        require_sources(self.models, batch.sources is not None)
        models = dict(zip(names, self.models, strict=True))
        batch = batch.faithful()
        lists = batch.lists
        if self.expansion and self.expansion.repermutes:
            lists = with_new_orders(batch, self.models, self.expansion)
        if self.expansion and self.expansion.uses_list_bag:
            lists = self._with_list_bag(batch, lists, models, weights, self.expansion.beam)
        else:
            lists = _with_features(lists, model_features(_sentences(lists), batch.sources, models))
        if batch.sources and batch.matrices:
            agreements = agreement_features(
                _sentences(lists), batch.sources, batch.matrices, self.models
            )
            lists = _with_features(lists, agreements)
        return list(map(unprepared, lists))

    def _with_list_bag(
        self,
        batch: Batch,
        lists: list[NbestList],
        models: Mapping[str, WordModel],
        weights: Weights,
        beam: int,
    ) -> list[NbestList]:
        """The lists with sentences from the bags of the batch's own, and with all features."""
        search = ListSearch(batch, self._guides, beam)
        grown = list(map(_with_built, lists, search.build(weights)))
        sentences = _sentences(grown)
        added = search.features(sentences)
        scores = model_features(sentences, batch.sources, models)
        for row, old in enumerate(lists):
            for k, (features, tokens) in enumerate(zip(added[row], sentences[row], strict=True)):
                features |= scores[row][k]
                features[BUILT] = [k >= len(old), _search_score(features, len(tokens), weights)]
        return _with_features(grown, added)


def _refuse_scored(features: Features) -> None:
    if stale := [name for name in features if MODEL_FEATURE.fullmatch(name) or name == BUILT]:
        raise LopsideError(
            f"The lists already have {stale[0]}, which would be wrong for a new order. "
            "Expand the decoder's own lists, and score them afterwards."
        )


def _sentences(lists: Sequence[NbestList]) -> list[list[Sentence]]:
    return [[entry.tokens for entry in entries] for entries in lists]


def _with_features(lists: Sequence[NbestList], features: list[list[Features]]) -> list[NbestList]:
    return [
        [entry.with_features(added) for entry, added in zip(*pair, strict=True)]
        for pair in zip(lists, features, strict=True)
    ]


def _with_built(entries: NbestList, sentences: list[Sentence]) -> NbestList:
    """The list with these sentences. The decoder never scored them, so they get its means."""
    if not sentences:
        return entries
    features = _mean_features(entries)
    total = fmean(entry.total for entry in entries)
    seen = {tuple(entry.tokens) for entry in entries}
    siblings = (entries[0].sibling(tokens, features, total) for tokens in sentences)
    built = {tuple(new.tokens): new for new in siblings}
    return entries + [entry for tokens, entry in built.items() if tokens not in seen]


def _mean_features(entries: NbestList) -> Features:
    """The mean of each feature that the first hypothesis has, or 0 if Lopside added it."""
    rows = [entry.features for entry in entries]
    means: Features = {}
    for name, first in rows[0].items():
        values = [row[name] for row in rows if len(row.get(name, ())) == len(first)]
        sums = np.zeros(len(first)) if is_added(name) else np.sum(values, axis=0)
        means[name] = (sums / len(rows)).tolist()
    return means


def _search_score(features: Features, length: int, weights: Weights) -> float:
    features = features | {LENGTH: [length]}
    return sum(sum(map(mul, values, features[name])) for name, values in weights.items())
