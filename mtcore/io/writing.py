"""Outputs that appear whole or not at all."""

import glob
import json
import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from mtcore.errors import LopsideError
from mtcore.kernels.threads import batched

_LINES_AT_ONCE = 10_000


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A hidden name beside `path`. The file or folder made there becomes `path` at the end."""
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        if not (draft.is_dir() and path.is_dir()):  # another run has finished the same folder
            draft.replace(path)
    except OSError as error:
        culprit = Path(error.filename or draft)
        if not (culprit.is_relative_to(draft) or path.is_relative_to(culprit)):
            raise
        raise LopsideError(
            f"Cannot write {path}: {error.strerror}. Check the path and the free space."
        ) from None
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        elif draft.exists():
            draft.unlink()


def drafts_of(path: Path) -> list[Path]:
    """What `staged` left behind, if its process was killed."""
    return list(path.parent.glob(f".{'?' * 8}.{glob.escape(path.name)}"))


def check_writable(path: Path) -> None:
    """Fail before long work, and not after it."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise LopsideError(f"Cannot write {path}. Name a file in a folder that you may write to.")


@contextmanager
def open_output(path: Path | None) -> Iterator[IO[bytes]]:
    """A binary stream to standard output, or to a file that is compressed as its suffix says."""
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.is_fifo() or path.is_char_device():
        with path.open("wb") as stream:
            yield stream
    else:
        with staged(path) as draft, xopen(draft, "wb", compresslevel=1, threads=0) as stream:
            yield stream


def write_batches(path: Path | None, batches: Iterable[Iterable[str]]) -> None:
    """Write lines, and let the reader of a pipe have each batch at once."""
    with open_output(path) as stream:
        for batch in batches:
            stream.write("".join([f"{line}\n" for line in batch]).encode())
            if path is None or path.is_fifo():
                stream.flush()


def write_lines(path: Path | None, lines: Iterable[str]) -> None:
    write_batches(path, batched(lines, _LINES_AT_ONCE))


def write_json(path: Path | None, value: Any) -> None:
    write_lines(path, [json.dumps(value, indent=2, ensure_ascii=False, default=str)])
