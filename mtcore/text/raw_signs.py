"""The signs that tell raw text from tokenised text, and the marks that a corpus uses as letters.

Every function takes text in its standard form, with no escapes.
"""

from collections import Counter
from collections.abc import Sequence

import regex

from mtcore.text.scripts import UNSPACED, is_unsegmented, language_of_script
from mtcore.text.subword_marks import CONTINUES, WORD_START

ELIDING = ("en", "fr", "it")
"""The languages whose words are cut at an apostrophe."""

_WORD_END = r"""[\p{L}\p{M}+)"]"""
_GLUED = regex.compile(
    rf"""{_WORD_END}[,;?!।،؟]["')»]*(?!\S)|[\p{{L}}\p{{M}}][。、，？！]|(?<!\S)[("¿¡«]\p{{L}}"""
)
_GLUED_STOP = regex.compile(rf"""[^.]*(?:{_WORD_END}{{2}}|\d{{3}})\.["')»]*""")
_JAPANESE_CLAUSE = regex.compile(r"\S*\p{Han}[がはを]\p{Han}\S*")
_ELISION = regex.compile(r"(?i)(?!n't$).*\p{L}'\p{L}")
_DETACHED = regex.compile(
    r"(?<!\S)(?:[.,。、，।،]|'(?:s|t|m|d|re|ve|ll)|n't|@-@|(?:qu|\pL)')(?!\S)"
)
_DETACHED_QUESTION = regex.compile(r" [?!](?!\S)")
_ABBREVIATION = regex.compile(r"(?<!\S)(\S+\.) +\p{Ll}")

_POSSIBLE_LETTERS = "+':·`´^~=*!"
_WORD_WITH_MARK = regex.compile(rf"(?<=[\p{{L}}\p{{M}}])(?<! n)[{_POSSIBLE_LETTERS}](?=\p{{L}})")
"""The `n't` of tokenised English is no such word."""

_LEAST_RAW_SHARE = 0.02
_TOKENISED_LINES_FOR_EACH_RAW = 10
_LEAST_INSIDE_SHARE = 0.25
_LEAST_WORD_SHARE = 0.01
_FEWEST_WORDS = 3


def has_pieces(line: str) -> bool:
    return WORD_START in line or f"{CONTINUES} " in line


def looks_tokenised(line: str, language: str | None = None) -> bool:
    """Whether some punctuation stands apart as only a tokeniser leaves it."""
    if line.endswith(" .") or " , " in line or _DETACHED.search(line):
        return True
    return language != "fr" and bool(_DETACHED_QUESTION.search(line))  # French spaces those


def uncut_tokens(line: str, cuts_apostrophes: bool = False) -> list[str]:
    """What stands between spaces, and yet a tokeniser would have cut."""
    tokens = line.split()
    if _is_unspaced(line):
        return [max(tokens, key=len)]
    found = list(filter(_GLUED.search, tokens)) if _GLUED.search(line) else []
    if cuts_apostrophes and "'" in line:
        found += filter(_ELISION.match, tokens)
    return found + list(filter(_GLUED_STOP.fullmatch, tokens[-1:]))


def _is_unspaced(line: str) -> bool:
    if line.isascii():
        return False
    is_clause = bool(_JAPANESE_CLAUSE.fullmatch(line))
    return is_clause or (is_unsegmented(line) and language_of_script(line) in UNSPACED)


def is_raw_text(lines: Sequence[str]) -> bool:
    """Whether more than a few stray lines are raw. A final abbreviation is no sign of that."""
    tokenised = [looks_tokenised(line) or has_pieces(line) for line in lines]
    others = [line for line, is_tokenised in zip(lines, tokenised, strict=True) if not is_tokenised]
    abbreviations = set(_ABBREVIATION.findall("\n".join(others)))
    raw = sum(not abbreviations.issuperset(uncut_tokens(line)) for line in others)
    return raw > max(_LEAST_RAW_SHARE * len(lines), sum(tokenised) / _TOKENISED_LINES_FOR_EACH_RAW)


def marks_that_are_letters(lines: Sequence[str]) -> str:
    """The marks that stand inside many words, and do so in a good share of their uses."""
    text = "\n".join(lines)
    words = Counter(text.split())
    uses = Counter[str]()
    kinds = Counter[str]()
    for word, count in words.items():
        for mark in _WORD_WITH_MARK.findall(f" {word}"):
            uses[mark] += count
            kinds[mark] += 1
    return "".join(
        mark
        for mark in _POSSIBLE_LETTERS
        if kinds[mark] >= _FEWEST_WORDS
        and uses[mark] >= _LEAST_INSIDE_SHARE * text.count(mark)
        and uses[mark] >= _LEAST_WORD_SHARE * words.total()
    )
