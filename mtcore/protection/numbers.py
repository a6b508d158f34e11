"""Numbers: the digits that a translation must keep, and the marks that a corpus gives them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from mtcore.text.tokens import Sentence, unescape

_DIGITS = re.compile(r"\d+")
_GROUP_MARK = re.compile(r"(?<=\d)[.,](?=\d{3}(?!\d))")
_DECIMAL = re.compile(r"(?<![\w.,])\d+([.,])\d(?![\w.,]?\d)")  # two decimals could be a time
_GROUPED = re.compile(r"(?<![\w.,])\d{1,3}([., ])000(?!\d)")
_FEWEST_EXAMPLES = 3
_LONGEST_SPELT = 2
_OFTEN = 0.25


def numbers_in(token: str, small_are_free: bool = False) -> tuple[str, ...]:
    """Its runs of digits, in ASCII and with no marks between thousands."""
    if token.isalpha():
        return ()
    runs = _DIGITS.findall(_GROUP_MARK.sub("", unescape(token)))
    plain = ("".join(str(unicodedata.decimal(digit)) for digit in run) for run in runs)
    return tuple(run for run in plain if not small_are_free or len(run) > _LONGEST_SPELT)


def spells_small_numbers(source: Sequence[Sentence], target: Sequence[Sentence]) -> bool:
    """Whether one side often has a word for the other's number under 100, as March for 3月."""
    numbered = {word for word in set(chain(*source, *target)) if numbers_in(word)}
    unmatched = total = 0
    for pair in zip(source, target, strict=True):
        if not numbered.isdisjoint(chain(*pair)):
            ours, theirs = map(_small_numbers, pair)
            unmatched += (ours - theirs).total() + (theirs - ours).total()
            total += (ours | theirs).total()
    return unmatched > _OFTEN * total + _FEWEST_EXAMPLES


def _small_numbers(words: Sentence) -> Counter[str]:
    return Counter(run for word in words for run in numbers_in(word) if len(run) <= _LONGEST_SPELT)


class NumberMarks(NamedTuple):
    """One side's decimal mark and its mark between thousands. Both are empty if it shows none."""

    decimal: str = ""
    group: str = ""

    @classmethod
    def learn(cls, sentences: Iterable[Sentence]) -> "NumberMarks":
        text = "\n".join(map(" ".join, sentences))
        decimals = Counter(_DECIMAL.findall(text))
        if decimals.total() < _FEWEST_EXAMPLES:
            return cls()
        decimal = decimals.most_common(1)[0][0]
        groups = Counter(mark for mark in _GROUPED.findall(text) if mark != decimal)
        return cls(decimal, groups.most_common(1)[0][0] if groups else ".,".replace(decimal, ""))

    def rewrite(self, number: str, other: "NumberMarks") -> str:
        """A number with the other side's marks. One that ours do not explain stays as it is."""
        if self.decimal == other.decimal or not (self.decimal and other.decimal):
            return number
        point, group = re.escape(self.decimal), re.escape(".,".replace(self.decimal, ""))
        valid = rf"(\d+|[1-9]\d{{0,2}}(?:[{group}\s]\d{{3}})+)(?:{point}(\d+))?"
        if not (found := re.fullmatch(valid, number)):
            return number
        whole = re.sub(r"\D", other.group, found[1])
        return whole + other.decimal + found[2] if found[2] else whole
