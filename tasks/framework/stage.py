"""The base of all stages: a task whose output is a folder named by what went into it.

The name is a hash of the stage's version, of all its settings, and of its inputs' names, down to
the contents of the corpus. A changed option therefore reruns exactly what depends on it.
"""

import hashlib
import json
import shutil
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import luigi

from mtcore.errors import LopsideError, log
from mtcore.io.locations import Location
from mtcore.io.writing import drafts_of, staged, write_json
from mtcore.settings import Settings
from tasks.framework.luigid import ATTEMPTS, FOREVER
from tasks.framework.plain_errors import PlainErrors
from tasks.framework.supervision import supervised
from tasks.framework.work_directory import RECORD, Workspace, is_stage_whole, remove, sizes_of

_LIGHT_MEGABYTES = 512


class Value(luigi.Parameter):
    """Any hashable value whose `repr` says all about it. A stage in it becomes a requirement."""

    def serialize(self, value: Any) -> str:
        """The value in a task's id.

        Workers on hosts with other resources must agree on a task's id.
        """
        return str(value.folder) if isinstance(value, Workspace) else repr(value)


class Stage(PlainErrors):
    """One step of an experiment. A subclass declares its `Value`s, and builds its folder."""

    task_namespace = "lopside"
    workspace: Workspace = Value()

    version = 1
    """Raise this in a subclass when its results would change, so that it is built again."""
    uses_threads = False
    uses_gpu = False
    holds_corpus = False
    builds_in_place = False
    """Whether the user's own program fills its folder, which then never moves, and may change."""
    retry_count = ATTEMPTS
    disable_window = FOREVER  # with Luigi's hour, a slow stage would never be given up

    @abstractmethod
    def build(self, folder: Path) -> None:
        """Write the results into an empty folder."""

    @cached_property
    def name(self) -> str:
        settings = sorted(item for item in self.param_kwargs.items() if item[0] != "workspace")
        digest = hashlib.sha256(repr((self.version, settings)).encode())
        return f"{type(self).__name__}-{digest.hexdigest()[:12]}"

    def __repr__(self) -> str:
        return self.name

    def __truediv__(self, name: str) -> "File":
        return File(self, name)

    @property
    def folder(self) -> Path:
        return self.workspace.stage(self.name)

    @property
    def checkpoint(self) -> Path:
        return self.workspace.checkpoint(self.name)

    @property
    def inputs(self) -> list["Stage"]:
        return list(dict.fromkeys(_find(Stage, tuple(self.param_kwargs.values()))))

    @property
    def locations(self) -> list[Location]:
        """The user's files and the pretrained models that it reads."""
        return list(_find(Location, tuple(self.param_kwargs.values())))

    def requires(self) -> list["Stage"]:
        """All its ancestors, since it may read any, and one may be damaged behind a whole input."""
        return self.ancestry[:-1]

    @cached_property
    def ancestry(self) -> list["Stage"]:
        """This stage and all that it depends on, each after its inputs."""
        return [*dict.fromkeys(stage for input in self.inputs for stage in input.ancestry), self]

    def process_resources(self) -> dict[str, int]:
        """The resources that the stage claims.

        Claims are capped at the totals in `[resources]`, since a larger one would never run.
        """
        needs = {
            "cores": self.workspace.threads if self.uses_threads else 1,
            "memory_mb": self.workspace.memory_mb if self.holds_corpus else _LIGHT_MEGABYTES,
            "gpus": int(self.uses_gpu),
        }
        totals = luigi.configuration.get_config().getintdict("resources")
        return {
            key: min(need, totals[key]) for key, need in needs.items() if need and key in totals
        }

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(str(self.folder))

    def complete(self) -> bool:
        return is_stage_whole(self.folder)

    def run(self) -> None:
        with self.workspace.lock(self.name):
            if not self.complete():  # another run may have held the lock
                for leftover in (*drafts_of(self.folder), *drafts_of(self.checkpoint), self.folder):
                    remove(leftover)
                self._make()
            self.checkpoint.unlink(missing_ok=True)

    @property
    def cost(self) -> dict[str, float]:
        return {key: self.read_json(RECORD)[key] for key in ("seconds", "megabytes")}

    def read_json(self, name: str) -> Any:
        return json.loads((self.folder / name).read_bytes())

    def name_originals(self, message: str) -> str:
        """A later stage's error, with the user's own file in place of any copy that is here."""
        return message

    def _make(self) -> None:
        log.info("%s ...", self.name, extra={"stage": self.name})
        with nullcontext(self.folder) if self.builds_in_place else staged(self.folder) as draft:
            draft.mkdir(parents=True)
            try:
                with supervised(self, self.workspace.threads) as cost, ExitStack() as checks:
                    for location in self.locations:
                        checks.enter_context(location.unchanged())
                    self.build(draft)
            except LopsideError as error:
                message = str(error)
                for stage in self.ancestry:
                    message = stage.name_originals(message)
                raise LopsideError(f"{message}{self._keep_logs(draft)}") from None
            files = (str(file.relative_to(draft)) for file in draft.rglob("*") if file.is_file())
            sizes = {} if self.builds_in_place else sizes_of(draft, files)
            write_json(draft / RECORD, self._total(cost) | {"files": sizes})
        log.info("%s took %.0f s", self.name, cost["seconds"])

    def _total(self, cost: dict[str, float]) -> dict[str, float]:
        return cost

    def _keep_logs(self, draft: Path) -> str:
        kept = self.workspace.folder / "failed" / self.name
        logs = list(draft.glob("*.log"))
        for file in logs:
            kept.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, kept)
        return f"\nThe logs are in {kept}" if logs else ""


class File(NamedTuple):
    """One of a stage's results, written `stage / name`."""

    stage: Stage
    name: str

    @property
    def path(self) -> Path:
        return self.stage.folder / self.name

    @property
    def in_work_dir(self) -> str:
        """Its path from the work directory, as `results.json` names it."""
        return str(self.path.relative_to(self.stage.workspace.folder))


def _find(kind: type, value: object) -> Iterator[Any]:
    if isinstance(value, kind):
        yield value
    elif isinstance(value, tuple | Settings):
        for item in value if isinstance(value, tuple) else vars(value).values():
            yield from _find(kind, item)
