"""A large text as word numbers, which take a tenth of the memory of lists of strings."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np

from mtcore.kernels.arrays import Array, Ragged
from mtcore.text.tokens import Sentence
from mtcore.text.vocabulary import Vocabulary


class CompactText(Sequence[Sentence]):
    def __init__(self, rows: Ragged, words: list[str]) -> None:
        self.rows = rows
        self.words = words

    @classmethod
    def of(cls, sentences: Iterable[Sentence]) -> "CompactText":
        if isinstance(sentences, CompactText):
            return sentences
        numbers = defaultdict[str, int](count().__next__)
        values, lengths = array("i"), array("i")
        for words in sentences:
            values.extend(map(numbers.__getitem__, words))
            lengths.append(len(words))
        return cls(Ragged.from_lengths(np.asarray(values), np.asarray(lengths)), list(numbers))

    def __len__(self) -> int:
        return self.rows.size

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        return [self.words[word] for word in self.rows.row(range(len(self))[index]).tolist()]

    def take(self, rows: Array) -> "CompactText":
        """Some sentences, by rising numbers."""
        is_taken = np.zeros(len(self), bool)
        is_taken[rows] = True
        values = self.rows.values[np.repeat(is_taken, self.rows.lengths)]
        return CompactText(Ragged.from_lengths(values, self.rows.lengths[rows]), self.words)

    def encoded(self, spelling: Callable[[str], str]) -> tuple[Ragged, Vocabulary]:
        """As `encode`: the ids of the words' normalised spellings, commonest first."""
        counts = np.bincount(self.rows.values, minlength=len(self.words))
        used = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        forms = [spelling(self.words[word]) for word in used.tolist()]
        vocabulary = Vocabulary(dict.fromkeys(forms))
        ids = np.zeros(len(self.words), np.int32)
        ids[used] = vocabulary.ids(forms)
        return self.rows.with_values(ids[self.rows.values]), vocabulary
