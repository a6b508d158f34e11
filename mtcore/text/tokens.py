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

Sentence = list[str]

MAX_TOKENS = 250
"""Longer sentences are reordered and translated in pieces."""

_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "'": "&apos;", '"': "&quot;"}
# Moses escapes the first three too. It and KenLM would split a token at the others.
_ESCAPES |= {character: f"&#{ord(character)};" for character in "|[]\0\v\f\r"}
_UNESCAPES = {escaped: plain for plain, escaped in _ESCAPES.items()}
_SPECIAL = re.compile("|".join(map(re.escape, _ESCAPES)))
_ESCAPED = re.compile("|".join(_UNESCAPES))


def split_tokens(line: str) -> Sentence:
    """Split at spaces and tabs only, as aligners do, so that link indices stay valid."""
    tokens = line.replace("\t", " ").split(" ")
    return [token for token in tokens if token] if "" in tokens else tokens


def split_lines(
    lines: Iterable[str], split: Callable[[str], Sentence] = split_tokens
) -> list[Sentence]:
    spellings: dict[str, str] = {}  # one string for each word saves most of the memory
    rows = map(split, progress(lines, "Tokenising lines"))
    return [list(map(spellings.setdefault, tokens, tokens)) for tokens in rows]


def split_api_lines(
    lines: Iterable[str], split: Callable[[str], Sentence] = split_tokens
) -> list[Sentence]:
    """Tokenise lines from a Python caller, which may still end in newlines."""
    if isinstance(lines, str):
        raise LopsideError(f"Expected lines, but got the string {lines[:40]!r}. Give a list.")
    return split_lines((line.rstrip("\r\n") for line in lines), split)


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
    return _ESCAPED.sub(lambda match: _UNESCAPES[match[0]], text)


def normal_form(token: str) -> str:
    """One spelling for all letter cases, Unicode forms and escapings of a token."""
    return unicodedata.normalize("NFC", unescape(token.lower()).casefold())


def respellings(token: str) -> list[str]:
    """The token, then its unescaped, escaped and lowercased variants, for vocabulary look-up."""
    plain = unicodedata.normalize("NFC", unescape(token))
    lower = unescape(plain.lower())
    return list(dict.fromkeys([token, plain, escape(plain), lower, escape(lower)]))


cache_words = lru_cache(1 << 18)
"""Caches a function of a word. It is bounded, so that memory stays flat on a long stream."""
