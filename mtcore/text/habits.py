"""How a corpus writes what models do not see: its capitals, its spaces and its quotation marks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

import regex

from mtcore.text.languages import capitalised
from mtcore.text.tokens import Sentence
from mtcore.text.truecasing import sentence_starts
from mtcore.text.unicode_forms import standard_form

Choice = TypeVar("Choice")

_LEAST_CAPITALS = 0.4
_LEAST_AGREEMENT = 0.8
_FEWEST_GAPS = 3

_QUOTE = regex.compile("['\"‘’‚‛“”„‟]")
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
_DIGITS = regex.compile(r"\p{N}+")


class Habits(NamedTuple):
    capitals: Sequence[str] = ()
    """The marks after which a word gets a capital. The start of a line is the empty mark."""
    gaps: dict[str, bool] = {}  # noqa: RUF012 (never changed)
    """For the shapes of two tokens, as `a ,`, whether a space stands between them."""
    quotes: dict[str, str] = {}  # noqa: RUF012
    """For a straight quotation mark in its role, as `" opens`, the mark that is written."""

    def with_capitals(self, tokens: Sentence, language: str | None) -> Sentence:
        return [
            capitalised(token, language) if start in self.capitals else token
            for token, start in zip(tokens, sentence_starts(tokens), strict=True)
        ]

    def with_gaps(self, tokens: Sentence, line: str) -> str:
        """The tokens, spaced as in `line` wherever the corpus has no habit of its own."""
        if not (self.gaps and tokens):
            return line
        gaps = map(self.gaps.get, _meetings(tokens), _gaps(tokens, line))
        return tokens[0] + "".join(" " * gap + t for gap, t in zip(gaps, tokens[1:], strict=True))

    def with_quotes(self, line: str) -> str:
        characters = list(line)
        for place, role in _quotes_in(line) if self.quotes else ():
            characters[place] = self.quotes.get(role, line[place])
        return "".join(characters)


def learn_capitals(sentences: Iterable[Sentence]) -> list[str]:
    """The marks after which the corpus often has a capital."""
    seen = defaultdict[str, list[bool]](list)
    for tokens in sentences:
        for token, start in zip(tokens, sentence_starts(tokens), strict=True):
            if start is not None and token[0].lower() != token[0].upper():
                seen[start].append(token[0].isupper())
    often = {mark: sum(cases) >= _LEAST_CAPITALS * len(cases) for mark, cases in seen.items()}
    like_line_starts = dict.fromkeys(".?!", often.get("", False))
    return sorted(mark for mark, is_habit in (like_line_starts | often).items() if is_habit)


def learn_gaps(lines: Iterable[tuple[Sentence, str]]) -> dict[str, bool]:
    """From raw lines with their tokens, the gaps beside punctuation that are mostly alike."""
    seen = _tally(
        pair
        for tokens, line in lines
        for pair in zip(_meetings(tokens), _gaps(tokens, line), strict=True)
    )
    return {
        meeting: gap
        for meeting, counts in sorted(seen.items())
        for gap, count in counts.most_common(1)
        if count >= max(_FEWEST_GAPS, _LEAST_AGREEMENT * counts.total()) and _is_learnt(meeting)
    }


def _is_learnt(meeting: str) -> bool:
    """Whether the gap between two tokens is one that the corpus' habit decides.

    Words are the segmenter's business, and a quotation mark's gaps depend on its role.
    """
    return bool(meeting.strip("a0 ")) and not {"'", '"'}.intersection(meeting.split())


def learn_quotes(lines: Iterable[str]) -> dict[str, str]:
    """The commonest mark in each role, where that is not the straight one."""
    seen = _tally((role, line[place]) for line in lines for place, role in _quotes_in(line))
    commonest = {role: counts.most_common(1)[0][0] for role, counts in sorted(seen.items())}
    return {role: mark for role, mark in commonest.items() if mark != role[0]}


def _tally(pairs: Iterable[tuple[str, Choice]]) -> dict[str, Counter[Choice]]:
    counts = defaultdict[str, Counter[Choice]](Counter)
    for key, choice in pairs:
        counts[key][choice] += 1
    return counts


def _meetings(tokens: Sentence) -> list[str]:
    """For each two neighbours, the shapes of the edges that meet."""
    shapes = (_DIGITS.sub("0", _LETTERS.sub("a", token)) for token in tokens)
    return [
        f"{left[-1 if left[-1] in 'a0' else -2 :]} {right[: 1 if right[0] in 'a0' else 2]}"
        for left, right in pairwise(shapes)
    ]


def _gaps(tokens: Sentence, line: str) -> list[bool]:
    """For each token but the last, whether a space follows it in the line."""
    spaces = set(accumulate(map(len, line.split())))
    return [end in spaces for end in accumulate(map(len, tokens[:-1]))]


def _quotes_in(line: str) -> Iterator[tuple[int, str]]:
    """The place and role of each quotation mark. Where spaces do not tell, `"` takes turns."""
    padded = f" {line} "
    is_open = False
    for match in _QUOTE.finditer(line):
        mark = standard_form(match[0])
        place = match.start()
        is_first = padded[place] in " (["
        is_last = padded[place + 2] in " .,;:?!)]"
        if mark == '"':
            is_open = is_first if is_first != is_last else not is_open
            yield place, f"{mark} {'opens' if is_open else 'closes'}"
        else:
            yield place, f"{mark} {'opens' if is_first and not is_last else 'closes'}"
