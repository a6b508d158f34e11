"""The work directory: where stages go, the locks of those that run, and what is left unused."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from mtcore.errors import LopsideError, log
from mtcore.variants import Job

RESULTS = "results.json"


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

    def unused(self) -> list[Path]:
        """Stages that no `results*.json` names, drafts, checkpoints, and the logs of failures."""
        if any(map(_is_held, self.folder.glob("locks/*"))):
            raise LopsideError(f"An experiment is running in {self.folder}. Let it finish first.")
        try:
            results = [json.loads(path.read_bytes()) for path in self.folder.glob("results*.json")]
            used = {stage["name"] for result in results for stage in result["stages"]}
        except (ValueError, KeyError, TypeError):
            used = set()
        if not used:
            raise LopsideError(
                f"{self.folder} has no readable {RESULTS}, so nothing says what is in use. "
                "Name the work directory of a finished experiment."
            )
        found = (self.folder.glob(f"{part}/*") for part in ("stages", "checkpoints", "failed"))
        stages, checkpoints, logs = map(sorted, found)
        return [path for path in stages if path.name not in used] + checkpoints + logs


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def remove(path: Path) -> None:
    """A folder is renamed first, so that no half of it can pass for a finished stage."""
    if path.is_dir():
        shutil.rmtree(path.rename(path.with_name(f".removing.{path.name}")))
    else:
        path.unlink()


def _is_held(lock: Path) -> bool:
    with suppress(Timeout), FileLock(lock, timeout=0):
        return False
    return True
