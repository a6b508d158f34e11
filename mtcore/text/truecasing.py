"""Truecasing as in Moses: a sentence's first word gets the spelling that it has elsewhere."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from mtcore.text.languages import lower
from mtcore.text.tokens import Sentence

SENTENCE_ENDS = (".", ":", "?", "!")


@dataclass(frozen=True)
class Truecaser:
    language: str | None
    usual: Sequence[str]
    """Each word's commonest spelling."""
    others: Sequence[str] | None
    """The rarer spellings, which stay inside a sentence. With None, any spelling does."""

    @classmethod
    def learn(cls, sentences: Iterable[Sentence], language: str | None) -> "Truecaser":
        """Learn each word's usual spelling. A capital at a sentence's start is no evidence."""
        counts = Counter(
            token
            for tokens in sentences
            for token, start in zip(tokens, sentence_starts(tokens), strict=True)
            if start is None or token[0].islower()
        )
        cased = [token for token, _ in counts.most_common() if token.lower() != token.upper()]
        usual = {lower(token, language): token for token in reversed(cased)}
        others = [token for token in cased if usual[lower(token, language)] != token]
        return cls(language, list(usual.values()), others)

    def recase(self, tokens: Sentence) -> Sentence:
        """The sentence with the usual spelling for first words, and for spellings never seen."""
        return [
            token if start is None and self._stays(token) else self._usual_spelling(token)
            for token, start in zip(tokens, sentence_starts(tokens), strict=True)
        ]

    def _stays(self, token: str) -> bool:
        return self.others is None or token in self._seen

    def _usual_spelling(self, token: str) -> str:
        return self._by_lower_case.get(lower(token, self.language), token)

    @cached_property
    def _seen(self) -> set[str]:
        return {*self.usual, *(self.others or ())}

    @cached_property
    def _by_lower_case(self) -> dict[str, str]:
        return {lower(word, self.language): word for word in self.usual}


def at_starts(tokens: Sentence, recase: Callable[[str], str]) -> Sentence:
    """The tokens, with the first word of each sentence recased."""
    pairs = zip(tokens, sentence_starts(tokens), strict=True)
    return [token if start is None else recase(token) for token, start in pairs]


def sentence_starts(tokens: Sentence) -> list[str | None]:
    """For a sentence's first word, the mark before it, or "" in a new line. Otherwise None."""
    starts: list[str | None] = [""]
    for token in tokens:
        if token in SENTENCE_ENDS:
            starts.append(token)
        else:
            is_waiting = starts[-1] is not None and not any(map(str.isalnum, token))
            starts.append(starts[-1] if is_waiting else None)
    return starts[:-1]
