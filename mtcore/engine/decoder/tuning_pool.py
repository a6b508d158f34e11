"""A decoder's n-best lists for the dev set, their scores, and the pool that they join."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.engine.decoder.decoder import Decoder
from mtcore.kernels.arrays import Array, Ragged, offsets_of
from mtcore.kernels.hashing import hash_rows, mix_arrays, number
from mtcore.metrics.bleu import bleu_statistics
from mtcore.metrics.chrf import characters, chrf_statistics, spelt
from mtcore.metrics.corpus_scores import CHRF, METRICS, merit
from mtcore.text.subword_marks import WORD_START, join_pieces
from mtcore.text.tokens import Sentence
from mtcore.text.vocabulary import Vocabulary
from mtcore.tuning.mert import Candidates


class Lists(NamedTuple):
    """The n-best lists of the dev set, with a row for each hypothesis."""

    sentences: Array
    words: Ragged
    values: Array

    @classmethod
    def decode(cls, decoder: Decoder, weights: Array, size: int) -> "Lists":
        lists = list(decoder.decode(weights, size))
        words = Ragged.join(decoded.words for decoded in lists)
        sentences = np.repeat(np.arange(len(lists)), [decoded.words.size for decoded in lists])
        values = np.concatenate([decoded.values for decoded in lists], dtype=np.float32)
        return cls(sentences, words, values)

    def firsts(self) -> "Lists":
        rows = np.unique(self.sentences, return_index=True)[1]
        return Lists(self.sentences[rows], self.words.take(rows), self.values[rows])


class Objective:
    """The metric that tuning raises. It counts words or characters, and never subword pieces."""

    def __init__(
        self, metric: str, vocabulary: Vocabulary, targets: Sequence[Sequence[Sentence]]
    ) -> None:
        self.metric = METRICS.index(metric)
        self._spellings = characters(vocabulary.words)
        self._word_starts = None
        if self.metric == CHRF:
            self._references = [characters(list(map(" ".join, side))) for side in targets]
        elif all(words[0].startswith(WORD_START) for words in targets[0] if words):
            self._word_starts = np.array([w.startswith(WORD_START) for w in vocabulary.words])
            self._references = [_hashed_words(list(map(join_pieces, side))) for side in targets]
        else:
            self._references = list(map(vocabulary.encode, targets))

    @property
    def units(self) -> int:
        """How many words or characters the first reference has."""
        return len(self._references[0].values)

    def statistics(self, lists: Lists) -> Array:
        if self.metric == CHRF:
            texts = spelt(lists.words, self._spellings)
            return chrf_statistics(texts, lists.sentences, self._references)
        return bleu_statistics(self._whole_words(lists.words), lists.sentences, self._references)

    def score(self, lists: Lists) -> float:
        """The merit of the first hypothesis of each list."""
        return merit(self.metric, self.statistics(lists.firsts()).sum(axis=0, dtype=np.float64))

    def _whole_words(self, tokens: Ragged) -> Ragged:
        """The sentences, with any pieces joined into words as `_hashed_words` gives them."""
        if self._word_starts is None:
            return tokens
        edges = np.union1d(np.flatnonzero(self._word_starts[tokens.values]), tokens.offsets)
        words = spelt(Ragged(tokens.values, edges), self._spellings)
        return Ragged(hash_rows(words).astype(np.int32), np.searchsorted(edges, tokens.offsets))


def _hashed_words(sentences: Sequence[Sentence]) -> Ragged:
    words = characters([word for sentence in sentences for word in sentence])
    return Ragged.from_lengths(hash_rows(words).astype(np.int32), list(map(len, sentences)))


class Pool:
    """The distinct hypotheses of all iterations, with the values of some of their features."""

    def __init__(self, features: Array, objective: Objective) -> None:
        self._features = features
        self._objective = objective
        self._columns: list[Array] = []

    def add(self, lists: Lists) -> Candidates:
        values = lists.values[:, self._features]
        rounded = np.round(values * 1000).astype(np.int32).ravel()
        derivations = hash_rows(Ragged(rounded, values.shape[1] * np.arange(len(values) + 1)))
        keys = mix_arrays(mix_arrays(hash_rows(lists.words), derivations), lists.sentences)
        columns = [keys, lists.sentences, values, self._objective.statistics(lists)]
        if self._columns:
            columns = [np.concatenate(pair) for pair in zip(self._columns, columns)]
        distinct = number(columns[0])[1]
        rows = distinct[np.argsort(columns[1][distinct], kind="stable")]
        self._columns = _, sentences, values, statistics = [column[rows] for column in columns]
        offsets = offsets_of(np.bincount(sentences))
        return Candidates(values, statistics, offsets, self._objective.metric)
