"""Build new sentences from the words of a whole n-best list (after Stahlberg et al. 2017).

A sentence is any ordered part of the list's bag. Its score is a weighted sum of the models' scores,
its n-grams' posteriors, the number of its n-grams that the list lacks, and its length.

A seq2seq model may know words that the decoder's best lack. Its own translations, the drafts, can
add theirs to the bag, and have n-gram posteriors of their own.
"""

import math
from collections.abc import Iterator, Sequence
from operator import add
from typing import NamedTuple

import numpy as np

from mtcore.formats.nbest import Features, NbestList
from mtcore.formats.weights import Weights
from mtcore.kernels.threads import slices
from mtcore.text.subword_marks import whole_words
from mtcore.text.tokens import MAX_TOKENS, Sentence
from rescoring.expansion.list_guides import Guides
from rescoring.lists.added_features import DRAFTED, LENGTH, POSTERIOR, UNLISTED
from rescoring.search.batched_search import search_parts
from rescoring.search.beam_step import Beam
from rescoring.search.list_bags import ORDER, WIDTH, ListBags, Posteriors
from rescoring.wordmodel import Sources

_SLACK = 0.2
"""How far a new sentence's length may lie outside those of its list, as a share."""
_WIDENING = 3
"""The search holds this many times the `beam` that it returns. More seldom finds a better one."""


class _Batch(NamedTuple):
    rows: list[int]
    bags: ListBags
    listed: Posteriors
    drafted: Posteriors | None


class ListSearch:
    """The search over some lists. It passes over those that are empty or have over-long lines."""

    def __init__(
        self, lists: Sequence[NbestList], sources: Sources, guides: Guides, beam: int
    ) -> None:
        self._lists = lists
        self._sources = sources
        self._guides = guides
        self._beam = beam
        self._units = [[whole_words(entry.tokens) for entry in entries] for entries in lists]
        self._lengths = list(map(_allowed_lengths, self._units))
        rows = [row for row, lengths in enumerate(self._lengths) if lengths]
        rows.sort(key=lambda row: -self._lengths[row].stop)
        capacity = min((m.traits.capacity for m in guides.models.values()), default=1 << 14)
        parts = slices(len(rows), max(capacity // (_WIDENING * beam), 1))
        self._batches = [self._batch(rows[part]) for part in parts]

    def build(self, weights: Weights) -> list[list[Sentence]]:
        """For each list, best first: the `beam` best sentences, and the best of each other length.

        The reranker is thus free to choose another length than the search would.
        """
        found: list[list[Sentence]] = [[] for _ in self._lists]
        for batch in self._batches:
            searched = self._search(batch, weights)
            for row, units, beams in zip(batch.rows, batch.bags.units, searched, strict=True):
                found[row] = list(self._best(units, beams, weights[LENGTH][0]))
        return found

    def features(self, sentences: Sequence[Sequence[Sentence]]) -> list[list[Features]]:
        """What the posteriors of each list, and of its drafts, say of some sentences."""
        values = [np.zeros((len(part), WIDTH + ORDER)) for part in sentences]
        for rows, bags, listed, drafted in self._batches:
            for bag, row in enumerate(rows):
                paths = bags.paths(bag, list(map(whole_words, sentences[row])))
                values[row][:, :WIDTH] = listed.totals(bag, paths)
                if drafted:
                    values[row][:, WIDTH:] = drafted.totals(bag, paths)[:, :ORDER]
        columns = {POSTERIOR: slice(ORDER), UNLISTED: slice(ORDER, WIDTH)}
        columns |= {DRAFTED: slice(WIDTH, None)} if self._guides.drafts else {}
        return [[{n: v[part] for n, part in columns.items()} for v in p.tolist()] for p in values]

    def _batch(self, rows: list[int]) -> _Batch:
        lists = [self._units[row] for row in rows]
        totals = [np.array([entry.total for entry in self._lists[row]]) for row in rows]
        if not (self._guides.drafts and self._sources):
            bags = ListBags(lists)
            return _Batch(rows, bags, bags.posteriors(lists, totals), None)
        drafts = self._guides.draft([self._sources[row] for row in rows])
        bags = ListBags(list(map(add, lists, drafts)))
        drafted = bags.posteriors(drafts, [np.zeros(self._guides.drafts)] * len(rows))
        return _Batch(rows, bags, bags.posteriors(lists, totals), drafted)

    def _search(self, batch: _Batch, weights: Weights) -> list[list[Beam]]:
        rows, bags, listed, drafted = batch
        models = self._guides.models
        sources = self._sources and [self._sources[row] for row in rows]
        scorers = [(models[name].begin(bags.units, sources), weights[name][0]) for name in models]
        scorers.append((listed.begin(np.array(weights[POSTERIOR] + weights[UNLISTED])), 1.0))
        if drafted:
            scorers.append((drafted.begin(np.pad(weights[DRAFTED], (0, WIDTH - ORDER))), 1.0))
        history = max([ORDER - 1, *(model.traits.history for model in models.values())])
        lengths = [self._lengths[row] for row in rows]
        return search_parts(scorers, bags.firsts, lengths, history, _WIDENING * self._beam)

    def _best(self, units: Sentence, beams: list[Beam], word_bonus: float) -> Iterator[Sentence]:
        sizes = np.array([unit.count(" ") + 1 for unit in units])
        scored = [
            (score + word_bonus * sizes[path].sum(), path)
            for beam in beams
            for score, path in zip(*beam, strict=True)
            if score > -np.inf
        ]
        lengths = set[int]()
        for rank, (_, path) in enumerate(sorted(scored, key=lambda pair: -pair[0])):
            if rank < self._beam or len(path) not in lengths:
                lengths.add(len(path))
                yield [word for slot in path for word in units[slot].split(" ")]


def _allowed_lengths(hypotheses: Sequence[Sentence]) -> range:
    lengths = list(map(len, hypotheses))
    if not 0 < max(lengths, default=0) <= MAX_TOKENS:
        return range(0)
    return range(
        max(int(min(lengths) * (1 - _SLACK)), 1), math.ceil(max(lengths) * (1 + _SLACK)) + 1
    )
