"""The one reader of text. Only LF ends a line, and no byte is ever replaced silently.

It undoes compression, byte-order marks and CRLF, and hands over lines as soon as a pipe has them.
"""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from xopen import xopen

from mtcore.errors import LopsideError, line_error, require_same_length

MAX_LINE_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 18
_DECOMPRESSORS: dict[tuple[bytes, ...], Any] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ\x00",): lzma.open,
}


class Block(NamedTuple):
    """Whole lines of UTF-8, each ending in LF, and the 1-based number of the first."""

    data: bytes
    line: int


def name_of(path: Path | None) -> str:
    return "standard input" if path is None else str(path)


def read_lines(path: Path | None, encoding: str = "utf-8") -> list[str]:
    """All the lines of a file, or of standard input, without their ends."""
    return [line for batch in read_batches(path, encoding) for line in batch]


def read_parallel(paths: Sequence[Path], encoding: str = "utf-8") -> list[list[str]]:
    """The lines of files that must be equally long."""
    if not paths:
        raise LopsideError("No file is named. Give one or more.")
    files = [read_lines(path, encoding) for path in paths]
    require_same_length(*zip(paths, map(len, files), strict=True))
    return files


def check_start(path: Path | None, encoding: str = "utf-8") -> None:
    """Refuse a file that is absent or begins badly, before anything slow is loaded."""
    if path and (path.is_file() or not path.exists()):
        next(read_batches(path, encoding), None)


def count_lines(path: Path, encoding: str = "utf-8") -> int:
    return sum(block.data.count(b"\n") for block in read_blocks(path, encoding))


def read_batches(path: Path | None, encoding: str = "utf-8") -> Iterator[list[str]]:
    """Lines in batches. A batch never waits for input that has not arrived."""
    for block in read_blocks(path, encoding):
        try:
            text = block.data.decode()
        except UnicodeDecodeError as error:
            raise _encoding_error(path, block.line, error) from None
        lines = text[:-1].split("\n")
        if "\r" in text or "\ufeff" in text:  # files joined by `cat` have a mark in the middle
            lines = [line.rstrip("\r").removeprefix("\ufeff") for line in lines]
        yield lines


def read_blocks(path: Path | None, encoding: str = "utf-8") -> Iterator[Block]:
    """The lines as bytes, for kernels to parse."""
    line, rest = 1, b""
    try:
        for chunk in _as_utf8(_chunks(path), encoding):
            rest += chunk
            end = rest.rfind(b"\n") + 1
            if (rest.find(b"\n") if end else len(rest)) > MAX_LINE_BYTES:
                _refuse_cr_ends(path, line, rest)
                raise line_error(
                    name_of(path), line, "the line is over 1 MB. Give one sentence on each line."
                )
            if end:
                yield Block(rest[:end], line)
                line, rest = line + rest.count(b"\n"), rest[end:]
    except UnicodeDecodeError as error:
        raise _encoding_error(path, line, error) from None
    except UnicodeError as error:
        raise line_error(name_of(path), line, f"{error}. Try --encoding utf-16-le.") from None
    if rest:
        _refuse_cr_ends(path, line, rest)
        yield Block(rest + b"\n", line)


def _chunks(path: Path | None) -> Iterator[bytes]:
    try:
        with ExitStack() as stack:
            stream: Any = sys.stdin.buffer if path is None else stack.enter_context(path.open("rb"))
            if not hasattr(stream, "peek"):
                stream = io.BufferedReader(stream)
            for magic, decompress in _DECOMPRESSORS.items():
                if stream.peek(10).startswith(magic):
                    is_file = path is not None and path.is_file()
                    opened = xopen(stream, "rb", threads=0) if is_file else decompress(stream)
                    stream = stack.enter_context(opened)
                    break
            while chunk := stream.read1(_BLOCK_BYTES):
                yield chunk
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise LopsideError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except Exception as error:
        # Each decompressor has an error type of its own, and ISA-L's derives from none of these.
        damaged = (OSError, EOFError, zlib.error, lzma.LZMAError)
        if not isinstance(error, damaged) and "isal" not in repr(type(error)).lower():
            raise
        raise LopsideError(
            f"{name_of(path)} is damaged or cut short ({error}). Copy or compress it again."
        ) from None


def _as_utf8(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    first = next(chunks, b"")
    if first.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif first.startswith(codecs.BOM_UTF8):
        encoding, first = "utf-8", first.removeprefix(codecs.BOM_UTF8)
    try:
        codec = codecs.lookup(encoding)
    except LookupError:
        raise LopsideError(f"Unknown encoding {encoding!r}. Try utf-8 or latin-1.") from None
    if codec.name == "utf-8":
        if b"\0" in first[:2] and b"\0" in first[2:4]:
            raise UnicodeDecodeError("utf-8", first, 0, 1, "it looks like UTF-16 with no mark")
        yield first
        yield from chunks
        return
    decoder = codec.incrementaldecoder()
    yield decoder.decode(first).encode()
    for chunk in chunks:
        yield decoder.decode(chunk).encode()
    yield decoder.decode(b"", final=True).encode()


def _encoding_error(path: Path | None, line: int, error: UnicodeDecodeError) -> LopsideError:
    return line_error(
        name_of(path),
        line + error.object[: error.start].count(b"\n"),
        f"not valid {error.encoding} ({error.reason}). "
        "Name the file's encoding with --encoding, such as latin-1 or utf-16-le.",
    )


def _refuse_cr_ends(path: Path | None, line: int, text: bytes) -> None:
    if line == 1 and text.count(b"\r") > 1:
        raise line_error(
            name_of(path), 1, r"lines end in CR alone. Convert the file with: tr '\r' '\n'"
        )
