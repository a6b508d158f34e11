"""What feature templates know of a token: its word, its ending, its classes and its tag."""

import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from mtcore.io.model_file import ModelFile
from mtcore.kernels.arrays import Array, Ragged
from mtcore.text.tokens import cache_words, normal_form
from mtcore.text.vocabulary import Vocabulary, encode
from reorder.examples import Text
from reorder.scorers.word_classes import induce_classes

WORD, ENDING, IS_PUNCTUATION, TAG = range(4)
"""Columns of a token's attributes. Its classes follow, and with no tags the first is its tag."""

_RARE = " "  # no token holds a space, so stand-ins that start with one clash with no word
_MIN_COUNT = 3
_MIN_ENDING_TYPES = 10


class Lexicon:
    """The known words, in normal form. A rare or new word goes by its longest common ending."""

    def __init__(self, vocabulary: Vocabulary, attributes: Array) -> None:
        self._vocabulary = vocabulary
        self._attributes = attributes
        self._entry = cache_words(lambda token: _look_up(vocabulary, normal_form(token)))

    @classmethod
    def learn(cls, text: Text, class_counts: Sequence[int]) -> "Lexicon":
        corpus, types = encode(text.words, normal_form)
        is_common = np.bincount(corpus.values) >= _MIN_COUNT
        words = [word for word, common in zip(types.words, is_common, strict=True) if common]
        rare = (word for word, common in zip(types.words, is_common, strict=True) if not common)
        endings = Vocabulary.of((list(_stand_ins(w)) for w in rare), [_RARE], _MIN_ENDING_TYPES)
        vocabulary = Vocabulary([*endings.words, *words])
        entries = np.array([_look_up(vocabulary, word) for word in types.words])
        corpus = corpus.with_values(entries[corpus.values])
        classes = [induce_classes(corpus, len(vocabulary), count) for count in class_counts]
        codes = [_code(word[-2:]) for word in vocabulary.words]
        is_mark = [_is_punctuation(word) for word in vocabulary.words]
        columns: list[Any] = [np.arange(len(vocabulary)), codes, is_mark, classes[0], *classes]
        return cls(vocabulary, np.column_stack(columns).astype(np.int32))

    @classmethod
    def load(cls, file: ModelFile) -> "Lexicon":
        return cls(Vocabulary(file.header["words"]), file.arrays["attributes"])

    def __len__(self) -> int:
        return len(self._vocabulary)

    def dump(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return {"words": self._vocabulary.words}, {"attributes": self._attributes}

    def describe(self, text: Text) -> Ragged:
        """[token, attribute]."""
        entries = np.fromiter(map(self._entry, chain.from_iterable(text.words)), np.int32)
        attributes = self._attributes[entries]
        if text.tags is not None:
            attributes[:, TAG] = list(map(_code, chain.from_iterable(text.tags)))
        return Ragged.from_lengths(attributes, text.lengths)


def _stand_ins(word: str) -> Iterator[str]:
    if any(map(str.isdigit, word)):
        yield f"{_RARE}0"
    yield from (f"{_RARE}{word[-length:]}" for length in (3, 2, 1) if length < len(word))


def _look_up(vocabulary: Vocabulary, word: str) -> int:
    entries = (vocabulary[spelling] for spelling in chain([word], _stand_ins(word), [_RARE]))
    return next(entry for entry in entries if entry >= 0)


@lru_cache(1 << 12)
def _code(text: str) -> int:
    return zlib.crc32(text.encode()) >> 1


def _is_punctuation(word: str) -> bool:
    return all(unicodedata.category(character)[0] == "P" for character in word)
