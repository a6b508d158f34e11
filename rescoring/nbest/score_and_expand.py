"""Add model scores, and new hypotheses, to a stream of n-best lists."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import mul
from pathlib import Path
from statistics import fmean

import numpy as np

from mtcore.errors import LopsideError
from mtcore.formats.nbest import Features, NbestList
from mtcore.formats.nbest_files import LoneScore, write_nbest
from mtcore.formats.weights import Weights
from mtcore.io.reading import check_start
from mtcore.kernels.threads import limit_torch, thread_map
from mtcore.text.tokens import Sentence
from rescoring.models.model_files import load_model
from rescoring.models.model_table import MODEL_FEATURE, feature_names, trainer_of
from rescoring.models.model_text import preparations_for
from rescoring.nbest.added_features import BUILT, LENGTH, is_added
from rescoring.nbest.list_batches import Batch, model_features, read_list_batches
from rescoring.nbest.list_guides import Guides
from rescoring.nbest.list_search import ListSearch
from rescoring.nbest.nbest_settings import Expansion
from rescoring.nbest.repermutation import with_new_orders
from rescoring.search.bag_search import require_sources
from rescoring.wordmodel import WordModel, kinds_of
from third_party.preparation import NO_HINTS, Hints


def rescore(
    batches: Iterable[Batch],
    models: Sequence[WordModel],
    expansion: Expansion | None = None,
    guides: Sequence[WordModel] | None = None,
    threads: int = 1,
    search_weights: Weights | None = None,
) -> Iterator[NbestList]:
    """Append a feature for each model, named after its kind.

    With an `expansion`, first append new hypotheses. The `guides`, or else the models, find the new
    orders of a hypothesis. The models and `search_weights` build sentences from the list's bag.
    """
    tasks = _with_names(batches, kinds_of(models), is_expanding=expansion is not None)
    drafts = expansion.drafts if expansion and expansion.uses_list_bag else 0
    builders = Guides.among(models, drafts)
    guides = guides or [model for model in models if model.traits.goes_left_to_right]
    weights = search_weights or builders.start_weights()
    builders.check(weights)

    def enrich(task: tuple[Batch, list[str]]) -> list[NbestList]:
        (lists, sources), named = task[0], dict(zip(task[1], models, strict=True))
        require_sources(models, sources is not None)
        if expansion and expansion.repermutes and guides:
            lists = with_new_orders(task[0], guides, expansion)
        if not (expansion and expansion.uses_list_bag):
            return _with(lists, model_features(_sentences(lists), sources, named))
        search = ListSearch(*task[0], builders, expansion.beam)
        grown = list(map(_with_built, lists, search.build(weights)))
        sentences = _sentences(grown)
        added = search.features(sentences)
        scores = model_features(sentences, sources, named)
        for row, old in enumerate(lists):
            for k, (features, tokens) in enumerate(zip(added[row], sentences[row], strict=True)):
                features |= scores[row][k]
                features[BUILT] = [k >= len(old), _search_score(features, len(tokens), weights)]
        return _with(grown, added)

    return chain.from_iterable(thread_map(enrich, tasks, threads))


def expansion_guides(models: Sequence[WordModel]) -> list[WordModel]:
    """Those with which an experiment searches for new orders of a hypothesis."""
    return [model for model in models if trainer_of(model.traits.kind).guides_expansion]


def rescore_file(
    lists: Path | None,
    output: Path | None,
    models: Sequence[str | Path],
    source: Path | None = None,
    expansion: Expansion | None = None,
    threads: int = 1,
    encoding: str = "utf-8",
    hints: tuple[Hints, Hints] = (NO_HINTS, NO_HINTS),
    search_weights: Weights | None = None,
    lone_score: LoneScore = None,
) -> None:
    """`rescore` from a file or standard input, with the named models."""
    check_start(lists, encoding)
    limit_torch(1)  # each of our threads takes a batch of its own
    loaded = list(map(load_model, models))
    batches = read_list_batches(
        lists, source, encoding, preparations_for(loaded, hints), lone_score
    )
    write_nbest(output, rescore(batches, loaded, expansion, None, threads, search_weights))


def _with_names(
    batches: Iterable[Batch], kinds: list[str], is_expanding: bool
) -> Iterator[tuple[Batch, list[str]]]:
    """The names are settled by the first hypothesis, so that they clash with none of its own."""
    settled: list[str] = []
    for batch in batches:
        first = next(chain.from_iterable(batch.lists), None)
        if first and not settled:
            stale = [
                name for name in first.features if MODEL_FEATURE.fullmatch(name) or name == BUILT
            ]
            if is_expanding and stale:
                raise LopsideError(
                    f"The lists already have {stale[0]}, which would be wrong for a new order. "
                    "Expand the decoder's own lists, and score them afterwards."
                )
            settled = feature_names(kinds, first.features)
        yield batch, settled or feature_names(kinds)


def _sentences(lists: Sequence[NbestList]) -> list[list[Sentence]]:
    return [[entry.tokens for entry in entries] for entries in lists]


def _with(lists: Sequence[NbestList], features: list[list[Features]]) -> list[NbestList]:
    return [
        [entry.with_features(added) for entry, added in zip(*pair, strict=True)]
        for pair in zip(lists, features, strict=True)
    ]


def _with_built(entries: NbestList, sentences: list[Sentence]) -> NbestList:
    """The decoder never scored a new sentence, which therefore gets its list's means."""
    if not sentences:
        return entries
    features, total = _mean_features(entries), fmean(entry.total for entry in entries)
    seen = {tuple(entry.tokens) for entry in entries}
    siblings = (entries[0].sibling(tokens, features, total) for tokens in sentences)
    built = {tuple(new.tokens): new for new in siblings}
    return entries + [entry for tokens, entry in built.items() if tokens not in seen]


def _mean_features(entries: NbestList) -> Features:
    """The first hypothesis' features. Those that Lopside added are 0, as they are true of it."""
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
