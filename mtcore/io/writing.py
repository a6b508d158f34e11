"""Outputs that appear whole or not at all, and never in place of an input."""

import glob
import json
import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from mtcore.errors import LopsideError
from mtcore.kernels.threads import batched

_LINES_AT_ONCE = 10_000
_MOST_LINKS = 8


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A hidden name beside `path`. The file or folder made there becomes `path` at the end."""
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        if path.is_file():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        culprit = Path(error.filename2 or error.filename or draft)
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


def is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device or an open descriptor: something to write to, not replace."""
    return _descriptor(path) is not None or (
        path.exists() and not (path.is_file() or path.is_dir())
    )


def _descriptor(path: Path) -> int | None:
    """The file descriptor that a path such as `/dev/stdout` or `/dev/fd/1` names."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        path = path.parent / path.readlink() if path.is_symlink() else path
    return None


def check_writable(path: Path) -> None:
    """Fail before long work, and not after it."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not is_stream(path) and (
        path.is_dir() or not (folder.is_dir() and os.access(folder, os.W_OK))
    ):
        raise LopsideError(f"Cannot write {path}. Name a file in a folder that you may write to.")


def protect_inputs(output: Path | None, inputs: Iterable[Path | None]) -> None:
    """Refuse an output that is one of the input files, or a file of an input folder.

    An output of None is standard output, and an input of None is no input.
    """
    target = output or Path("/dev/stdout")
    if not target.is_file():
        return
    for path in filter(None, inputs):
        if any(file.is_file() and file.samefile(target) for file in (path, *path.rglob("*"))):
            problem = f"{output or 'Standard output'} is also the input {path}"
            raise LopsideError(f"{problem}, which would be lost. Name another output.")


@contextmanager
def open_output(path: Path | None, compress: bool = True) -> Iterator[IO[bytes]]:
    """A binary stream to standard output, or to a file that is compressed as its suffix says."""
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif is_stream(path):
        descriptor = _descriptor(path)
        with (
            path.open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb") as stream
        ):
            yield stream
    else:
        opener: Any = partial(xopen, compresslevel=1, threads=0) if compress else open
        with staged(path) as draft, opener(draft, "wb") as stream:
            yield stream


def write_batches(path: Path | None, batches: Iterable[Iterable[str]]) -> None:
    """Write lines, and let the reader of a pipe have each batch at once."""
    is_live = path is None or is_stream(path)
    with open_output(path) as stream:
        for batch in batches:
            stream.write("".join([f"{line}\n" for line in batch]).encode())
            if is_live:
                stream.flush()


def write_lines(path: Path | None, lines: Iterable[str]) -> None:
    write_batches(path, batched(lines, _LINES_AT_ONCE))


def write_json(path: Path | None, value: Any) -> None:
    write_lines(path, [json.dumps(value, indent=2, ensure_ascii=False, default=str)])
