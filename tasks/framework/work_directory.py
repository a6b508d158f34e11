"""The work directory: where stages go, the locks of those that run, and what is left unused."""

import itertools
import json
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mtcore.errors import LopsideError, log
from mtcore.variants import Job

RESULTS = "results.json"
RECORD = "stage.json"
"""A stage's time, its peak memory, and the sizes of its files."""

_GATE = "clean"
_STAGE_NAME = re.compile(r"(\.removing\.|\.[0-9a-f]{8}\.)*[A-Z]\w*-[0-9a-f]{12}")
"""With the prefixes of a draft, or of a stage that was being removed."""


@dataclass(frozen=True)
class Workspace:
    """Where and with what resources stages run. None of it is part of a stage's name."""

    folder: Path
    threads: int = 1
    memory_mb: int = 2048
    shards: int = 1

    def stage(self, name: str) -> Path:
        return self.folder / "stages" / name

    def job(self, folder: Path) -> Job:
        return Job(folder, self.threads, self.memory_mb)

    def checkpoint(self, name: str) -> Path:
        return self.folder / "checkpoints" / name

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Wait for any other process that holds it. One that dies lets go."""
        path = self.folder / "locks" / name
        try:
            if _is_held(path):
                log.info("Waiting for another run to finish %s", name)
        except OSError as error:
            raise LopsideError(
                f"Cannot write {self.folder}: {error.strerror}. Check the path and the free space."
            ) from None
        with FileLock(path):
            yield

    def hold(self) -> FileLock:
        """Take the shared lock that keeps `clean` out until it is released, or the process ends.

        Each run holds a lock file of its own, which it can take only while no `clean` is at work.
        """
        with self.lock(_GATE):
            paths = (self.folder / "locks" / f"run-{number}" for number in itertools.count())
            lock = FileLock(next(path for path in paths if not _is_held(path)))
            lock.acquire()
        return lock

    @contextmanager
    def unused(self) -> Iterator[list[Path]]:
        """Stages that no `results*.json` names, drafts, checkpoints, and the logs of failures.

        No run can start until the block ends. A file that Lopside did not name is never listed.
        """
        self._used_stages()  # so that no lock is left in a folder that is not ours
        with self.lock(_GATE):
            if any(_is_held(path) for path in self.folder.glob("locks/*") if path.name != _GATE):
                raise LopsideError(f"An experiment is running in {self.folder}. Let it finish.")
            used = self._used_stages()
            parts = ("stages", "checkpoints", "failed")
            found = (path for part in parts for path in sorted(self.folder.glob(f"{part}/*")))
            yield [path for path in found if _STAGE_NAME.fullmatch(path.name) and path not in used]

    def _used_stages(self) -> set[Path]:
        try:
            results = [json.loads(path.read_bytes()) for path in self.folder.glob("results*.json")]
            used = {self.stage(stage["name"]) for result in results for stage in result["stages"]}
        except (ValueError, KeyError, TypeError):
            used = set()
        if not used:
            raise LopsideError(
                f"{self.folder} has no readable {RESULTS}, so nothing says what is in use. "
                "Name the work directory of a finished experiment."
            )
        return used | {self.stage(path.resolve().name) for path in used}  # what links lead to


def read_results(folder: Path) -> dict[str, Any]:
    """Those of a finished `FullExperiment`."""
    with suppress(OSError, ValueError, TypeError):
        if "systems" in (results := json.loads((folder / RESULTS).read_bytes())):
            return results
    problem = f"{folder} has no {RESULTS} of a FullExperiment"
    raise LopsideError(f"{problem}. Name the work directory of a finished one.")


def is_stage_whole(folder: Path) -> bool:
    """Whether each file that the stage wrote is there, and as long as it was."""
    try:
        return is_whole(folder, json.loads((folder / RECORD).read_bytes()).get("files", {}))
    except (OSError, ValueError):
        return False


def sizes_of(folder: Path, names: Iterable[str]) -> dict[str, int]:
    return {name: (folder / name).stat().st_size for name in sorted(names)}


def is_whole(folder: Path, sizes: Mapping[str, int]) -> bool:
    return all((folder / name).is_file() for name in sizes) and sizes_of(folder, sizes) == sizes


def total_size(path: Path) -> int:
    """What removing it would free."""
    files = () if path.is_symlink() else (path, *path.rglob("*"))
    return sum(file.stat().st_size for file in files if file.is_file())


def remove(path: Path) -> None:
    """Remove a file, a folder, or a link but not what it leads to."""
    if path.is_dir() and not path.is_symlink():
        (path / RECORD).unlink(missing_ok=True)  # so that no half can pass for a stage
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _is_held(lock: Path) -> bool:
    with suppress(Timeout), FileLock(lock, timeout=0):
        return False
    return True


def best_system(results: dict[str, Any]) -> str:
    """The name of the system that is best on dev or, if there is one, of its final training."""
    return (results.get("final") or {}).get("name") or results.get("best_on_dev", "")
