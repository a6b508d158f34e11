"""Add model scores, and new orders of the best hypotheses, to a stream of n-best lists."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from mtcore.errors import LopsideError
from mtcore.formats.nbest import Entry, NbestList, read_nbest, write_nbest
from mtcore.io.reading import check_start
from mtcore.kernels.threads import batched, limit_torch, thread_map
from mtcore.progress import progress
from mtcore.text.parallel_reader import ParallelReader
from mtcore.text.subword_marks import group_tokens, later_pieces
from mtcore.text.tokens import MAX_TOKENS, Sentence
from rescoring.models.model_table import MODEL_FEATURE, feature_names, load_model
from rescoring.search.bag_search import evenly, order_bags, require_sources
from rescoring.settings import Expansion, Search
from rescoring.wordmodel import Sources, WordModel, kinds_of

MOVED = "Moved0"
"""Whether a hypothesis is a re-permutation, how far its words moved, and the score they gained."""

LISTS_AT_ONCE = 100


@dataclass(frozen=True)
class Batch:
    lists: list[NbestList]
    sources: Sources

    def sources_of(self, owners: Iterable[int]) -> Sources:
        return self.sources and [self.sources[owner] for owner in owners]


def read_batches(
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
    names = _naming(models, is_expanding=expansion is not None)

    def enrich(task: tuple[Batch, list[str]]) -> list[NbestList]:
        batch, labels = task
        require_sources(models, batch.sources is not None)
        grown = _expand(batch, guides or models, expansion) if expansion else batch
        return _score(grown, dict(zip(labels, models, strict=True)))

    return chain.from_iterable(thread_map(enrich, ((b, names(b)) for b in batches), threads))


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
    batches, loaded = read_batches(lists, source, encoding), list(map(load_model, models))
    write_nbest(output, rescore(batches, loaded, expansion, threads=threads))


def _naming(models: Sequence[WordModel], is_expanding: bool) -> Callable[[Batch], list[str]]:
    """The names are settled by the first hypothesis, so that they clash with none of its own."""
    settled: list[str] = []

    def names(batch: Batch) -> list[str]:
        first = next(chain.from_iterable(batch.lists), None)
        if first and not settled:
            stale = [name for name in first.features if MODEL_FEATURE.fullmatch(name)]
            if is_expanding and stale:
                raise LopsideError(
                    f"The lists already have {stale[0]}, which would be wrong for a new order. "
                    "Expand the decoder's own lists, and score them afterwards."
                )
            settled.extend(feature_names(kinds_of(models), first.features))
        return settled or feature_names(kinds_of(models))

    return names


def _score(batch: Batch, models: dict[str, WordModel]) -> list[NbestList]:
    """A text that occurs twice in a list is scored once."""
    keys = [[(k, tuple(one.tokens)) for one in entries] for k, entries in enumerate(batch.lists)]
    rows = {key: row for row, key in enumerate(dict.fromkeys(chain.from_iterable(keys)))}
    texts, sources = [list(text) for _, text in rows], batch.sources_of(k for k, _ in rows)
    scores = {name: model.score(texts, sources).tolist() for name, model in models.items()}
    return [
        [
            one.with_features({name: [values[rows[key]]] for name, values in scores.items()})
            for one, key in zip(entries, own_keys, strict=True)
        ]
        for entries, own_keys in zip(batch.lists, keys, strict=True)
    ]


def _expand(batch: Batch, models: Sequence[WordModel], how: Expansion) -> Batch:
    """A new order keeps its parent's total and features, but for the decoder's LM score."""
    grown = [[one.with_features({MOVED: [0, 0, 0]}) for one in entries] for entries in batch.lists]
    children = list(_new_orders(batch, models, how))
    ngrams = [model for model in models if model.traits.kind == "ngram"]
    judge, sources = (ngrams or models)[0], batch.sources_of(child[0] for child in children)
    before = judge.score([parent.tokens for _, parent, _, _ in children], sources)
    gains = judge.score([text for _, _, text, _ in children], sources) - before
    for (k, parent, text, distance), gain in zip(children, gains, strict=True):
        old = parent.features.get(how.lm_feature, []) if ngrams else []
        child = parent.with_tokens(text, {how.lm_feature: [old[0] + gain]} if old else {})
        grown[k].append(child.with_features({MOVED: [1, distance, gain]}))
    return Batch(grown, batch.sources)


def _new_orders(
    batch: Batch, models: Sequence[WordModel], how: Expansion
) -> Iterator[tuple[int, Entry, Sentence, int]]:
    """(list, parent, text, how far its units moved in all) for each text that its list lacks."""
    parents = [
        (k, one)
        for k, entries in enumerate(batch.lists)
        for one in entries[: how.top]
        if 1 < len(one.tokens) <= MAX_TOKENS
    ]
    bags = [_units(one, how.phrases) for _, one in parents]
    search = Search(how.beam, max_shift=how.max_shift)
    sources = batch.sources_of(k for k, _ in parents)
    found = order_bags(bags, evenly(models), search, sources, count=how.beam)
    seen = [{tuple(one.tokens) for one in entries} for entries in batch.lists]
    for (k, parent), bag, orderings in zip(parents, bags, found, strict=True):
        for _, slots in orderings:
            text = [word for slot in slots for word in bag[slot].split(" ")]
            if tuple(text) not in seen[k]:
                seen[k].add(tuple(text))
                yield k, parent, text, sum(abs(slot - place) for place, slot in enumerate(slots))


def _units(hypothesis: Entry, by_phrase: bool) -> list[str]:
    tokens, starts = hypothesis.tokens, hypothesis.phrase_starts if by_phrase else set()
    joined = [
        is_piece or (bool(starts) and k not in starts)
        for k, is_piece in enumerate(later_pieces(tokens))
    ]
    return group_tokens(tokens, joined)
