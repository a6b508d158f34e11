"""Add model scores, and new orders of the best hypotheses, to a stream of n-best lists."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from mtcore.errors import LopsideError
from mtcore.formats.bitext import ParallelReader
from mtcore.formats.nbest import Entry, NbestList, read_nbest, write_nbest
from mtcore.io.reading import check_start
from mtcore.kernels.threads import batched, limit_torch, thread_map
from mtcore.progress import progress
from mtcore.text.subword_marks import whole_words
from mtcore.text.tokens import MAX_TOKENS, Sentence
from rescoring.models.model_files import load_model
from rescoring.models.model_table import MODEL_FEATURE, feature_names, trainer_of
from rescoring.nbest.nbest_settings import Expansion
from rescoring.search.bag_search import SearchSettings, evenly, order_bags, require_sources
from rescoring.wordmodel import Sources, WordModel, kinds_of

MOVED = "Moved0"
"""Whether a hypothesis is a re-permutation, how far its words moved, and the score they gained."""

LISTS_AT_ONCE = 100


class Batch(NamedTuple):
    lists: list[NbestList]
    sources: Sources

    def sources_of(self, owners: Iterable[int]) -> Sources:
        return self.sources and [self.sources[owner] for owner in owners]


def read_list_batches(
    lists: Path | None, source: Path | None, encoding: str = "utf-8"
) -> Iterator[Batch]:
    source_file = ParallelReader(source, lists, encoding)
    for batch in batched(progress(read_nbest(lists, encoding), "Lists"), LISTS_AT_ONCE):
        yield Batch(batch, source_file.take(len(batch)))
    source_file.finish()


def rescore(
    batches: Iterable[Batch],
    models: Sequence[WordModel],
    expansion: Expansion | None = None,
    guides: Sequence[WordModel] | None = None,
    threads: int = 1,
) -> Iterator[NbestList]:
    """Append a feature for each model, named after its kind.

    With an `expansion`, first append new orders, found by the `guides` or else by the models.
    """
    tasks = _with_names(batches, kinds_of(models), is_expanding=expansion is not None)

    def enrich(task: tuple[Batch, list[str]]) -> list[NbestList]:
        batch, labels = task
        require_sources(models, batch.sources is not None)
        expanded = _expand(batch, guides or models, expansion) if expansion else batch
        return _score(expanded, dict(zip(labels, models, strict=True)))

    return chain.from_iterable(thread_map(enrich, tasks, threads))


def rescore_file(
    lists: Path | None,
    output: Path | None,
    models: Sequence[str | Path],
    source: Path | None = None,
    expansion: Expansion | None = None,
    threads: int = 1,
    encoding: str = "utf-8",
) -> None:
    """`rescore` from a file or standard input, with the named models."""
    check_start(lists, encoding)
    limit_torch(1)  # each of our threads takes a batch of its own
    batches, loaded = read_list_batches(lists, source, encoding), list(map(load_model, models))
    write_nbest(output, rescore(batches, loaded, expansion, threads=threads))


def _with_names(
    batches: Iterable[Batch], kinds: list[str], is_expanding: bool
) -> Iterator[tuple[Batch, list[str]]]:
    """The names are settled by the first hypothesis, so that they clash with none of its own."""
    settled: list[str] = []
    for batch in batches:
        first = next(chain.from_iterable(batch.lists), None)
        if first and not settled:
            stale = [name for name in first.features if MODEL_FEATURE.fullmatch(name)]
            if is_expanding and stale:
                raise LopsideError(
                    f"The lists already have {stale[0]}, which would be wrong for a new order. "
                    "Expand the decoder's own lists, and score them afterwards."
                )
            settled = feature_names(kinds, first.features)
        yield batch, settled or feature_names(kinds)


def _score(batch: Batch, models: dict[str, WordModel]) -> list[NbestList]:
    """A text that occurs twice in a list is scored once."""
    keys = [[(k, tuple(e.tokens)) for e in entries] for k, entries in enumerate(batch.lists)]
    distinct = dict.fromkeys(chain.from_iterable(keys))
    texts, sources = [list(text) for _, text in distinct], batch.sources_of(k for k, _ in distinct)
    scores = {name: model.score(texts, sources).tolist() for name, model in models.items()}
    added = {key: {name: [scores[name][k]] for name in scores} for k, key in enumerate(distinct)}
    return [
        [entry.with_features(added[key]) for entry, key in zip(entries, list_keys, strict=True)]
        for entries, list_keys in zip(batch.lists, keys, strict=True)
    ]


def _expand(batch: Batch, models: Sequence[WordModel], expansion: Expansion) -> Batch:
    """A new order keeps its parent's total and features, but for the decoder's LM score."""
    expanded = [[e.with_features({MOVED: [0, 0, 0]}) for e in entries] for entries in batch.lists]
    children = list(_new_orders(batch, models, expansion))
    ngrams = [model for model in models if trainer_of(model.traits.kind).is_decoder_lm]
    scorer, sources = (ngrams or models)[0], batch.sources_of(k for k, *_ in children)
    before = scorer.score([parent.tokens for _, parent, _, _ in children], sources)
    gains = scorer.score([text for _, _, text, _ in children], sources) - before
    for (k, parent, text, distance), gain in zip(children, gains, strict=True):
        old = parent.features.get(expansion.lm_feature, []) if ngrams else []
        child = parent.with_tokens(text, {expansion.lm_feature: [old[0] + gain]} if old else {})
        expanded[k].append(child.with_features({MOVED: [1, distance, gain]}))
    return Batch(expanded, batch.sources)


def _new_orders(
    batch: Batch, models: Sequence[WordModel], expansion: Expansion
) -> Iterator[tuple[int, Entry, Sentence, int]]:
    """(list, parent, text, how far its units moved in all) for each text that its list lacks."""
    parents = [
        (k, entry)
        for k, entries in enumerate(batch.lists)
        for entry in entries[: expansion.top]
        if 1 < len(entry.tokens) <= MAX_TOKENS
    ]
    bags = [whole_words(e.tokens, e.phrase_starts if expansion.phrases else ()) for _, e in parents]
    search = SearchSettings(expansion.beam, max_shift=expansion.max_shift or None)
    sources = batch.sources_of(k for k, _ in parents)
    found = order_bags(bags, evenly(models), search, sources, count=expansion.beam)
    seen = [{tuple(entry.tokens) for entry in entries} for entries in batch.lists]
    for (k, parent), bag, orderings in zip(parents, bags, found, strict=True):
        for _, slots in orderings:
            text = [word for slot in slots for word in bag[slot].split(" ")]
            if tuple(text) not in seen[k]:
                seen[k].add(tuple(text))
                yield k, parent, text, sum(abs(slot - place) for place, slot in enumerate(slots))
