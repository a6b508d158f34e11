"""Build new sentences from the words of a whole n-best list (after Stahlberg et al. 2017).

A sentence is any ordered part of the list's bag. Its score is a weighted sum of the models' scores,
its n-grams' posteriors, the number of its n-grams that the list lacks, and its length.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mtcore.errors import LopsideError
from mtcore.formats.nbest import Features, NbestList
from mtcore.formats.weights import Weights
from mtcore.kernels.threads import slices
from mtcore.text.subword_marks import whole_words
from mtcore.text.tokens import MAX_TOKENS, Sentence
from rescoring.models.model_table import feature_names
from rescoring.nbest.added_features import LENGTH, POSTERIOR, UNLISTED
from rescoring.search.batched_search import search_parts
from rescoring.search.beam_step import Beam
from rescoring.search.list_bags import ORDER, WIDTH, ListBags
from rescoring.wordmodel import Sources, WordModel, kinds_of

_SLACK = 0.2
"""How far a new sentence's length may lie outside those of its list, as a share."""
_WIDENING = 3
"""The search holds this many times the `beam` that it returns. More seldom finds a better one."""


def list_guides(models: Sequence[WordModel]) -> dict[str, WordModel]:
    """By feature name, those that can guide the search. One that reads a bag uses all of it."""
    named = zip(feature_names(kinds_of(models)), models, strict=True)
    return {n: m for n, m in named if m.traits.goes_left_to_right and m.traits.reads != "bag"}


def start_weights(guides: dict[str, WordModel]) -> Weights:
    """Where tuning starts. A model that reads the source counts for more."""
    models = {name: (1.0 if m.traits.reads == "source" else 0.2,) for name, m in guides.items()}
    return models | {POSTERIOR: (0.5,) * ORDER, UNLISTED: (-0.3,) * (ORDER - 1), LENGTH: (0.5,)}


def cautious_weights(guides: dict[str, WordModel]) -> Weights:
    """Another start, for models that are weaker than the decoder: it splices the list's phrases."""
    posteriors, unlisted = (2.0,) + (1.0,) * (ORDER - 1), (-4.0,) * (ORDER - 1)
    return start_weights(guides) | {POSTERIOR: posteriors, UNLISTED: unlisted, LENGTH: (1.0,)}


def check_weights(weights: Weights, guides: dict[str, WordModel]) -> None:
    expected = start_weights(guides)
    if {n: len(v) for n, v in weights.items()} != {n: len(v) for n, v in expected.items()}:
        raise LopsideError(
            f"The weights are for {', '.join(weights)}, but this search has {', '.join(expected)}. "
            "Give what `lopside nbest tune-search` wrote for the same models."
        )


class ListSearch:
    """The search over some lists. It passes over those that are empty or have over-long lines."""

    def __init__(
        self, lists: Sequence[NbestList], sources: Sources, guides: dict[str, WordModel], beam: int
    ) -> None:
        self._sources, self._guides, self._beam, self._size = sources, guides, beam, len(lists)
        units = [[whole_words(entry.tokens) for entry in entries] for entries in lists]
        self._lengths = list(map(_allowed_lengths, units))
        rows = [row for row, lengths in enumerate(self._lengths) if lengths]
        rows.sort(key=lambda row: -self._lengths[row].stop)
        totals = [np.array([entry.total for entry in entries]) for entries in lists]
        capacity = min((model.traits.capacity for model in guides.values()), default=1 << 14)
        parts = (rows[part] for part in slices(len(rows), max(capacity // (_WIDENING * beam), 1)))
        self._batches = [
            (part, ListBags([units[row] for row in part], [totals[row] for row in part]))
            for part in parts
        ]

    def build(self, weights: Weights) -> list[list[Sentence]]:
        """For each list, best first: the `beam` best sentences, and the best of each other length.

        The reranker is thus free to choose another length than the search would.
        """
        found: list[list[Sentence]] = [[] for _ in range(self._size)]
        for rows, bags in self._batches:
            searched = self._search(rows, bags, weights)
            for row, units, beams in zip(rows, bags.units, searched, strict=True):
                found[row] = list(self._best(units, beams, weights[LENGTH][0]))
        return found

    def features(self, sentences: Sequence[Sequence[Sentence]]) -> list[list[Features]]:
        """What each list's posteriors say of some sentences."""
        values = [np.zeros((len(part), WIDTH)) for part in sentences]
        for rows, bags in self._batches:
            for bag, row in enumerate(rows):
                values[row] = bags.values(bag, list(map(whole_words, sentences[row])))
        return [[{POSTERIOR: v[:ORDER], UNLISTED: v[ORDER:]} for v in p.tolist()] for p in values]

    def _search(self, rows: list[int], bags: ListBags, weights: Weights) -> list[list[Beam]]:
        sources, guides = self._sources and [self._sources[row] for row in rows], self._guides
        scorers = [(guides[name].begin(bags.units, sources), weights[name][0]) for name in guides]
        scorers.append((bags.begin(np.array(weights[POSTERIOR] + weights[UNLISTED])), 1.0))
        history = max([ORDER - 1, *(model.traits.history for model in guides.values())])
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
