"""Words to integers and back."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain, repeat

import numpy as np

from mtcore.kernels.arrays import Array, Ragged
from mtcore.text.tokens import Sentence


class Vocabulary:
    """A fixed list of words. Any other word gets the id `unknown`."""

    def __init__(self, words: Iterable[str], unknown: int = -1) -> None:
        self.words = list(words)
        self.unknown = unknown

    @classmethod
    def of(
        cls, sentences: Iterable[Sentence], reserved: Sequence[str] = (), min_count: int = 1
    ) -> "Vocabulary":
        """The reserved words, of which the first stands for unknown ones, then all by frequency."""
        counts = Counter(chain.from_iterable(sentences)).most_common()
        words = [word for word, count in counts if count >= min_count and word not in reserved]
        return cls([*reserved, *words], 0 if reserved else -1)

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, word: str) -> int:
        return self._ids.get(word, self.unknown)

    def ids(self, words: Iterable[str]) -> Array:
        return np.fromiter(map(self._ids.get, words, repeat(self.unknown)), np.int32)

    def encode(self, sentences: Sequence[Sentence]) -> Ragged:
        ids = self.ids(chain.from_iterable(sentences))
        return Ragged.from_lengths(ids, [len(sentence) for sentence in sentences])

    def decode(self, rows: Ragged) -> list[Sentence]:
        return [[self.words[index] for index in row] for row in rows.rows()]

    def spellings(self) -> Ragged:
        return spellings_of(self.words)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))


def spellings_of(words: Sequence[str]) -> Ragged:
    """The UTF-8 bytes of each word, for kernels that write or match text."""
    encoded = list(map(str.encode, words))
    data = np.frombuffer(bytearray(b"".join(encoded)), np.uint8)
    return Ragged.from_lengths(data, list(map(len, encoded)))


def encode(
    sentences: Sequence[Sentence], spelling: Callable[[str], str] = str
) -> tuple[Ragged, Vocabulary]:
    """A corpus as ids, and its vocabulary. `spelling` normalises each type, and may merge some."""
    types = Vocabulary.of(sentences)
    forms = [spelling(word) for word in types.words]
    vocabulary = Vocabulary(dict.fromkeys(forms))
    corpus = types.encode(sentences)
    return corpus.with_values(vocabulary.ids(forms)[corpus.values]), vocabulary
