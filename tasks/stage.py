"""The base of all stages: a task whose output is a folder named by what went into it.

The name holds a hash of the stage's settings and of its inputs' names, down to the contents of the
corpus. A changed option therefore reruns exactly what depends on it.
"""

import hashlib
import json
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import luigi

from mtcore.errors import LopsideError, log
from mtcore.writing import staged, write_json

LAYOUT_VERSION = 1
"""Raise this when a stage's results would change, so that older folders are not reused."""


@dataclass(frozen=True)
class Workspace:
    """Where and with what resources stages run. None of it changes a result."""

    folder: Path
    threads: int = 1
    memory_mb: int = 2048
    moses_root: Path | None = None


class Value(luigi.Parameter):
    """Any hashable value whose `repr` says all about it. A stage in it becomes a requirement."""

    def serialize(self, value: Any) -> str:
        return repr(value)


class Stage(luigi.Task):
    task_namespace = "lopside"
    workspace: Workspace = Value()

    def build(self, folder: Path) -> None:
        """Write the results into an empty folder."""
        raise NotImplementedError

    @cached_property
    def name(self) -> str:
        settings = {key: value for key, value in self.param_kwargs.items() if key != "workspace"}
        digest = hashlib.sha256(repr((LAYOUT_VERSION, sorted(settings.items()))).encode())
        return f"{type(self).__name__}-{digest.hexdigest()[:12]}"

    def __repr__(self) -> str:
        return self.name

    @property
    def folder(self) -> Path:
        return self.workspace.folder / "stages" / self.name

    def requires(self) -> list["Stage"]:
        return list(_stages_in(tuple(self.param_kwargs.values())))

    def ancestry(self) -> list["Stage"]:
        """This stage and all that it depends on, each after its inputs."""
        earlier = (stage for required in self.requires() for stage in required.ancestry())
        return [*dict.fromkeys(earlier), self]

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(str(self.folder))

    def run(self) -> None:
        log.info("%s ...", self.name)
        start = time.monotonic()
        with staged(self.folder) as draft:
            draft.mkdir()
            try:
                self.build(draft)
            except LopsideError as error:
                raise LopsideError(f"{error}{self._keep_logs(draft)}") from None
            write_json(draft / "stage.json", {"seconds": round(time.monotonic() - start, 1)})
        log.info("%s took %.0f s", self.name, time.monotonic() - start)

    def read_json(self, name: str) -> Any:
        return json.loads((self.folder / name).read_bytes())

    def _keep_logs(self, draft: Path) -> str:
        kept = self.workspace.folder / "failed" / self.name
        logs = list(draft.glob("*.log"))
        for file in logs:
            kept.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, kept)
        return f"\nThe logs are in {kept}" if logs else ""


def _stages_in(value: object) -> Iterator[Stage]:
    if isinstance(value, Stage):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _stages_in(item)
