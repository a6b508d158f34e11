"""Learn to rewrite a text in the spelling of another, such as train in that of dev.

A language with no settled orthography writes one sound in several ways: `qu` and `k`, `ü` and `+`.
A string is suspect if the text has it far more often than the model text. Its possible replacements
come from words that differ in nothing else. Of those, the rules are the ones that most raise the
share of character n-grams that the two texts have in common.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, groupby, starmap, takewhile
from operator import eq
from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array
from mtcore.text.character_ngrams import profile
from mtcore.text.tokens import Sentence

_MOST_LINES = 3000
_FEWEST_CHARACTERS = 10_000
"""A shorter model text may lack a string by chance."""
_LONGEST = 3
_LONGEST_SOUND = 2
_TIMES_AS_COMMON = 5.0
_LEAST_EXPECTED = 10.0
"""How often the model text would have a suspect string, if it were spelt like the other."""
_FEWEST_WORD_PAIRS = 3
_RULES_TO_TRY = 60
_ROUNDS = 4
_LEAST_GAIN = 0.003
"""Of the share of n-grams in common. Chance, or a difference of topic, gives less."""
_LEAST_FIT = 0.45
"""How well a rule's new n-grams must match the model text, beside those of the whole text."""
_ORDER = 5


class Rule(NamedTuple):
    """Lower-case strings, in which a space is the edge of a word."""

    old: str
    new: str

    @property
    def is_one_sound(self) -> bool:
        """Whether it changes no more than a letter or a digraph, apart from its context."""
        ends = (zip(self.old[::way], self.new[::way], strict=False) for way in (1, -1))
        context = max(sum(takewhile(bool, starmap(eq, letters))) for letters in ends)
        return max(map(len, self)) - context <= _LONGEST_SOUND

    def apply(self, text: str) -> str:
        return re.sub(re.escape(self.old), self._in_case_of, text, flags=re.IGNORECASE)

    def _in_case_of(self, found: re.Match[str]) -> str:
        if found[0].islower() or found[0] == self.old:
            return self.new
        return re.sub(r"\w", lambda first: first[0].upper(), self.new, count=1)


class Respelling(NamedTuple):
    rules: Sequence[Rule]
    foreign: Collection[str]
    """The `foreign_words` of the other language. Names and loans keep their spelling."""

    @classmethod
    def learn(
        cls, text: Sequence[Sentence], model: Sequence[Sentence], foreign: Collection[str]
    ) -> "Respelling":
        """The rules that make the text most like the model. There are none if the two agree."""
        sample, wanted = (_sample(sentences, foreign) for sentences in (text, model))
        is_enough = len(wanted) >= _FEWEST_CHARACTERS
        return cls(list(_rules(sample, wanted)) if is_enough else [], foreign)

    def apply(self, words: Sentence) -> Sentence:
        if not self.rules:
            return words
        respelt = list[str]()
        for is_foreign, run in groupby(words, lambda word: word.lower() in self.foreign):
            text = f" {' '.join(run)} "
            for rule in () if is_foreign else self.rules:
                text = rule.apply(text)
            respelt += filter(None, text.split(" "))
        return respelt or words


def foreign_words(sentences: Iterable[Sentence]) -> set[str]:
    return {word.lower() for word in set(chain.from_iterable(sentences)) if word[0].isalpha()}


def _sample(sentences: Sequence[Sentence], foreign: Collection[str]) -> str:
    step = len(sentences) // _MOST_LINES + 1
    words = (word.lower() for sentence in sentences[::step] for word in sentence)
    return f" {' '.join(word for word in words if word not in foreign)} "


def _rules(text: str, model: str) -> Iterator[Rule]:
    wanted = profile(model, _ORDER)
    for _ in range(_ROUNDS):
        start = text
        current = profile(text, _ORDER)
        gains = {r: _gain(current, text.replace(*r), wanted) for r in _candidates(text, model)}
        for rule in sorted(filter(gains.get, gains), key=gains.__getitem__, reverse=True):
            if _gain(current, text.replace(*rule), wanted):  # even after the better rules
                text = text.replace(*rule)
                current = profile(text, _ORDER)
                yield rule
        if text == start:
            return


def _gain(before: Array, respelt: str, wanted: Array) -> float:
    """How much a rule raises the share of n-grams in common, or 0 if it is too weak to trust."""
    after = profile(respelt, _ORDER)
    shared = np.minimum(after, wanted).sum()
    gain = shared - np.minimum(before, wanted).sum()
    moved = np.abs(after - before).sum() / 2
    return gain if gain >= max(_LEAST_GAIN, _LEAST_FIT * moved * shared) else 0.0


def _candidates(text: str, model: str) -> list[Rule]:
    """The suspects with their spaces or accents gone, and their best attested replacements."""
    suspects = _suspects(text, model)
    if not suspects:
        return []
    known = set(model.split())
    fillings = defaultdict[tuple[str, str], list[str]](list)
    for word in sorted(known):
        for before, middle, after in _cuts(word):
            fillings[before, after].append(middle)
    evidence = Counter(
        Rule(old, new)
        for word in sorted(set(text.split()) - known)
        for before, old, after in _cuts(word)
        if old in suspects and len(before + after) > _LONGEST
        for new in fillings.get((before, after), ())
    )
    attested = [r for r, n in evidence.most_common() if n >= _FEWEST_WORD_PAIRS and r.is_one_sound]
    plainer = (Rule(old, _plain(old)) for old in suspects if len(old) == 1 or _is_loose_mark(old))
    return [*attested[:_RULES_TO_TRY], *(rule for rule in plainer if rule.old != rule.new)]


def _suspects(text: str, model: str) -> dict[str, None]:
    """In the text's order, the strings that the model text avoids. Digits are no spelling."""
    counts, wanted = (
        Counter(side[k : k + n] for n in range(1, _LONGEST + 1) for k in range(len(side) - n + 1))
        for side in (text, model)
    )
    scale = len(model) / len(text)
    return {
        string: None
        for string, count in counts.items()
        if count * scale >= max(_LEAST_EXPECTED, _TIMES_AS_COMMON * wanted[string])
        and not any(map(str.isdigit, string))
    }


def _cuts(word: str) -> Iterator[tuple[str, str, str]]:
    padded = f" {word} "
    for start in range(len(padded)):
        for end in range(start, min(start + _LONGEST, len(padded)) + 1):
            yield padded[:start], padded[start:end], padded[end:]


def _is_loose_mark(string: str) -> bool:
    """Whether it is an apostrophe that a tokeniser may have cut from its word."""
    return string.strip() == "'"


def _plain(string: str) -> str:
    return unicodedata.normalize("NFD", string.strip())[:1]
