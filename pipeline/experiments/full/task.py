"""`FullExperiment`: the Luigi task that runs a `Plan`, from a parallel corpus to a report."""

from functools import cached_property
from pathlib import Path
from typing import Any

from pipeline.experiments.experiment import Experiment
from pipeline.experiments.full.corpus_files import CorpusFiles, find_files
from pipeline.experiments.full.findings import CorpusFigures, Findings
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
        """The plan, as far as the stages that are already built settle it."""
        findings = Findings()
        while (found := _read_findings(plan := self._plan_for(findings))) != findings:
            findings = found
        return plan

    def final_stages(self) -> list[Stage]:
        return self.plan.goals

    def _replan(self) -> None:
        for name in {"plan", "goals"} & vars(self).keys():
            delattr(self, name)

    def warm_up(self) -> None:
        super().warm_up()
        detokenize([], self._corpus.languages[1])

    def results(self) -> dict[str, Any]:
        return collect_results(self.plan) | {"synthetic": not self.train}

    def report(self, results: dict[str, Any], folder: Path) -> Report:
        return make_report(results, folder)

    def _plan_for(self, findings: Findings) -> Plan:
        return make_plan(self.options, self._corpus, findings)

    @cached_property
    def _corpus(self) -> CorpusFiles:
        return find_files(self.options)


def _read_findings(plan: Plan) -> Findings:
    trials = plan.subword_trials
    return Findings(
        CorpusFigures.of(plan.corpus) if plan.corpus.complete() else None,
        int(trials.best) if trials and trials.complete() else None,
        _has_lists(plan),
        plan.on_dev.best if plan.on_dev.complete() else None,
    )


def _has_lists(plan: Plan) -> bool:
    """Whether the baseline is an end-to-end engine's, and has been seen to write n-best lists."""
    stage = plan.systems[0].runs[0].output_file.stage
    return isinstance(stage, RunEngine) and stage.has_lists
