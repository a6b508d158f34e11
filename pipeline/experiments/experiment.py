"""The base of the three experiments. Each ends in `results.json` and `report.html`."""

import platform
from contextlib import suppress
from functools import cached_property
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import luigi

from mtcore.errors import LopsideError, log
from mtcore.io.locations import Location
from mtcore.io.writing import write_lines
from mtcore.kernels.hashing import table_size
from mtcore.kernels.threads import default_threads
from pipeline.console import end_status, expect_stages, show_progress
from pipeline.experiments.result_files import ResultFiles
from pipeline.report.page import REPORT, Report, render_report
from tasks.framework.luigi_options import UserTask, option
from tasks.framework.luigid import ATTEMPTS, FOREVER, join_luigid
from tasks.framework.stage import Stage
from tasks.framework.work_directory import RESULTS, Workspace

_LIBRARIES = ("lopside", "luigi", "numba", "numpy", "sacrebleu", "sil-thot", "torch")


class Experiment(UserTask):
    """Luigi prints a traceback for an error in `requires` or `complete`.

    Those two therefore ignore a plan that cannot be made, and `run` reports why.
    """

    work_dir = option("work", "where everything is written")
    encoding = option("utf-8", "encoding of the input files")
    seed = option(1, "seed of all that is random", high=2**31 - 1)
    trials = option(10_000, "trials of the permutation test", low=1, high=1_000_000)
    threads = option(0, "threads of a stage; 0 for half the cores, up to 8", high=4096)
    shards = option(1, "tasks for each stage that works line by line", low=1, high=10_000)
    memory_mb = option(2048, "memory that a stage claims if it holds the corpus", low=16)

    retry_count, disable_window = ATTEMPTS, FOREVER
    uses_luigid = False
    """Set for `luigi --module pipeline` under a central scheduler."""
    _lock: Any = None

    def plan(self) -> list[Stage]:
        """The final stages. This checks the files and the outside tools, and does no long work."""
        raise NotImplementedError

    def results(self) -> dict[str, Any]:
        """The figures, once the stages are built."""
        raise NotImplementedError

    def report(self, results: dict[str, Any]) -> Report:
        raise NotImplementedError

    def warm_up(self) -> None:
        """Load what many stages need, once, before the process of each is forked."""
        table_size(0)  # sets Numba up

    @property
    def workspace(self) -> Workspace:
        folder = Path(self.work_dir).expanduser().resolve()
        return Workspace(folder, self.threads or default_threads(), self.memory_mb, self.shards)

    @cached_property
    def goals(self) -> list[Stage]:
        self.check_options()
        return self.plan()

    @property
    def stages(self) -> list[Stage]:
        return list(dict.fromkeys(stage for goal in self.goals for stage in goal.ancestry))

    def deps(self) -> list[luigi.Task]:
        if self.uses_luigid:
            try:
                self._enter()
            except LopsideError as error:  # no retry can help
                raise SystemExit(f"Error: {error}") from None
            join_luigid(self, self.stages)
        return super().deps()

    def requires(self) -> list[Stage]:
        """All the stages and not just the last, so that any that is damaged is built again."""
        if not log.hasHandlers():  # in a user's own DAG
            show_progress(is_experiment=True)
        with suppress(LopsideError):
            self._enter()
            self.warm_up()
            expect_stages([stage.folder for stage in self.stages])
            return self.stages
        return []

    def output(self) -> dict[str, luigi.LocalTarget]:
        paths = (self._files.folder / name for name in (RESULTS, REPORT))
        return {path.stem: luigi.LocalTarget(str(path)) for path in paths}

    def complete(self) -> bool:
        with suppress(LopsideError, OSError):
            if "goals" in vars(self) and not all(file.is_current for file in self._inputs):
                self._forget_plan()
            if (results := self._files.load()) and results["id"] == self._id:
                self._summary = results["summary"]
                return all(stage.complete() for stage in self.stages)
        return False

    def run(self) -> None:
        self._enter()
        results = self.results() | {
            "id": self._id,
            "settings": self.param_kwargs,
            "versions": {"python": platform.python_version()} | _versions(),
            "inputs": {file.address: file.identity for file in self._inputs},
            "stages": [{"name": stage.name, **stage.cost} for stage in self.stages],
        }
        report = self.report(results)
        self._summary, files = report.summary(), render_report(report, results)
        with self.workspace.lock(RESULTS):
            self._files.save(results | {"summary": self._summary}, files)

    def show(self) -> None:
        """Print this run's own table, which another run may have replaced on disk by now."""
        end_status()
        write_lines(None, ["", *self._summary, "", f"Report: {self._files.folder / REPORT}"])
        self.leave()

    def leave(self, *_: object) -> None:
        if self._lock:
            self._lock.release()
            self._lock = None

    def _enter(self) -> None:
        """Plan, claim the work directory, and keep `clean` out of it until the summary."""
        if self._lock is None and self.goals:
            with self.workspace.lock(RESULTS):
                self._files.claim()
            self._lock = self.workspace.hold()

    def _forget_plan(self) -> None:
        """Luigi reuses a task for as long as the process lives, whatever happens to its inputs."""
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)

    @property
    def _id(self) -> str:
        return " ".join(stage.name for stage in self.goals)

    @property
    def _inputs(self) -> list[Location]:
        return list(dict.fromkeys(file for stage in self.stages for file in stage.locations))

    @property
    def _files(self) -> ResultFiles:
        base = next(kind for kind in type(self).__mro__ if "plan" in vars(kind))
        return ResultFiles(Path(self.work_dir).expanduser(), base.__name__)


Experiment.event_handler(luigi.Event.SUCCESS)(Experiment.show)
Experiment.event_handler(luigi.Event.DEPENDENCY_PRESENT)(Experiment.show)
Experiment.event_handler(luigi.Event.FAILURE)(Experiment.leave)


def _versions() -> dict[str, str]:
    """Of the libraries that are installed: sil-thot is not everywhere."""
    return {name: found.version for name in _LIBRARIES for found in distributions(name=name)}
