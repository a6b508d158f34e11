"""`FullExperiment`: the Luigi task that runs a `Plan`, from a parallel corpus to a report."""

from functools import cached_property
from pathlib import Path
from typing import Any

from pipeline.experiments.experiment import Experiment
from pipeline.experiments.full.corpus_files import CorpusFiles, find_files
from pipeline.experiments.full.options import GROUPS
from pipeline.experiments.full.plan import Plan, make_plan
from pipeline.experiments.full.results import collect_results
from pipeline.report.full_report import make_report
from pipeline.report.page import Report
from tasks.framework.luigi_options import with_options
from tasks.framework.stage import Stage
from tasks.stages.end_to_end import RunEngine
from third_party.moses_tokenizer import detokenize


@with_options(*GROUPS)
class FullExperiment(Experiment):
    """Does pre-reordering help on this corpus, and is the gain significant?"""

    @cached_property
    def plan(self) -> Plan:
        plan = make_plan(self.options, self._corpus)
        return make_plan(self.options, self._corpus, has_lists=True) if _has_lists(plan) else plan

    def final_stages(self) -> list[Stage]:
        return self.plan.goals

    def run(self) -> None:
        """Report, after building any stages that an engine's unasked lists call for."""
        self._enter()
        if _has_lists(self.plan):
            self._forget_plan()
            for stage in self.stages:
                stage.run()
        super().run()

    def warm_up(self) -> None:
        super().warm_up()
        detokenize([], self._corpus.languages[1])

    def results(self) -> dict[str, Any]:
        return collect_results(self.plan) | {"synthetic": not self.train}

    def report(self, results: dict[str, Any], folder: Path) -> Report:
        return make_report(results, folder)

    @cached_property
    def _corpus(self) -> CorpusFiles:
        return find_files(self.options)


def _has_lists(plan: Plan) -> bool:
    """Whether the baseline is an end-to-end engine's, and has been seen to write n-best lists."""
    stage = plan.systems[0].runs[0].output_file.stage
    return isinstance(stage, RunEngine) and stage.has_lists
