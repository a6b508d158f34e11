"""N-best lists as one matrix of feature values, for tuning and choosing."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mtcore.errors import LopsideError, log
from mtcore.formats.moses_ini import UNKNOWN_PENALTY
from mtcore.formats.nbest import Features, NbestList, Notation, systems_of
from mtcore.formats.weights import Weights, notes_of
from mtcore.kernels.arrays import Array, offsets_of
from mtcore.metrics.bleu import bleu_statistics
from mtcore.metrics.chrf import chrf_statistics, code_points
from mtcore.metrics.corpus_scores import METRICS
from mtcore.text.vocabulary import Vocabulary
from mtcore.tuning.mert import Candidates, best_in_groups
from rescoring.lists.added_features import BUILT, LENGTH, MOVED, TOTAL, is_added
from rescoring.lists.pooling import match_systems
from rescoring.lists.references import Files, references_for, without_pieces
from third_party.sacrebleu_scoring import Scoring

_MOST_FEATURES = 200
_ENOUGH_FOR_SYSTEMS = 10  # lists
_ENOUGH_FOR_NOTATION = 3  # hypotheses of each list


@dataclass(frozen=True)
class Table:
    """The texts and feature values of some lists. An empty list stands as one empty hypothesis."""

    texts: list[str]
    columns: dict[str, Array]  # for each feature, [hypothesis, value]
    offsets: Array
    notations: frozenset[Notation] = frozenset()
    systems: Sequence[str] = ()
    """The names of the systems, if the lists are a pool."""

    @classmethod
    def of(cls, lists: Iterable[NbestList], sparse: Collection[str] = ()) -> "Table":
        """The table of the lists. Of their sparse features, it has only those in `sparse`."""
        texts = list[str]()
        sizes = list[int]()
        notations = set[Notation]()
        cells = defaultdict[tuple[str, int], tuple[list[int], list[float]]](lambda: ([], []))
        systems: Sequence[str] = ()
        for entries in lists:
            if not systems and len(sizes) < _ENOUGH_FOR_SYSTEMS:
                systems = systems_of(entries)
            sizes.append(max(len(entries), 1))
            notations.update(entry.layout.notation for entry in entries[:_ENOUGH_FOR_NOTATION])
            for entry in entries:
                row: Features = {
                    TOTAL: [entry.total],
                    LENGTH: [len(entry.tokens)],
                    **entry.features,
                }
                for name, values in row.items():
                    rows, flat = cells[name, len(values)]
                    rows.append(len(texts))
                    flat += values
                texts.append(entry.text)
            texts += [""] * (not entries)
        counts = {key: len(rows) for key, (rows, _) in cells.items()}
        for key in _sparse_features(counts, notations):
            if key[0] not in sparse:
                del cells[key]
        widths = {TOTAL: 1, LENGTH: 1} | {name: 0 for name, _ in cells} | dict(sorted(cells))
        columns = {name: np.zeros((len(texts), width)) for name, width in widths.items()}
        for (name, width), (rows, flat) in cells.items():
            columns[name][rows, :width] = np.reshape(flat, (len(rows), width))
        filled = {name: column for name, column in columns.items() if column.shape[1]}
        table = cls(texts, filled, offsets_of(sizes), frozenset(notations), systems)
        if BUILT in table.columns:
            table._impute_decoder_scores()
        return table

    def _impute_decoder_scores(self) -> None:
        """Give each built hypothesis its list's means, with more digits than its line has."""
        is_built = self.columns[BUILT][:, 0] != 0
        starts = self.offsets[:-1]
        counts = np.maximum(np.add.reduceat(1 - is_built, starts), 1)[:, None]
        for column in (column for name, column in self.columns.items() if not is_added(name)):
            means = np.add.reduceat(column * ~is_built[:, None], starts) / counts
            column[is_built] = means[self.sentences[is_built]]

    @property
    def size(self) -> int:
        """The number of sentences."""
        return len(self.offsets) - 1

    @property
    def sentences(self) -> Array:
        """The sentence of each hypothesis."""
        return np.repeat(np.arange(self.size), np.diff(self.offsets))

    def matched_to(self, weights: Weights | None) -> "Table":
        """The table, with its pooled systems numbered as they were when the weights were tuned."""
        tuned = notes_of(weights).get("systems")
        if not (tuned and self.systems):
            return self
        names = match_systems(self.systems, tuned)
        columns = {names.get(name, name): column for name, column in self.columns.items()}
        return replace(self, columns=columns, systems=tuned)

    def with_zeros(self, widths: Mapping[str, int]) -> "Table":
        """The table with a column of zeros for each of these decoder's features that it lacks."""
        lacking = (name for name in widths if name not in self.columns and not is_added(name))
        zeros = {name: np.zeros((len(self.texts), widths[name])) for name in lacking}
        return replace(self, columns=self.columns | zeros)

    def scores(self, weights: Weights) -> Array:
        scores = np.zeros(len(self.texts))
        for name, values in weights.items():
            column = self.columns.get(name)
            if column is not None and column.shape[1] == len(values):
                scores += (column * values).sum(axis=1)
            elif any(self.texts) and not may_lack(name, self.notations):
                raise LopsideError(
                    f"The lists have no feature {name} with {len(values)} values. They have "
                    f"{', '.join(self.columns)}. Score them as the tuning lists were scored."
                )
        return scores

    def choose(self, weights: Weights) -> Array:
        """The index of each sentence's best hypothesis; of equals, the first."""
        return best_in_groups(self.scores(weights), self.offsets)

    def rows_without(self, names: Collection[str]) -> Array:
        """The hypotheses that outlast these features: new ones go with the one that marks them."""
        marks = (self.columns[n][:, 0] for n in (MOVED, BUILT) if n in names and n in self.columns)
        return np.flatnonzero(sum(marks, np.zeros(len(self.texts))) == 0)

    def without(self, names: Collection[str]) -> "Table":
        rows = self.rows_without(names)
        columns = {name: column[rows] for name, column in self.columns.items() if name not in names}
        texts = [self.texts[row] for row in rows]
        return Table(
            texts, columns, np.searchsorted(rows, self.offsets), self.notations, self.systems
        )

    def candidates(self, scoring: Scoring, metric: str, files: Files = None) -> Candidates:
        """The hypotheses with their statistics, and as yet no features. An error names `files`."""
        scoring = references_for(self.size, scoring, files)
        texts = list(map(without_pieces, self.texts))
        sentences = self.sentences
        if metric == "bleu":
            tokens = partial(scoring.rules.tokens, metric)
            sides = [[tokens(line) for line in side] for side in scoring.references]
            vocabulary = Vocabulary.of(words for side in sides for words in side)
            words = vocabulary.encode([tokens(text) for text in texts])
            statistics = bleu_statistics(words, sentences, list(map(vocabulary.encode, sides)))
        elif metric == "chrf" and len(scoring.references) == 1:
            spelt, reference = (
                code_points([scoring.rules.letters(line) for line in lines])
                for lines in (texts, scoring.references[0])
            )
            statistics = chrf_statistics(spelt, sentences, [reference])
        else:
            pairs = zip(sentences.tolist(), texts, strict=True)
            statistics = np.array([scoring.measure(metric, *pair) for pair in pairs], np.float32)
        values = np.zeros((len(texts), 0), np.float32)
        return Candidates(values, statistics, self.offsets, METRICS.index(metric))


def may_lack(name: str, notations: Collection[Notation]) -> bool:
    """Whether the writer of lists in these notations leaves a feature out where it is 0."""
    if "pairs" in notations:
        return not is_added(name)
    return name == UNKNOWN_PENALTY or ("labels" in notations and "_" in name)


def _sparse_features(
    counts: dict[tuple[str, int], int], notations: set[Notation]
) -> list[tuple[str, int]]:
    """The (name, width) pairs to leave out, from the number of hypotheses that have each.

    Moses writes a sparse feature as `group_name=`, and only where it fires. In other notations
    nothing marks one, so only the rarest of very many are left out.
    """
    size = counts.get((TOTAL, 1), 0)
    if notations == {"labels"}:
        return [key for key, count in counts.items() if "_" in key[0] and count < size]
    rare = sorted(counts, key=lambda key: -counts[key])[_MOST_FEATURES:]
    if rare := [key for key in rare if counts[key] < size]:
        log.info("Leaving out the %d rarest features. --feature names any to tune.", len(rare))
    return rare
