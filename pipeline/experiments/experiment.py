"""The base of the three experiments. Each ends in `results.json` and `report.html`."""

import platform
from abc import abstractmethod
from collections.abc import Iterator, Mapping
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
from pipeline.console import end_status, expect_stages, show_progress
from pipeline.experiments.result_files import ResultFiles
from pipeline.experiments.shared_options import Running
from pipeline.report.page import REPORT, Report, render_report
from tasks.framework.luigi_options import UserTask
from tasks.framework.luigid import ATTEMPTS, FOREVER, join_luigid
from tasks.framework.plain_errors import PlainErrors
from tasks.framework.stage import Stage
from tasks.framework.work_directory import RESULTS, Workspace

_LIBRARIES = ("lopside", "luigi", "numba", "numpy", "sacrebleu", "sil-thot", "torch")


class Experiment(UserTask):
    """A task that runs some stages, and reports what they found.

    Luigi prints a traceback for an error in `requires` or `complete`. Those two therefore ignore a
    plan that cannot be made, and `run` reports why.
    """

    retry_count = ATTEMPTS
    disable_window = FOREVER
    uses_luigid = False
    """Set for `luigi --module pipeline` under a central scheduler."""
    _lock: Any = None

    @abstractmethod
    def final_stages(self) -> list[Stage]:
        """The goals. This checks the files and the outside tools, and does no long work."""

    @abstractmethod
    def results(self) -> dict[str, Any]:
        """The figures, once the stages are built."""

    @abstractmethod
    def report(self, results: dict[str, Any], folder: Path) -> Report:
        """The report on the results, whose files' paths start at the folder."""

    def __getstate__(self) -> Any:
        """A worker that is spawned takes a lock of its own."""
        attributes, set_up = super().__getstate__()
        return attributes | {"_lock": None}, set_up

    def warm_up(self) -> None:
        """Load what many stages need, once, before the process of each is forked."""
        table_size(0)  # sets Numba up

    @property
    def workspace(self) -> Workspace:
        return self.options.settings(Running).workspace

    @cached_property
    def goals(self) -> list[Stage]:
        self.check_options()
        return self.final_stages()

    @property
    def stages(self) -> list[Stage]:
        return list(dict.fromkeys(stage for goal in self.goals for stage in goal.ancestry))

    def deps(self) -> list[luigi.Task]:
        if self.uses_luigid:
            try:
                self._enter()
                if len(self.stages) == 1:  # so that every worker knows the stages that follow
                    self.stages[0].run()
                    self._replan()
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
            self._replan()
            if (results := self._files.load()) and results["id"] == self._id:
                self._summary = results["summary"]
                return all(stage.complete() for stage in self.stages)
        return False

    def run(self) -> Iterator[luigi.Task]:
        """Ask for the stages that the results so far call for, until there are none, and report."""
        self._enter()
        self._replan()
        while not all(stage.complete() for stage in self.stages):
            yield LaterStages(type(self), self.to_str_params(), self._id)
            self._replan()
        results = self.results() | {
            "id": self._id,
            "settings": self.param_kwargs,
            "versions": {"python": platform.python_version()} | _versions(),
            "inputs": {file.address: file.identity for file in self._inputs},
            "stages": [{"name": stage.name, **stage.cost} for stage in self.stages],
        }
        report = self.report(results, self.workspace.folder)
        self._summary = report.summary()
        files = render_report(report, results)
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

    def _replan(self) -> None:
        """Take in what stages have found since the plan was made, if it depends on that."""

    def _forget_plan(self) -> None:
        """Plan anew next time, since Luigi reuses a task whatever happens to its inputs."""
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
        base = next(kind for kind in type(self).__mro__ if "final_stages" in vars(kind))
        return ResultFiles(Path(self.work_dir).expanduser(), base.__name__)


class LaterStages(PlainErrors, luigi.WrapperTask):
    """The stages of an experiment's latest plan.

    Luigi passes on a task that another yields as text, from which a stage could not be made again.
    """

    task_namespace = "lopside"
    kind: type[Experiment] = luigi.TaskParameter()
    options: Mapping[str, str] = luigi.DictParameter()
    goals: str = luigi.Parameter()

    def requires(self) -> list[Stage]:
        return self._stages

    @cached_property
    def _stages(self) -> list[Stage]:
        experiment = self.kind.from_str_params(self.options)
        experiment._replan()
        expect_stages([stage.folder for stage in experiment.stages])
        return experiment.stages


Experiment.event_handler(luigi.Event.SUCCESS)(Experiment.show)
Experiment.event_handler(luigi.Event.DEPENDENCY_PRESENT)(Experiment.show)
Experiment.event_handler(luigi.Event.FAILURE)(Experiment.leave)


def _versions() -> dict[str, str]:
    """The versions of those libraries that are installed."""
    return {name: found.version for name in _LIBRARIES for found in distributions(name=name)}
