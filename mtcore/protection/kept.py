"""What every translation of a sentence must have: its stand-ins, numbers and unknown words."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, filterfalse, repeat

from mtcore.protection.numbers import numbers_in
from mtcore.protection.stand_ins import stand_ins_in
from mtcore.text.subword_marks import join_pieces
from mtcore.text.tokens import Sentence, cache_words, unescape


@dataclass(frozen=True)
class Kept:
    """The parts of a `source` that must survive. All words have the engine's letter case."""

    source: Sentence
    unknown: Collection[str] = ()
    small_are_free: bool = False
    has_pieces: bool = False
    """If so, a translation may give an unknown word a suffix."""

    def is_in(self, tokens: Sentence) -> bool:
        """Whether an engine's tokens have all of it, and no other number or stand-in."""
        words = join_pieces(tokens) if self.has_pieces else tokens
        return self._has_all(words)

    def needs(self, unit: str) -> bool:
        """Whether a word, which may be in pieces with spaces between, is or holds a part of it."""
        word = "".join(join_pieces(unit.split(" "))) if self.has_pieces else unit
        return bool(self._items(word)) or unescape(word) in self.unknown

    def without_foreign(self, tokens: Sentence) -> Sentence:
        """The tokens, but for those with a number that the source lacks."""
        return [t for t in tokens if all(item in self._wanted for item in self._items(t))]

    def restored_in(self, words: Sentence) -> Sentence:
        """A translation's whole words, less what it invented, and with what it lost put back."""
        if self._has_all(words):
            return words
        missing = Counter(self._wanted)
        found = []
        for word in words:
            if (items := Counter(self._items(word))) <= missing:
                missing -= items
                found.append(word)
        lost_words = self._lost_words(found)
        for place, word in enumerate(self.source):
            items = Counter(self._items(word))
            lost = items & missing
            is_whole = lost == items and bool(items or lost_words[word] > 0)
            at = round(len(found) * place / len(self.source))
            found[at:at] = [word] if is_whole else lost.elements()
            missing -= lost
            lost_words[word] -= 1
        return found

    @cached_property
    def _wanted(self) -> list[str]:
        return self._fixed(self.source)

    def _has_all(self, words: Sentence) -> bool:
        return self._fixed(words) == self._wanted and not (self.unknown and self._lost_words(words))

    def _fixed(self, words: Sentence) -> list[str]:
        """The numbers and stand-ins, each of which must come exactly as often as in the source."""
        others = filterfalse(str.isalpha, words)
        return sorted(chain.from_iterable(map(_items_of, others, repeat(self.small_are_free))))

    def _items(self, word: str) -> Collection[str]:
        return _items_of(word, self.small_are_free)

    def _lost_words(self, words: Sentence) -> Counter[str]:
        lost: Counter[str] = Counter()
        is_copy = str.startswith if self.has_pieces else str.__eq__
        plain = list(map(unescape, words))
        for word in self.unknown:
            if (missing := self.source.count(word) - sum(map(is_copy, plain, repeat(word)))) > 0:
                lost[word] = missing
        return lost


@cache_words
def _items_of(word: str, small_are_free: bool) -> tuple[str, ...]:
    return (*numbers_in(word, small_are_free), *stand_ins_in(word))
