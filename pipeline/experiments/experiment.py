"""The base of the three experiments. Each ends in `results.json` and `report.html`."""

import json
import platform
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import luigi

from mtcore.errors import LopsideError, log
from mtcore.io.locations import Location, SplitFiles
from mtcore.io.writing import write_json, write_lines
from mtcore.kernels.hashing import table_size
from mtcore.kernels.threads import default_threads
from pipeline.console import end_status, expect_stages, show_progress
from pipeline.report.page import REPORT, Report, write_report
from tasks.framework.luigi_options import UserTask, option
from tasks.framework.stage import COST, Stage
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

    def plan(self) -> list[Stage]:
        """The final stages. This checks the files and the outside tools, and does no long work."""
        raise NotImplementedError

    def results(self) -> dict[str, Any]:
        """The figures, once the stages are built."""
        raise NotImplementedError

    def report(self, results: dict[str, Any]) -> Report:
        raise NotImplementedError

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

    def requires(self) -> list[Stage]:
        if not log.hasHandlers():  # in a user's own DAG
            show_progress(is_experiment=True)
        with suppress(LopsideError):
            table_size(0)  # sets Numba up once, and not in the process of each stage
            expect_stages([stage.folder for stage in self.stages])
            return self.goals
        return []

    def output(self) -> dict[str, luigi.LocalTarget]:
        return {path.stem: luigi.LocalTarget(str(path)) for path in (self._results, self._report)}

    def complete(self) -> bool:
        with suppress(LopsideError, OSError, ValueError, KeyError, TypeError):
            is_current = json.loads(self._results.read_bytes())["id"] == self._id
            return is_current and self._report.exists()
        return False

    def run(self) -> None:
        stages = self.stages
        results = self.results() | {
            "id": self._id,
            "settings": self.param_kwargs,
            "versions": {"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
            "inputs": {file.address: file.identity for stage in stages for file in _files(stage)},
            "stages": [{"name": stage.name, **stage.read_json(COST)} for stage in stages],
        }
        report = self.report(results)
        with self.workspace.lock(RESULTS):
            self._results.unlink(missing_ok=True)  # it vouches for the report, so it comes last
            write_report(report, results, self._report.parent)
            write_json(self._results, results | {"summary": report.summary()})

    def show(self) -> None:
        end_status()
        summary = json.loads(self._results.read_bytes())["summary"]
        write_lines(None, ["", *summary, "", f"Report: {self._report}"])

    @property
    def _id(self) -> str:
        return " ".join(stage.name for stage in self.goals)

    @property
    def _results(self) -> Path:
        return Path(self.work_dir).expanduser() / RESULTS

    @property
    def _report(self) -> Path:
        return self._results.with_name(REPORT)


def _files(stage: Stage) -> list[Location]:
    """The user's files that a stage reads."""
    splits: tuple[SplitFiles | None, ...] = getattr(stage, "files", ())
    found = [file for split in splits if split for file in vars(split).values()]
    return [file for file in (*found, getattr(stage, "location", None)) if file]


Experiment.event_handler(luigi.Event.SUCCESS)(Experiment.show)
Experiment.event_handler(luigi.Event.DEPENDENCY_PRESENT)(Experiment.show)
