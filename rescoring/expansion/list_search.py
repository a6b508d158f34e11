"""Build new sentences from the words of a whole n-best list (after Stahlberg et al. 2017).

A sentence is any ordered part of the list's bag. Its score is a weighted sum of the models' scores,
its n-grams' posteriors, the number of its n-grams that the list lacks, its repeats, how much of the
source it covers, and its length.

A seq2seq model may know words that the decoder's best lack. Its own translations, the drafts, can
add theirs to the bag, and have n-gram posteriors of their own.

A bag2seq model that can choose reads only the likely words of the bag, since the others would tell
it little about what is still to come.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from operator import add, or_
from typing import NamedTuple

import numpy as np

from mtcore.formats.nbest import Features, NbestList
from mtcore.formats.weights import Weights
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.threads import slices
from mtcore.text.subword_marks import whole_words
from mtcore.text.tokens import MAX_TOKENS, Sentence
from rescoring.expansion.list_guides import Guides
from rescoring.lists.added_features import (
    CHOSEN,
    COVERED,
    DRAFTED,
    LENGTH,
    POSTERIOR,
    REPEATED,
    UNLISTED,
)
from rescoring.lists.list_batches import Batch, model_features
from rescoring.lists.pooling import decoder_of
from rescoring.search.batched_search import search_parts
from rescoring.search.beam_step import Beam
from rescoring.search.coverage import Coverage
from rescoring.search.list_bags import LONGER, ORDER, ListBags, Posteriors, shares_of

_SLACK = 0.2
"""How far a new sentence's length may lie outside those of its list, as a share."""
_WIDENING = 3
"""The search holds this many times the `beam` that it returns. More seldom finds a better one."""
_MOST_IN_GROUP = 25
"""Lists that are searched together. More would differ in length, and waste time on padding."""
_KEPT_REWARD = 4.0
"""For a word that must survive. The models hardly know it, and would sooner leave it out."""
_LIKELY = 0.3
"""The least posterior of a likely word."""
_OF_THE_LIST = (POSTERIOR, REPEATED, UNLISTED)
"""In the order of the values of `Posteriors`."""


class _Group(NamedTuple):
    """Lists of like lengths, which are searched together."""

    rows: list[int]
    bags: ListBags
    listed: Posteriors
    drafted: Posteriors | None
    coverage: Coverage | None

    @property
    def shares(self) -> Array:
        """[bag, slot]: the posterior of each copy of a unit, by the list and any drafts alike."""
        return np.mean([part.of_slots() for part in (self.listed, self.drafted) if part], axis=0)

    def expected_rewards(self, weights: Weights) -> Array:
        """[bag, slot]: the reward of its posterior, times the chance that it is taken in the end.

        This is the search's heuristic, as the unigram's score is for Hasler et al. Without it, the
        beam fills with prefixes that take the surest words too early.
        """
        rewards = sum(weights[POSTERIOR][::ORDER]) * self.listed.of_slots()
        if self.drafted:
            rewards += weights[DRAFTED][0] * self.drafted.of_slots()
        return rewards * self.shares**2

    @property
    def likely(self) -> list[Sentence]:
        """The likely words of each bag."""
        kept = map(compress, self.bags.units, self.shares >= _LIKELY)
        return [[word for unit in units for word in unit.split(" ")] for units in kept]


class _Rewards(NamedTuple):
    """`Prefixes` that give each slot a score of its own, wherever it is taken."""

    values: Array  # [bag, 1, slot]

    def next_scores(self) -> Array:
        return self.values

    def extend(self, parents: Array, slots: Array) -> tuple["_Rewards", float]:
        return _Rewards(self.values[: len(parents)]), 0.0

    def end_scores(self) -> Array:
        return np.zeros(self.values.shape[:2])


