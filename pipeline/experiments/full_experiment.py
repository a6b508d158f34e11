"""The task itself."""

from typing import Any

from pipeline.experiments.experiment import TopTask
from pipeline.experiments.full_options import Settings
from pipeline.experiments.full_plan import Stages
from pipeline.report.full_report import collect_results, make_report
from pipeline.report.page import Report


class FullExperiment(TopTask, Settings):
    """Does pre-reordering help on this corpus, and is the gain significant?"""

    def make_plan(self) -> "_Plan":
        return _Plan(self)


class _Plan(Stages):
    def results(self) -> dict[str, Any]:
        return collect_results(self)

    def report(self, results: dict[str, Any]) -> Report:
        return make_report(self, results)
