"""The decoder for one system and one input, which it can translate under any weights."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise, starmap
from typing import NamedTuple

import numpy as np

from mtcore.engine.decoder.decoder_models import DecoderModels
from mtcore.engine.decoder.hypotheses import Search
from mtcore.engine.decoder.nbest_paths import Translations, translate_sentences
from mtcore.engine.decoder.stack_search import MAX_DISTORTION
from mtcore.engine.decoder.translation_options import COLUMNS, OptionPool, Options
from mtcore.engine.engine_protocol import Decoding, Matrices
from mtcore.errors import LopsideError, log
from mtcore.formats.moses_ini import LINEAR_ORDERING, UNKNOWN_PENALTY, System
from mtcore.formats.nbest import Hypothesis
from mtcore.formats.weights import Weights
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.threads import slices, thread_map
from mtcore.progress import progress
from mtcore.text.tokens import MAX_TOKENS, Sentence, cuts_of

MAX_NBEST = 10_000
_THOROUGH_POPS_PER_STACK_ENTRY = 25
_HYPOTHESES_AT_ONCE = 250


class Decoded(NamedTuple):
    """One sentence's translations, best first."""

    words: Ragged  # in the decoder's vocabulary
    values: Array  # [translation, feature]
    segments: Ragged  # [phrase, 3]: source start, source end, target length


class Decoder:
    """A phrase-based decoder for some sentences.

    Loads only the table entries that `sentences` need. LinearOrdering needs `matrices`.
    """

    def __init__(
        self,
        system: System,
        sentences: Sequence[Sentence],
        threads: int = 1,
        matrices: Matrices | None = None,
        models: DecoderModels | None = None,
    ) -> None:
        if (LINEAR_ORDERING in system.weights) != (matrices is not None):
            raise LopsideError("Give --lop if and only if the system has a LinearOrdering feature.")
        self.system = system
        self._threads = threads
        self._matrices = matrices
        models = models or DecoderModels.of(system)
        self._automata = [model.automaton for model in models.language_models]
        self._pool = OptionPool.load(system, models, sentences)
        self.vocabulary = self._pool.vocabulary
        if count := sum(len(sentence) > MAX_TOKENS for sentence in sentences):
            log.warning("%d sentences have over %d tokens: decoding in pieces", count, MAX_TOKENS)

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
        system = self.system
        models = self._automata[0], self._automata[-1]
        limit = self.system.distortion_limit
        options = self._pool.select(weights, system.table_limit)
        distortion = limit if 0 <= limit < MAX_DISTORTION else MAX_DISTORTION
        pops = system.pop_limit or _THOROUGH_POPS_PER_STACK_ENTRY * system.stack_size
        search = Search(
            options, *models, weights, distortion, system.stack_size, pops, system.early_distortion
        )
        size = self._pool.spans.size
        runs = slices(size, max(min(_HYPOTHESES_AT_ONCE // count, size // self._threads), 1))
        found = thread_map(
            lambda run: self._decode(search, run, count),
            progress(runs, "Decoding", len(runs)),
            self._threads,
        )
        return chain.from_iterable(found)

    def nbest(self, count: int = 1) -> Iterator[list[Hypothesis]]:
        """Each sentence's list under the system's own weights, with Moses' feature values."""
        weights = self.vector(self.system.weights)
        labels = self.system.labels
        shown = self.system.weights.keys() - {UNKNOWN_PENALTY}
        columns = {labels.get(name, name): self.columns(name) for name in COLUMNS if name in shown}
        for sentence, (words, values, segments) in enumerate(self.decode(weights, count)):
            features = ({name: row[at] for name, at in columns.items()} for row in values.tolist())
            spans = map(_format_segments, segments.rows())
            rows = zip(self.vocabulary.decode(words), features, values @ weights, spans)
            yield [Hypothesis.of(sentence, *fields) for fields in rows]

    def _decode(self, search: Search, run: slice, count: int) -> list[Decoded]:
        """An over-long sentence gets one translation, which joins those of its pieces."""
        spans = self._pool.spans.take(np.arange(run.start, run.stop))
        cuts = list(map(cuts_of, spans.lengths.tolist()))
        lengths = [piece.stop - piece.start for pieces in cuts for piece in pieces]
        counts = np.array([1 if len(pieces) > 1 else count for pieces in cuts for _ in pieces])
        swaps = Ragged.from_lengths(np.zeros(0), [0] * len(lengths))
        if self._matrices is not None:
            rewards = [_swaps(matrix) for own in self._matrices[run] for matrix in own]
            swaps = Ragged.from_lengths(np.concatenate(rewards), list(map(len, rewards)))
        pieces = Ragged.from_lengths(spans.values, lengths)
        found = iter(translate_sentences(search, pieces, swaps, counts))
        return _in_words(search.options, [_joined([next(found) for _ in own]) for own in cuts])


def decoding(system: System, models: DecoderModels, threads: int = 1) -> Decoding:
    return lambda sentences, matrices, nbest: list(
        Decoder(system, sentences, threads, matrices, models).nbest(nbest)
    )


def _swaps(matrix: Array) -> Array:
    preferences = np.triu(matrix.T.astype(np.float64) - matrix)
    return np.pad(preferences.cumsum(axis=1), ((0, 0), (1, 0))).ravel()


def _joined(pieces: list[Translations]) -> Translations:
    if len(pieces) == 1:
        return pieces[0]
    shift = np.array([0, MAX_TOKENS, MAX_TOKENS])
    phrases = np.concatenate([p.phrases.values + k * shift for k, p in enumerate(pieces)])
    values = np.sum([piece.values for piece in pieces], axis=0)
    return Translations(Ragged.from_lengths(phrases, [len(phrases)]), values)


def _in_words(options: Options, found: list[Translations]) -> list[Decoded]:
    phrases = Ragged.join(own.phrases for own in found)  # [phrase, 3]: option, source start, end
    words = options.words.take(phrases.values[:, 0])
    segments = phrases.with_values(np.column_stack([phrases.values[:, 1:], words.lengths]))
    sentences = Ragged(words.values, words.offsets[phrases.offsets])
    runs = starmap(slice, pairwise(accumulate((len(own.values) for own in found), initial=0)))
    return [
        Decoded(sentences.run(rows), own.values, segments.run(rows))
        for own, rows in zip(found, runs)
    ]


def _format_segments(phrases: list[list[int]]) -> str:
    def span(start: int, end: int) -> str:
        return str(start) if end == start + 1 else f"{start}-{end - 1}"

    at = 0
    pairs = [f"{span(start, end)}={span(at, at := at + size)}" for start, end, size in phrases]
    return " ".join(pairs)
