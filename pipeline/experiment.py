"""`FullExperiment`: from a parallel corpus to a table of systems and a report."""

import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import luigi

from mtcore.errors import LopsideError
from mtcore.writing import write_json, write_lines
from pipeline.plan import Plan
from pipeline.report import collect_results, render_report, summary
from pipeline.settings import Settings
from tasks.stage import Stage


class FullExperiment(Settings):
    """Does pre-reordering help on this corpus, and is the gain significant?

    Luigi prints a traceback for an error in `requires` or `complete`. Those two therefore pass
    over a plan that cannot be made, and `run` reports why.
    """

    @cached_property
    def plan(self) -> Plan:
        return Plan(self)

    def requires(self) -> list[Stage]:
        with suppress(LopsideError):
            return [self.plan.comparison]
        return []

    def output(self) -> dict[str, luigi.LocalTarget]:
        return {path.stem: luigi.LocalTarget(str(path)) for path in (self._results, self._report)}

    def complete(self) -> bool:
        with suppress(LopsideError, OSError, ValueError, KeyError):
            is_current = json.loads(self._results.read_bytes())["id"] == self.plan.comparison.name
            return is_current and self._report.exists()
        return False

    def run(self) -> None:
        results = collect_results(self.plan)
        self._results.unlink(missing_ok=True)  # it vouches for the report, so it is written last
        write_lines(self._report, [render_report(results)])
        write_json(self._results, results)

    def show(self) -> None:
        write_lines(
            None, [*summary(json.loads(self._results.read_bytes())), f"Report: {self._report}"]
        )

    @property
    def _results(self) -> Path:
        return Path(self.work_dir).expanduser() / "results.json"

    @property
    def _report(self) -> Path:
        return self._results.with_name("report.html")


FullExperiment.event_handler(luigi.Event.SUCCESS)(FullExperiment.show)
FullExperiment.event_handler(luigi.Event.DEPENDENCY_PRESENT)(FullExperiment.show)
