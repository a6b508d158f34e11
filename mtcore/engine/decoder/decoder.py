"""The decoder for one system and one input, which it can translate under any weights."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mtcore.engine.decoder.nbest_paths import Translations, translate_sentence
from mtcore.engine.decoder.stack_search import MAX_DISTORTION, Search, Source
from mtcore.engine.decoder.translation_options import COLUMNS, OptionPool, Options
from mtcore.errors import LopsideError, log
from mtcore.formats.arpa import load_arpa
from mtcore.formats.moses_ini import LINEAR_ORDERING, UNKNOWN_PENALTY, System
from mtcore.formats.nbest import Hypothesis
from mtcore.formats.weights import Weights
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.threads import slices, thread_map
from mtcore.progress import progress
from mtcore.text.tokens import MAX_TOKENS, Sentence

Matrices = Sequence[Sequence[Array]]
"""For each sentence, the LOP matrix of each piece of `MAX_TOKENS` tokens."""

MAX_NBEST = 10_000
_THOROUGH_POPS_PER_STACK_ENTRY = 25


class Decoded(NamedTuple):
    """One sentence's translations, best first."""

    words: Ragged  # in the decoder's vocabulary
    values: Array  # [translation, feature]
    segments: Ragged  # [phrase, 3]: source start, source end, target length


class Decoder:
    """Loads only what the sentences need. `matrices` are their LOP matrices, if the system asks."""

    def __init__(
        self,
        system: System,
        sentences: Sequence[Sentence],
        threads: int = 1,
        matrices: Matrices | None = None,
    ) -> None:
        if (LINEAR_ORDERING in system.weights) != (matrices is not None):
            raise LopsideError(
                "Give --lop if, and only if, the system has a LinearOrdering feature."
            )
        self.system, self._threads, self._matrices = system, threads, matrices
        self._model = load_arpa(system.language_model)
        self._pool = OptionPool.load(system, self._model, sentences)
        self.vocabulary = self._pool.vocabulary
        if too_long := sum(len(sentence) > MAX_TOKENS for sentence in sentences):
            log.warning(
                "%d sentences have over %d tokens: decoding in pieces", too_long, MAX_TOKENS
            )

    def columns(self, name: str) -> slice:
        """Where a feature's values are in a vector."""
        return slice(COLUMNS[name], COLUMNS[name] + len(self.system.weights[name]))

    def vector(self, weights: Weights) -> Array:
        vector = np.zeros(self._pool.values.shape[1])
        for name, values in weights.items():
            vector[self.columns(name)] = values
        return vector

    def decode(self, weights: Array, count: int = 1) -> Iterator[Decoded]:
        if not 1 <= count <= MAX_NBEST:
            raise LopsideError(f"Cannot list {count} translations. Ask for 1 to {MAX_NBEST}.")
        system, limit = self.system, self.system.distortion_limit
        search = Search(
            self._pool.select(weights, system.table_limit),
            self._model.automaton,
            weights,
            limit if 0 <= limit < MAX_DISTORTION else MAX_DISTORTION,
            system.stack_size,
            system.pop_limit or _THOROUGH_POPS_PER_STACK_ENTRY * system.stack_size,
        )
        sentences = progress(range(self._pool.spans.size), "Decoding", self._pool.spans.size)
        return thread_map(lambda k: self._decode(search, k, count), sentences, self._threads)

    def nbest(self, count: int = 1) -> Iterator[list[Hypothesis]]:
        """Each sentence's list under the system's own weights, with Moses' feature values."""
        weights, labels = self.vector(self.system.weights), self.system.labels
        shown = [
            name for name in COLUMNS if name in self.system.weights and name != UNKNOWN_PENALTY
        ]
        columns = {labels.get(name, name): self.columns(name) for name in shown}
        for sentence, (words, values, segments) in enumerate(self.decode(weights, count)):
            rows = zip(
                self.vocabulary.decode(words), values.tolist(), values @ weights, segments.rows()
            )
            yield [
                Hypothesis.of(
                    sentence,
                    tokens,
                    {label: row[where] for label, where in columns.items()},
                    total,
                    _format_segments(phrases),
                )
                for tokens, row, total, phrases in rows
            ]

    def _decode(self, search: Search, sentence: int, count: int) -> Decoded:
        size = len(self._pool.spans.row(sentence))
        if size <= MAX_TOKENS:
            found = translate_sentence(search, self._source(sentence, slice(0, size)), count)
            return _spell(search.options, found)
        phrases, values = [], []
        for piece in slices(size, MAX_TOKENS):
            found = translate_sentence(search, self._source(sentence, piece), 1)
            phrases.append(found.phrases.values + np.array([0, piece.start, piece.start]))
            values.append(found.values)
        whole = Ragged.from_lengths(np.concatenate(phrases), [sum(map(len, phrases))])
        return _spell(search.options, Translations(whole, np.sum(values, axis=0)))

    def _source(self, sentence: int, piece: slice) -> Source:
        spans = self._pool.spans.row(sentence)[piece]
        longest = np.flatnonzero((spans >= 0).any(axis=0)).max(initial=0) + 1
        swaps = np.zeros((0, 0))
        if self._matrices is not None and len(spans):
            matrix = self._matrices[sentence][piece.start // MAX_TOKENS].astype(np.float64)
            swaps = np.pad(np.triu(matrix.T - matrix).cumsum(axis=1), ((0, 0), (1, 0)))
        return Source(np.ascontiguousarray(spans[:, :longest]), swaps)


def _spell(options: Options, found: Translations) -> Decoded:
    words = options.words.take(found.phrases.values[:, 0])
    segments = found.phrases.with_values(
        np.column_stack([found.phrases.values[:, 1:], words.lengths])
    )
    return Decoded(Ragged(words.values, words.offsets[segments.offsets]), found.values, segments)


def _format_segments(phrases: list[list[int]]) -> str:
    def span(start: int, end: int) -> str:
        return str(start) if end == start + 1 else f"{start}-{end - 1}"

    at = 0
    return " ".join(
        [f"{span(start, end)}={span(at, at := at + size)}" for start, end, size in phrases]
    )
