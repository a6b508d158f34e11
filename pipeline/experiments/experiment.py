"""The base of the tasks that users start. Each ends in `results.json` and `report.html`."""

import json
import platform
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

import luigi

from mtcore.errors import LopsideError
from mtcore.io.locations import Location, SplitFiles
from mtcore.io.writing import write_json, write_lines
from mtcore.kernels.hashing import table_size
from pipeline.console import end_status, expect_stages
from pipeline.report.page import REPORT, Report, write_report
from tasks.framework.luigi_options import Options
from tasks.framework.stage import COST, Stage
from tasks.framework.work_directory import RESULTS

_LIBRARIES = ("lopside", "luigi", "numba", "numpy", "sacrebleu", "sil-thot", "torch")


class Plan(Protocol):
    """Making one checks the settings, the files and the outside tools, and starts no long work."""

    @property
    def goals(self) -> list[Stage]: ...

    def results(self) -> dict[str, Any]:
        """The figures, once the goals are reached."""

    def report(self, results: dict[str, Any]) -> Report: ...


class TopTask(Options):
    """Luigi prints a traceback for an error in `requires` or `complete`.

    Those two therefore pass over a plan that cannot be made, and `run` reports why.
    """

    def make_plan(self) -> Plan:
        raise NotImplementedError

    @cached_property
    def plan(self) -> Plan:
        self.check()
        plan = self.make_plan()
        expect_stages([stage.folder for stage in _all_stages(plan)])
        return plan

    def requires(self) -> list[Stage]:
        with suppress(LopsideError):
            table_size(0)  # sets Numba up once, and not in the process of each stage
            return self.plan.goals
        return []

    def output(self) -> dict[str, luigi.LocalTarget]:
        return {path.stem: luigi.LocalTarget(str(path)) for path in (self._results, self._report)}

    def complete(self) -> bool:
        with suppress(LopsideError, OSError, ValueError, KeyError, TypeError):
            is_current = json.loads(self._results.read_bytes())["id"] == self._id
            return is_current and self._report.exists()
        return False

    def run(self) -> None:
        stages = _all_stages(self.plan)
        results = self.plan.results() | {
            "id": self._id,
            "settings": self.param_kwargs,
            "versions": {"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
            "inputs": {file.address: file.identity for stage in stages for file in _files(stage)},
            "stages": [{"name": stage.name, **stage.read_json(COST)} for stage in stages],
        }
        report = self.plan.report(results)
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
        return " ".join(stage.name for stage in self.plan.goals)

    @property
    def _results(self) -> Path:
        return Path(self.work_dir).expanduser() / RESULTS

    @property
    def _report(self) -> Path:
        return self._results.with_name(REPORT)


def _all_stages(plan: Plan) -> list[Stage]:
    return list(dict.fromkeys(stage for goal in plan.goals for stage in goal.ancestry))


def _files(stage: Stage) -> list[Location]:
    """The user's files that a stage reads."""
    splits: tuple[SplitFiles | None, ...] = getattr(stage, "files", ())
    found = [file for split in splits if split for file in vars(split).values()]
    return [file for file in (*found, getattr(stage, "location", None)) if file]


TopTask.event_handler(luigi.Event.SUCCESS)(TopTask.show)
TopTask.event_handler(luigi.Event.DEPENDENCY_PRESENT)(TopTask.show)
