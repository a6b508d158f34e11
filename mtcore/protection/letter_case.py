"""ALL CAPS and Title Case: a system sees the usual spellings, and its output gets the capitals."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from mtcore.protection.text_rules import TextRules
from mtcore.text.languages import capitalised, upper
from mtcore.text.tokens import Sentence

_LONGEST_SMALL_WORD = 3


class Capitals(NamedTuple):
    """The capitals that were taken from a sentence."""

    style: Literal["", "upper", "title", "headline"] = ""
    """A headline is in Title Case, but for its small words."""
    stressed: Collection[int] = ()
    """The single words that were all in capitals."""

    def restored_in(
        self, words: Sentence, linked: Collection[int], language: str | None
    ) -> Sentence:
        """A translation with these capitals. `linked` are its words for the stressed ones."""
        if self.style == "upper":
            return [upper(word, language) for word in words]
        if self.style:
            shortest = _LONGEST_SMALL_WORD + 1 if self.style == "headline" else 1
            words = [capitalised(w, language) if len(w) >= shortest else w for w in words]
        return [upper(word, language) if k in linked else word for k, word in enumerate(words)]


def without_capitals(words: Sentence, rules: TextRules) -> tuple[Sentence, Capitals]:
    """The words as the corpus usually spells them, and the capitals that this took."""
    if not any(map(str.isupper, words)) and any(map(_is_long_and_lower, words)):
        return words, Capitals()  # as most sentences are
    cased = [word for word in words if word[0].isupper() or word[0].islower()]
    if style := _style(cased, rules):
        first = words.index(cased[0])
        usual = list(map(rules.usual_spelling, words))
        usual[first] = capitalised(usual[first], rules.language)
        return usual, style
    stressed = {k for k, word in enumerate(words) if word.isupper() and rules.is_stressed(word)}
    usual = [rules.usual_spelling(w) if k in stressed else w for k, w in enumerate(words)]
    return usual, Capitals(stressed=stressed)


def _is_long_and_lower(word: str) -> bool:
    return word[0].islower() and len(word) > _LONGEST_SMALL_WORD


def _style(cased: Sentence, rules: TextRules) -> Capitals | None:
    """The style of a whole sentence. Names and acronyms alone show none."""
    if any(map(_is_long_and_lower, cased)):
        return None
    if all(word.replace("ß", "").isupper() for word in cased):
        return Capitals("upper") if any(map(rules.is_stressed, cased)) else None
    raised = sum(word.istitle() and rules.is_usually_lower(word) for word in cased[1:])
    if all(word[0].isupper() for word in cased):
        return Capitals("title") if raised else None
    return Capitals("headline") if raised > 1 else None