class ListSearch:
    """The search over some lists. It passes over those that are empty or have over-long lines."""

    def __init__(self, batch: Batch, guides: Guides, beam: int) -> None:
        self._lists = lists = batch.lists
        self._sources = batch.sources
        self._allows = batch.allows
        self._kept = batch.kept
        self._drafts = guides.drafts_for(batch)
        self._guides = guides
        self._beam = beam
        self._units = [[whole_words(entry.tokens) for entry in entries] for entries in lists]
        self._lengths = list(map(_allowed_lengths, self._units))
        rows = [row for row, lengths in enumerate(self._lengths) if lengths]
        rows.sort(key=lambda row: -self._lengths[row].stop)
        capacity = min((m.traits.capacity for m in guides.models.values()), default=1 << 14)
        parts = slices(len(rows), min(max(capacity // (_WIDENING * beam), 1), _MOST_IN_GROUP))
        self._groups = [self._group(rows[part]) for part in parts]

    def build(self, weights: Weights) -> list[list[Sentence]]:
        """For each list, best first: the `beam` best sentences, and the best of each other length.

        The reranker is thus free to choose another length than the search would.
        """
        found: list[list[Sentence]] = [[] for _ in self._lists]
        for group in self._groups:
            searched = self._search(group, weights)
            for row, units, beams in zip(group.rows, group.bags.units, searched, strict=True):
                found[row] = list(self._best(row, units, beams, weights[LENGTH][0]))
        return found

    def features(self, sentences: Sequence[Sequence[Sentence]]) -> list[list[Features]]:
        """What each list, its drafts, its likely words and its source say of sentences."""
        listed_width = self._guides.decoders * ORDER
        widths = {POSTERIOR: listed_width, REPEATED: 1, UNLISTED: LONGER}
        widths |= {COVERED: 1} if self._guides.linker else {}
        widths |= {DRAFTED: ORDER} if self._guides.drafts else {}
        values = [{n: np.zeros((len(part), k)) for n, k in widths.items()} for part in sentences]
        likely: list[Sentence] = [[] for _ in sentences]
        for group in self._groups:
            for bag, (row, words) in enumerate(zip(group.rows, group.likely, strict=True)):
                likely[row] = words
                paths = group.bags.paths(bag, list(map(whole_words, sentences[row])))
                totals = np.hsplit(group.listed.totals(bag, paths), [listed_width, -LONGER])
                values[row].update(zip(_OF_THE_LIST, totals, strict=True))
                if group.coverage:
                    values[row][COVERED] = group.coverage.totals(bag, paths)
                if group.drafted:
                    values[row][DRAFTED] = group.drafted.totals(bag, paths)[:, :ORDER]
        found = list(map(_by_sentence, values))
        if self._guides.chooser:
            scores = model_features(sentences, likely, {CHOSEN: self._guides.chooser})
            return [list(map(or_, *pair)) for pair in zip(found, scores, strict=True)]
        return found

    def _group(self, rows: list[int]) -> _Group:
        lists = [self._units[row] for row in rows]
        shares = [self._shares(self._lists[row]) for row in rows]
        if self._drafts:
            drafts = [list(map(whole_words, self._drafts[row])) for row in rows]
            bags = ListBags(list(map(add, lists, drafts)))
            even = np.full((self._guides.drafts, 1), 1 / self._guides.drafts)
            drafted = bags.posteriors(drafts, [even] * len(rows))
        else:
            bags = ListBags(lists)
            drafted = None
        listed = bags.posteriors(lists, shares)
        return _Group(rows, bags, listed, drafted, self._coverage(rows, bags))

    def _coverage(self, rows: list[int], bags: ListBags) -> Coverage | None:
        if not (self._sources and (linker := self._guides.linker)):
            return None
        links, importance = linker.bag_links(bags.units, [self._sources[row] for row in rows])
        return Coverage(links, importance[:, None])

    def _shares(self, entries: NbestList) -> Array:
        decoders = self._guides.decoders
        owners = np.minimum(list(map(decoder_of, entries)), decoders - 1)
        totals = np.array([entry.total for entry in entries])
        return shares_of(self._guides.sharpness * totals, owners, decoders)

    def _search(self, group: _Group, weights: Weights) -> list[list[Beam]]:
        rows, bags, listed, drafted, coverage = group
        models = self._guides.models
        sources = self._sources and [self._sources[row] for row in rows]
        scorers = [(models[name].begin(bags.units, sources), weights[name][0]) for name in models]
        if chooser := self._guides.chooser:
            scorers.append((chooser.begin(bags.units, group.likely), weights[CHOSEN][0]))
        scorers.append((listed.begin(np.concatenate([weights[n] for n in _OF_THE_LIST])), 1.0))
        if drafted:
            scorers.append((drafted.begin(np.pad(weights[DRAFTED], (0, 1 + LONGER))), 1.0))
        if coverage:
            scorers.append((coverage, weights[COVERED][0]))
        if self._kept:
            needed = [
                list(map(self._kept[row].needs, units))
                for row, units in zip(rows, bags.units, strict=True)
            ]
            scorers.append((_Rewards(Ragged.from_rows(needed).grid(0)[:, None]), _KEPT_REWARD))
        history = max([LONGER, *(model.traits.history for model in models.values())])
        lengths = [self._lengths[row] for row in rows]
        estimates = self._guides.heuristic * group.expected_rewards(weights)
        width = _WIDENING * self._beam
        return search_parts(scorers, bags.firsts, lengths, history, width, estimates)

    def _best(
        self, row: int, units: Sentence, beams: list[Beam], word_bonus: float
    ) -> Iterator[Sentence]:
        sizes = np.array([unit.count(" ") + 1 for unit in units])
        scored = [
            (score + word_bonus * sizes[path].sum(), path)
            for beam in beams
            for score, path in zip(*beam, strict=True)
            if score > -np.inf
        ]
        lengths = set[int]()
        rank = 0
        for _, path in sorted(scored, key=lambda pair: -pair[0]):
            if rank < self._beam or len(path) not in lengths:
                words = [word for slot in path for word in units[slot].split(" ")]
                if self._allows(row, words):
                    lengths.add(len(path))
                    rank += 1
                    yield words


def _by_sentence(columns: dict[str, Array]) -> list[Features]:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _allowed_lengths(hypotheses: Sequence[Sentence]) -> range:
    lengths = list(map(len, hypotheses))
    if not 0 < max(lengths, default=0) <= MAX_TOKENS:
        return range(0)
    return range(
        max(int(min(lengths) * (1 - _SLACK)), 1), math.ceil(max(lengths) * (1 + _SLACK)) + 1
    )
