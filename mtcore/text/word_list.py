"""Many words in one string, which loads at once and takes a tenth of the memory of a set."""

from bisect import bisect_left
from collections.abc import Callable, Iterable

from mtcore.text.tokens import cache_words

Key = Callable[[str], str]
Finder = Callable[[str], str | None]


def listed(words: Iterable[str], key: Key = str) -> str:
    """The distinct words in the order of their keys, with spaces between."""
    return " ".join(sorted(set(words), key=lambda word: (key(word), word)))


def finder(text: str, key: Key = str) -> Finder:
    """A function from a key to its word in a text that is `listed` by such keys."""

    def word_at(place: int) -> str:
        end = text.find(" ", place)
        return text[text.rfind(" ", 0, place) + 1 : end if end >= 0 else None]

    @cache_words
    def find(wanted: str) -> str | None:
        word = word_at(bisect_left(range(len(text)), wanted, key=lambda k: key(word_at(k))))
        return word if word and key(word) == wanted else None

    return find
