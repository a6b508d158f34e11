"""Translation options: the table entries that match an input, with their feature values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mtcore.engine.decoder.decoder_models import DecoderModels
from mtcore.formats import moses_ini as features
from mtcore.formats.moses_ini import System
from mtcore.formats.phrase_table import LOWEST_SCORE, hash_spans, phrases_among
from mtcore.kernels.arrays import Array, Ragged, offsets_of, ranges
from mtcore.kernels.hashing import SEED, build_index, find_all, hash_rows, mix_arrays
from mtcore.kernels.jit import kernel
from mtcore.text.tokens import Sentence
from mtcore.text.vocabulary import Vocabulary, encode

# Columns of a feature vector. The first six are the orientations, and the table's scores come last.
FORWARD = 3  # where the orientations to the next phrase begin
DISTORTION, LANGUAGE_MODEL, SECOND_MODEL, WORDS, PHRASES, UNKNOWN, LINEAR_ORDERING = range(6, 13)
TRANSLATION = 13
COLUMNS = {
    features.REORDERING: 0,
    features.DISTORTION: DISTORTION,
    features.LANGUAGE_MODEL: LANGUAGE_MODEL,
    features.SECOND_MODEL: SECOND_MODEL,
    features.WORD_PENALTY: WORDS,
    features.PHRASE_PENALTY: PHRASES,
    features.UNKNOWN_PENALTY: UNKNOWN,
    features.LINEAR_ORDERING: LINEAR_ORDERING,
    features.TRANSLATION: TRANSLATION,
}


class Options(NamedTuple):
    """The options that survive the table limit, best first within each source phrase."""

    starts: Array  # phrase p has options starts[p] to starts[p + 1]
    values: Array  # [option, feature], of which only the orientations depend on context
    words: Ragged
    fragments: Array  # [language model, word]: the same, as `FRAGMENT_STEP`s
    score: Array  # without the orientations and the language models
    estimate: Array  # with the language models' scores for the phrase out of context
    orientations: Array  # [option, 6], weighted
    state: Array  # a hash of the forward orientation scores, for recombination


@dataclass(frozen=True)
class OptionPool:
    """All the options for an input, before any weights prune them."""

    spans: Ragged  # for each input token, the phrase of each length that starts there, or -1
    starts: Array
    values: Array
    words: Ragged
    vocabulary: Vocabulary
    fragments: Array

    @classmethod
    def load(cls, system: System, models: DecoderModels, sentences: Sequence[Sentence]) -> Self:
        corpus, source_words = encode(sentences)
        word_hashes = hash_rows(source_words.spellings())
        span_hashes = hash_spans(corpus.with_values(word_hashes[corpus.values]))
        wanted = build_index(phrases_among(span_hashes))
        table, orientations = models.table.entries(wanted)

        # A word with no entry of its own is copied.
        alone = find_all(wanted, mix_arrays(np.full(len(word_hashes), SEED), word_hashes))
        copied = ~np.isin(alone, table.sources)
        copies = Ragged(word_hashes[copied], np.arange(copied.sum() + 1))
        targets = Ragged.join([table.targets, copies])
        spellings = table.spellings | dict(zip(word_hashes.tolist(), source_words.words))
        vocabulary = Vocabulary(spellings.values())
        words = find_all(build_index(np.fromiter(spellings, np.int64)), targets.values)

        sources, phrases = np.unique(np.append(table.sources, alone[copied]), return_inverse=True)
        found = find_all(build_index(wanted.keys[sources]), span_hashes.ravel())
        found = found.reshape(span_hashes.shape)
        longest = np.flatnonzero((found >= 0).any(axis=0)).max(initial=0) + 1
        spans = corpus.with_values(np.ascontiguousarray(found[:, :longest]))
        order = np.argsort(phrases, kind="stable")
        targets = targets.with_values(words).take(order)
        listed, copies_at = np.split(np.argsort(order, kind="stable"), [len(table.scores)])
        values = np.zeros((targets.size, TRANSLATION + table.scores.shape[1]), np.float32)
        values[listed, TRANSLATION:] = table.scores
        if system.reordering_table:
            values[listed, :DISTORTION] = orientations
        values[copies_at, UNKNOWN] = LOWEST_SCORE
        values[:, WORDS] = -targets.lengths
        values[:, PHRASES] = 1
        fragments = np.array(
            [m.fragments(targets, vocabulary.words) for m in models.language_models]
        )
        starts = offsets_of(np.bincount(phrases))
        return cls(spans, starts, values, targets, vocabulary, fragments)

    def select(self, weights: Array, limit: int) -> Options:
        """The best `limit` options of each phrase under the weights, or all if that is 0."""
        score = np.einsum("of,f->o", self.values[:, DISTORTION:], weights[DISTORTION:])
        model_weights = weights[LANGUAGE_MODEL:][: len(self.fragments), None]
        estimate = score + (model_weights * self._fragment_scores).sum(axis=0)
        order, starts = _best_first(self.starts, estimate, limit or len(estimate))
        values = self.values[order]
        places = ranges(self.words.offsets[order], self.words.lengths[order])
        words = places.with_values(self.words.values[places.values])
        score = score[order]
        estimate = estimate[order]
        fragments = self.fragments.take(places.values, axis=1)
        forward = values[:, FORWARD:DISTORTION].ravel().view(np.int32)
        state = hash_rows(Ragged(forward, 3 * np.arange(len(order) + 1)))
        orientations = values[:, :DISTORTION] * weights[:DISTORTION]
        return Options(starts, values, words, fragments, score, estimate, orientations, state)

    @cached_property
    def _fragment_scores(self) -> Array:
        """[language model, option]. An option with no words has none."""
        totals = np.pad(self.fragments["total"], ((0, 0), (1, 0)))
        return totals[:, self.words.offsets[1:]] * (self.words.lengths > 0)


@kernel
def _best_first(starts: Array, estimates: Array, limit: int) -> tuple[Array, Array]:
    """The best options of each phrase in turn, and where each phrase's start among them."""
    order = np.empty(len(estimates), np.int64)
    kept = np.zeros_like(starts)
    for phrase in range(len(starts) - 1):
        first = starts[phrase]
        ranks = np.argsort(-estimates[first : starts[phrase + 1]], kind="mergesort")[:limit]
        kept[phrase + 1] = kept[phrase] + len(ranks)
        for place, rank in enumerate(ranks):
            order[kept[phrase] + place] = first + rank
    return order[: kept[-1]], kept
