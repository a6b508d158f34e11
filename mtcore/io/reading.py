"""The one reader of text. No byte is ever replaced silently.

It undoes compression, byte-order marks and CRLF, and hands over lines as soon as a pipe has them.
Only LF ends a line, or CR in a file that has no LF.
"""

import codecs
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import webencodings
from xopen import xopen

from mtcore.errors import LopsideError, line_error
from mtcore.io.file_kinds import why_not_text

MAX_LINE_LENGTH = 1 << 20
_MAX_DOCUMENT_LINE = 1 << 28
_DOCUMENT = re.compile(r"\s*(?:<\?xml|<(?:tmx|xliff|dataset)\b|\[\s*[\[{]\s*\")")
"""The start of XML or of a JSON array, which programs often write as one line."""
_MAX_LINES = 50_000_000
_BLOCK_BYTES = 1 << 18


class Block(NamedTuple):
    """Whole lines of UTF-8, each ending in LF, and the 1-based number of the first."""

    data: bytes
    line: int


def name_of(path: Path | None) -> str:
    return "standard input" if path is None else str(path)


def is_piped(path: Path | None) -> bool:
    """Whether the lines of a file, or of standard input, come from a pipe or a terminal."""
    if path:
        return path.exists() and not (path.is_file() or path.is_dir())
    return not stat.S_ISREG(os.fstat(sys.stdin.buffer.fileno()).st_mode)


def regular_file(path: Path) -> Path:
    """The path, unless it is a pipe or a device.

    For an input that is read more than once. A pipe would be empty the second time, or hang.
    """
    if is_piped(path):
        raise LopsideError(f"{path} is a pipe or a device. Save it to a file, and give that.")
    return path


def read_lines(path: Path | None, encoding: str = "utf-8") -> list[str]:
    """All the lines of a file, or of standard input, without their ends."""
    lines = list(islice(stream_lines(path, encoding), _MAX_LINES + 1))
    if len(lines) > _MAX_LINES:
        problem = f"{name_of(path)} has over {_MAX_LINES:,} lines, which are too many to hold"
        raise LopsideError(f"{problem}. Give a part of it.")
    return lines


def check_start(path: Path | None, encoding: str = "utf-8") -> None:
    """Refuse a file that is absent or begins badly, before anything slow is loaded."""
    if path and (path.is_file() or not path.exists()):
        next(read_batches(path, encoding), None)


def count_lines(path: Path, encoding: str = "utf-8") -> int:
    return sum(text.count("\n") for text, _ in _whole_lines(path, encoding, "replace"))


def stream_lines(path: Path | None, encoding: str = "utf-8") -> Iterator[str]:
    return chain.from_iterable(read_batches(path, encoding))


def read_batches(path: Path | None, encoding: str = "utf-8") -> Iterator[list[str]]:
    """Lines in batches. A batch never waits for input that has not arrived."""
    for text, _ in _whole_lines(path, encoding, "strict"):
        lines = text[:-1].split("\n")
        if "\r" in text or "\ufeff" in text:  # files joined by `cat` have a mark in the middle
            lines = [line.rstrip("\r").removeprefix("\ufeff") for line in lines]
        yield lines


def read_blocks(path: Path | None) -> Iterator[Block]:
    """The lines as bytes, for kernels to parse. A table may have bad bytes in lines never used."""
    for text, line in _whole_lines(path, "utf-8", "surrogateescape"):
        yield Block(text.encode(errors="surrogateescape"), line)


def _whole_lines(path: Path | None, encoding: str, errors: str) -> Iterator[tuple[str, int]]:
    """Runs of lines that end in LF, each with the number of its first line."""
    line = 1
    rest = ""
    limit = 0
    try:
        for text in _with_line_feeds(_decode(_chunks(path), encoding, errors)):
            if text and not limit:
                limit = _MAX_DOCUMENT_LINE if _DOCUMENT.match(text) else MAX_LINE_LENGTH
            end = text.rfind("\n") + 1
            if len(rest) + (text.find("\n") if end else len(text)) > limit:
                problem = f"the line is over {limit >> 20} MB"
                remedy = "Give one sentence, or XML element, on each line"
                raise line_error(name_of(path), line, f"{problem}. {remedy}.")
            if end:
                yield rest + text[:end], line
                line, rest = line + text.count("\n"), ""
            rest += text[end:]
    except UnicodeError as error:
        problem = str(error)
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].count(b"\n")
            problem = f"not valid {error.encoding} ({error.reason})"
        remedy = "Name the file's encoding with --encoding, such as latin-1, utf-16-le or utf-32."
        raise line_error(name_of(path), line, f"{problem}. {remedy}") from None
    if rest:
        yield rest + "\n", line


def _chunks(path: Path | None) -> Iterator[bytes]:
    """The decompressed bytes of a file or of standard input.

    xopen gets a stream with no name, so that it goes by the content and not by the suffix.
    """
    try:
        with (
            path.open("rb") if path else nullcontext(sys.stdin.buffer) as file,
            open(file.fileno(), "rb", closefd=False) as nameless,
            xopen(nameless, "rb", threads=0) as stream,
        ):
            read = partial(stream.read1, _BLOCK_BYTES)  # type: ignore[attr-defined]
            if problem := why_not_text(first := read(), path):
                raise LopsideError(f"{name_of(path)} is {problem}")
            yield from chain([first], iter(read, b"")) if first else ()
    except (LopsideError, MemoryError):
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise LopsideError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except Exception as error:  # each decompressor has an error type of its own
        raise LopsideError(
            f"{name_of(path)} is damaged or cut short ({error}). Copy or compress it again."
        ) from None


def _decode(chunks: Iterator[bytes], encoding: str, errors: str) -> Iterator[str]:
    try:
        codec = webencodings.Encoding(encoding, codecs.lookup(encoding))
    except LookupError:
        raise LopsideError(f"Unknown encoding {encoding!r}. Try utf-8 or latin-1.") from None
    decoder = webencodings.IncrementalDecoder(codec, errors)
    if codec.codec_info.name.startswith("utf-32"):  # whose mark it would take for that of UTF-16
        decoder = codecs.getincrementaldecoder(encoding)(errors)
    first = next(chunks, b"")
    if not codec.codec_info.name.startswith(("utf-16-", "utf-32")) and first[:4].count(0) > 1:
        raise UnicodeError("it looks like UTF-16 with no byte-order mark, or like UTF-32")
    # The decoder would hold back a line that is shorter than a mark, and a filter must answer it.
    yield decoder.decode(first, final=len(first) < 3 and first.endswith(b"\n"))
    yield from map(decoder.decode, chunks)
    yield decoder.decode(b"", final=True)


def _with_line_feeds(texts: Iterator[str]) -> Iterator[str]:
    """The text, with LF for CR if it has no LF as far as a line may reach."""
    start = ""
    for text in texts:
        start += text
        if "\n" in text or len(start) > MAX_LINE_LENGTH:
            break
    if "\n" in start or "\r" not in start:
        return chain([start], texts)
    return (text.replace("\r", "\n") for text in chain([start], texts))
