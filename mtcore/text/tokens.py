"""Tokens, Moses' escapes, and the normalised form under which models look a word up."""

import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from mtcore.errors import LopsideError, line_error, require_same_length
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.progress import progress
from mtcore.text.unicode_forms import standard_form, standard_token, with_plain_spaces

Sentence = list[str]

MAX_TOKENS = 250
"""Longer sentences are reordered and translated in pieces."""

_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "'": "&apos;", '"': "&quot;"}
# Moses escapes the first three too. It and KenLM would split a token at the others.
_ESCAPES |= {character: f"&#{ord(character)};" for character in "|[]\0\v\f\r"}
_UNESCAPES = {escaped: plain for plain, escaped in _ESCAPES.items()}
_SPECIAL = re.compile("|".join(map(re.escape, _ESCAPES)))
_ESCAPED = re.compile("|".join(_UNESCAPES))
_CHARACTER = re.compile(f"{_ESCAPED.pattern}|.", re.DOTALL)


def cuts_of(size: int) -> list[slice]:
    """The pieces of a sentence with so many tokens. An empty one has one piece."""
    return [slice(k, min(k + MAX_TOKENS, size)) for k in range(0, size or 1, MAX_TOKENS)]


def split_tokens(line: str) -> Sentence:
    """Split at spaces and tabs only, as aligners do, so that link indices stay valid."""
    tokens = line.replace("\t", " ").split(" ")
    return [token for token in tokens if token] if "" in tokens else tokens


def split_words(line: str) -> Sentence:
    """Split at any kind of space. What is wholly invisible is no word."""
    if line.isascii():
        return split_tokens(line)
    tokens = split_tokens(with_plain_spaces(line))
    return tokens if standard_form(line) == line else list(filter(standard_form, tokens))


def counting_split(lines: Iterable[str], needed: Iterable[int]) -> Callable[[str], Sentence]:
    """The split that a user's links or tags count by, given the fewest tokens that each line needs.

    Aligners and taggers differ on whether a no-break space ends a token.
    """
    pairs = zip(lines, needed, strict=False)
    is_short = (
        len(split_tokens(s)) < n <= len(split_words(s)) for s, n in pairs if not s.isascii()
    )
    return split_words if any(is_short) else split_tokens


def split_lines(
    lines: Iterable[str], split: Callable[[str], Sentence] = split_tokens
) -> list[Sentence]:
    spellings: dict[str, str] = {}  # one string for each word saves most of the memory
    rows = map(split, progress(lines, "Tokenising lines"))
    return [list(map(spellings.setdefault, tokens, tokens)) for tokens in rows]


def api_lines(lines: Iterable[str]) -> list[str]:
    """Lines from a Python caller, without any newlines that they still end in."""
    if isinstance(lines, str):
        raise LopsideError(f"Expected lines, but got the string {lines[:40]!r}. Give a list.")
    return [line.rstrip("\r\n") for line in lines]


def split_api_lines(
    lines: Iterable[str], split: Callable[[str], Sentence] = split_tokens
) -> list[Sentence]:
    return split_lines(api_lines(lines), split)


def read_sentences(path: Path | None, encoding: str = "utf-8") -> list[Sentence]:
    return split_lines(read_lines(path, encoding))


def write_sentences(path: Path | None, sentences: Iterable[Iterable[str]]) -> None:
    write_lines(path, map(" ".join, sentences))


def digest_of(sentences: Iterable[Sentence]) -> int:
    digest = 0
    for sentence in sentences:
        digest = zlib.crc32(" ".join([*sentence, "\n"]).encode(), digest)
    return digest


def check_lengths(
    rows: Sequence[Sentence],
    name: object,
    lengths: Sequence[int],
    other: object,
    first_line: int = 1,
) -> None:
    """Refuse a file that does not have one item for each token of another."""
    require_same_length((other, len(lengths)), (name, len(rows)))
    for number, (row, length) in enumerate(zip(rows, lengths, strict=True), first_line):
        if len(row) != length:
            message = f"{len(row)} items, but {other} has {length}. Give one for each token."
            raise line_error(name, number, message)


def escape(text: str) -> str:
    return _SPECIAL.sub(lambda match: _ESCAPES[match[0]], text)


def unescape(text: str) -> str:
    return _ESCAPED.sub(lambda match: _UNESCAPES[match[0]], text) if "&" in text else text


def plain_form(text: str) -> str:
    """The text in its standard form, with no escapes."""
    return unescape(standard_form(text))


def characters_of(text: str) -> list[str]:
    """Its characters, of which an escape is one."""
    return _CHARACTER.findall(text)


def normal_form(token: str) -> str:
    """One spelling for all letter cases, Unicode forms and escapings of a token."""
    return unicodedata.normalize("NFC", unescape(token.lower()).casefold())


def respellings(token: str) -> list[str]:
    """The spellings to look a token up by: as it is, standard, unescaped, escaped, lower-cased."""
    plain = unescape(standard_token(token))
    lower = unescape(plain.lower())
    curly = standard_token(token, straighten=False)
    forms = [token, curly, plain, escape(plain), curly.lower(), lower, escape(lower)]
    return list(dict.fromkeys(forms))


cache_words = lru_cache(1 << 18)
"""Caches a function of a word. It is bounded, so that memory stays flat on a long stream."""
