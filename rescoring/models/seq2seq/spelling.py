"""The letter n-grams of a word, whose vectors add to the word's own (Bojanowski et al. 2017).

Inflections and compounds thus learn from each other, and an unknown word still has a meaning.
"""

import math
from collections import Counter
from unicodedata import east_asian_width

from mtcore.text.unicode_forms import standard_token
from rescoring.models.alphabet import MOST_PIECES, Alphabet, Symbols

_LETTERS = 4


class Spelling:
    """The n-grams that two words of a vocabulary share. Their ids come after the words'.

    A model's file holds only its words, so a change here would break stored models.
    """

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self.words = len(symbols.vocabulary)
        whole_words = [] if symbols.pieces else symbols.vocabulary.words
        counts = Counter(ngram for word in whole_words for ngram in _ngrams(word))
        shared = (ngram for ngram, count in counts.items() if count > 1)
        self._ids = {ngram: k for k, ngram in enumerate(shared, self.words)}
        self.size = self.words + len(self._ids)
        self.alphabet = Alphabet(self._of_word, lambda: symbols.unigrams)

    def ngram_ids(self, word: str) -> list[int]:
        """The ids of a word's letter n-grams. A long word gives only some, at even steps."""
        ids = [self._ids[ngram] for ngram in _ngrams(word) if ngram in self._ids]
        return ids[:: math.ceil(len(ids) / (MOST_PIECES - 1)) or 1]

    def _of_word(self, word: str) -> list[int]:
        return self._symbols.ids_of(word) + self.ngram_ids(standard_token(word, straighten=False))


def _ngrams(word: str) -> list[str]:
    """A wide character, as of Chinese, Japanese or Korean, says enough to count by itself too."""
    marked = f" {word.lower()} "
    runs = [marked[k : k + _LETTERS] for k in range(len(marked) - _LETTERS + 1)]
    wide = [letter for letter in word if east_asian_width(letter) == "W"]
    return list(dict.fromkeys(runs + wide))
