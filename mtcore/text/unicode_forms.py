"""The one form of text that models and scores see, whichever way a user's tools wrote it."""

import unicodedata

import regex

_THAI_LIKE = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_ODD_SPACE = regex.compile(rf"(?V1)[\p{{Zs}}--[ ]]|(?<={_THAI_LIKE})\u200b(?={_THAI_LIKE})")
"""Scripts such as Thai may mark the gap between two words by a zero-width space."""
_INVISIBLE = regex.compile(
    r"[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
    r"|(?<=^|[\p{Latin}\p{Greek}\p{Cyrillic}\p{Han}\p{Hiragana}\p{Katakana}\p{P}\d\s]\p{Mn}*)"
    r"[\u200c\u200d]+"
)
"""Soft hyphens, zero-width spaces, direction marks, and joiners where the script has none."""
_CURLY = "‘’‚‛“”„‟"
_STRAIGHT = str.maketrans(_CURLY, "''''\"\"\"\"")
_SUSPECT = regex.compile(rf"(?V1)[[\p{{Zs}}\p{{Cf}}{_CURLY}]--[ ]]")


def standard_form(text: str, straighten: bool = True) -> str:
    """The text in NFC, with plain spaces, no invisible marks, and straight quotation marks."""
    if text.isascii():
        return text
    if _SUSPECT.search(text):
        text = _INVISIBLE.sub("", with_plain_spaces(text))
        text = text.translate(_STRAIGHT) if straighten else text
    return unicodedata.normalize("NFC", text)


def with_plain_spaces(text: str) -> str:
    return text if text.isascii() else _ODD_SPACE.sub(" ", text)


def standard_token(token: str, straighten: bool = True) -> str:
    """`standard_form` of something that must stay one token, since an index counts it."""
    return standard_form(token, straighten).strip(" ").replace(" ", "\N{NO-BREAK SPACE}") or token
