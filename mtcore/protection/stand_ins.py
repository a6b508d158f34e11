"""Stand-ins: tokens that no model knows, which a decoder copies in place of a user's text."""

import re

PRIVATE = "\U000f0000-\U000f0009"
"""The characters that number a stand-in. They are of private use, so no script has them."""
MASK = PRIVATE[0]
"""Holds a stand-in's place while a line is tokenised."""

_LETTER = "\N{FEMININE ORDINAL INDICATOR}"  # which has no case, and makes the token a word
_DIGITS = {ord(str(digit)): ord(MASK) + digit for digit in range(10)}
_STAND_IN = re.compile(f"({_LETTER}[{PRIVATE}]+)")


def stand_in(number: int) -> str:
    return _LETTER + str(number).translate(_DIGITS)


def stand_ins_in(text: str) -> list[str]:
    return _STAND_IN.findall(text) if _LETTER in text else []


def apart(word: str) -> list[str]:
    """The word, cut on both sides of any stand-in. An engine of pieces may give one a suffix."""
    return list(filter(None, _STAND_IN.split(word))) if _LETTER in word else [word]
