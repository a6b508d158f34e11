"""The vocabulary of a word model: whole words, or SentencePiece pieces."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Self

import numpy as np

from mtcore.engine.ngram.automaton import END, SPECIAL_WORDS, UNKNOWN
from mtcore.io.model_file import ModelFile
from mtcore.kernels.arrays import Array, Ragged
from mtcore.text.tokens import Sentence, cache_words, respellings
from mtcore.text.vocabulary import Vocabulary
from third_party.preparation import Preparation, Preparations
from third_party.sentencepiece_subwords import Pieces, train_pieces

MOST_PIECES = 16
"""The rest of a longer word is not read."""


class Alphabet:
    """Turns units into ids. `unigrams` gives the log-probability of each id."""

    def __init__(
        self, of_word: Callable[[str], list[int]], unigrams: Callable[[], Array], end: int = END
    ) -> None:
        self.end = end
        self._unigrams = unigrams
        self._of_unit = cache_words(
            lambda unit: [k for word in unit.split(" ") for k in of_word(word)[:MOST_PIECES]]
        )

    def units(self, units: Iterable[str]) -> Ragged:
        return Ragged.from_rows(list(map(self._of_unit, units)))

    def sentences(self, sentences: Sequence[Sentence], ended: bool = True) -> Ragged:
        end = [self.end] if ended else []
        ids = (chain.from_iterable(map(self._of_unit, sentence)) for sentence in sentences)
        return Ragged.from_rows([[*row, *end] for row in ids])

    def unigrams(self, units: Sequence[str]) -> Array:
        ids = self.units(units)
        return np.bincount(ids.row_numbers(), self._unigrams()[ids.values], ids.size)


def cut(sentences: Sequence[Sentence], pieces: bytes) -> Sequence[Sentence]:
    """The sentences in the pieces of a SentencePiece model, if there is one."""
    return list(map(Pieces(pieces).split, sentences)) if pieces else sentences


class Symbols:
    """The vocabulary of a model that Lopside trains, with its counts and any pieces."""

    def __init__(self, words: Iterable[str], unigrams: Array, pieces: bytes = b"") -> None:
        self.vocabulary = Vocabulary(words, UNKNOWN)
        self.unigrams = unigrams
        self.pieces = pieces
        self._split = Pieces(pieces).of_word if pieces else lambda word: [word]
        self.alphabet = Alphabet(self.ids_of, lambda: unigrams)

    @classmethod
    def learn(cls, sentences: Sequence[Sentence], pieces: int, most: int | None = None) -> Self:
        """The symbols of some sentences.

        With `most`, words seen once are left out too, so that the model meets unknown ones.
        """
        model = train_pieces(sentences, pieces) if pieces else b""
        counts = Counter(chain.from_iterable(cut(sentences, model)))
        total = counts.total()
        fewest = 2 if most else 1
        common = (word for word, count in counts.most_common() if count >= fewest)
        words = [word for word in common if word not in SPECIAL_WORDS][:most]
        known = [counts[word] for word in words]
        frequencies = np.array([total - sum(known) + 1, 1, len(sentences), *known], np.float32)
        return cls([*SPECIAL_WORDS, *words], np.log(frequencies / frequencies.sum()), model)

    @classmethod
    def load(cls, words: list[str], arrays: dict[str, Array], side: str) -> Self:
        unigrams = arrays.pop(f"{side} unigrams")
        pieces = arrays.pop(f"{side} pieces")
        if unigrams.shape != (len(words),) or tuple(words[: END + 1]) != SPECIAL_WORDS:
            raise ValueError("the vocabulary does not fit its counts")
        return cls(words, unigrams, pieces.tobytes())

    def dump(self, side: str) -> dict[str, Array]:
        pieces = np.frombuffer(self.pieces, np.uint8)
        return {f"{side} unigrams": self.unigrams, f"{side} pieces": pieces}

    def ids_of(self, word: str) -> list[int]:
        """A word's ids, by its first known spelling. `<s>` and `</s>` as text are unknown words."""
        spelt = (self.vocabulary.ids(self._split(form)).tolist() for form in respellings(word))
        options = ([k if k > END else UNKNOWN for k in ids] for ids in spelt)
        return min(options, key=lambda ids: ids.count(UNKNOWN))


def saved_preparations(file: ModelFile, symbols: Mapping[str, Symbols]) -> Preparations:
    """Those in a model's file or, if it has none, what the vocabularies of its sides show."""
    if any(saved := Preparations.from_header(file.header)):
        return saved
    shown = {side: Preparation.of_vocabulary(own.vocabulary.words) for side, own in symbols.items()}
    return Preparations(**shown)
