"""The state of a long training run, kept on disk so that it can go on after a kill."""

import hashlib
import itertools
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from mtcore.errors import LopsideError, log
from mtcore.io.model_file import ModelFile
from mtcore.io.writing import is_stream
from mtcore.kernels.arrays import Array

INTERVAL = 30.0
"""The fewest seconds between saves."""

_KIND = "checkpoint"
_WORK_PER_SAVE = 30  # a large model is saved less often, so that saving takes a small share


@contextmanager
def checkpoint_beside(output: Path | None, part: str = "") -> Iterator[Path | None]:
    """The checkpoint of an output, under a name that no other file has. A stream gets none.

    `part` tells apart the steps that lead to one output. It stays only if the work does not finish.
    """
    if output is None or is_stream(output):
        yield None
        return
    names = (f"{output.name}{part}.checkpoint{f'.{k}' if k else ''}" for k in itertools.count())
    path = next(filter(_is_ours, map(output.with_name, names)))
    yield path
    if _is_ours(path):
        path.unlink(missing_ok=True)


def _is_ours(path: Path) -> bool:
    with suppress(LopsideError):
        return not os.path.lexists(path) or bool(ModelFile.load(path, [_KIND]))
    return False


class Checkpoint:
    """The saved state of a long run, from which it goes on after a kill.

    `inputs` are the run's arrays and settings: the state of a run with others is ignored.

    With no path, nothing is kept.
    """

    def __init__(self, path: Path | None, *inputs: object) -> None:
        digest = hashlib.sha256()
        for part in inputs if path else ():
            is_array = isinstance(part, np.ndarray)
            digest.update(np.ascontiguousarray(part).data if is_array else repr(part).encode())
        self._path = path
        self._identity = digest.hexdigest()
        self._due = time.monotonic() + INTERVAL

    @property
    def is_due(self) -> bool:
        return self._path is not None and time.monotonic() >= self._due

    def load(self) -> ModelFile | None:
        with suppress(LopsideError):
            file = self._path and ModelFile.load(self._path, [_KIND])
            if file and file.header["identity"] == self._identity:
                log.info("Resuming from %s", self._path)
                return file
        return None

    def save(self, header: dict[str, Any], arrays: dict[str, Array]) -> None:
        start = time.monotonic()
        if self._path:
            ModelFile(_KIND, header | {"identity": self._identity}, arrays).save(self._path)
        end = time.monotonic()
        self._due = end + max(INTERVAL, INTERVAL and _WORK_PER_SAVE * (end - start))
