"""A decoder's n-best lists for the dev set, their scores, and the pool that they join."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.engine.decoder.decoder import Decoder
from mtcore.errors import log
from mtcore.kernels.arrays import Array, Ragged, offsets_of
from mtcore.kernels.hashing import hash_rows, mix_arrays, number
from mtcore.metrics.bleu import bleu_statistics
from mtcore.metrics.chrf import characters, chrf_statistics, spelt
from mtcore.metrics.corpus_scores import BLEU, CHRF_AND_BLEU, metric_scores
from mtcore.text.tokens import Sentence
from mtcore.text.vocabulary import Vocabulary
from mtcore.tuning.mert import Candidates

_LEAST_BLEU = 10.0
"""Below this, so few long n-grams match that chance would steer the weights."""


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


class Objective(NamedTuple):
    """The metric that tuning raises, with its references."""

    references: list[Ragged]
    spellings: Ragged | None = None
    """If chrF counts too, the characters of each word of the decoder's vocabulary."""
    spelt_references: Sequence[Ragged] = ()

    @classmethod
    def choose(
        cls, start: Lists, vocabulary: Vocabulary, targets: Sequence[Sequence[Sentence]]
    ) -> "Objective":
        """The objective: BLEU, with chrF added if the first translations score too low by it."""
        bleu = cls(list(map(vocabulary.encode, targets)))
        if (score := bleu.score(start)) >= _LEAST_BLEU:
            return bleu
        log.info("Tuning for chrF + BLEU, since BLEU alone is too low to tune on: %.2f", score)
        references = [characters(list(map(" ".join, side))) for side in targets]
        return cls(bleu.references, characters(vocabulary.words), references)

    @property
    def metric(self) -> int:
        return BLEU if self.spellings is None else CHRF_AND_BLEU

    @property
    def name(self) -> str:
        return "BLEU" if self.spellings is None else "chrF + BLEU"

    def statistics(self, lists: Lists) -> Array:
        by_words = bleu_statistics(lists.words, lists.sentences, self.references)
        if self.spellings is None:
            return by_words
        texts = spelt(lists.words, self.spellings)
        return np.hstack([chrf_statistics(texts, lists.sentences, self.spelt_references), by_words])

    def score(self, lists: Lists) -> float:
        """The corpus score of the first hypothesis of each list."""
        totals = self.statistics(lists.firsts()).sum(axis=0, dtype=np.float64, keepdims=True)
        return metric_scores(self.metric, totals).item()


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
