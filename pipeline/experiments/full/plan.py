"""The `Plan` of a `FullExperiment`: which systems to build, and from which stages.

Making one runs no stage, and reads nothing from the work directory. Earlier stages' results come in
as `Findings`. Until those are known, a plan is open: its goal is the stage that finds them.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from mtcore.errors import LopsideError
from pipeline.experiments.full.corpus_files import CorpusFiles
from pipeline.experiments.full.corpus_stages import CorpusStages
from pipeline.experiments.full.end_to_end_stages import EndToEndStages
from pipeline.experiments.full.final_stages import FinalStages
from pipeline.experiments.full.findings import (
    CorpusFigures,
    Findings,
    is_end_to_end,
    subwords_to_try,
    trains_on_dev,
)
from pipeline.experiments.full.options import Corpus, Linking, Translation
from pipeline.experiments.full.phrase_based_stages import PhraseBasedStages
from pipeline.experiments.full.system_stages import SystemStages
from pipeline.experiments.full.systems import SystemDesign, choose_systems
from pipeline.experiments.model_plan import refuse_idle_model_options
from pipeline.experiments.rescoring_plan import ablation, all_seeds
from pipeline.experiments.shared_options import Running
from reorder.scorers.scorer_table import SCORERS
from tasks.framework.options import Options
from tasks.framework.stage import File, Stage
from tasks.stages.corpus import Prepare
from tasks.stages.evaluation import (
    AlignTest,
    Compare,
    DevOutput,
    MeasureByGold,
    Score,
    ScoreOnDev,
    ShowBaseline,
)
from tasks.stages.links import Align
from tasks.stages.reordering import Reorder, ShowMatrices
from tasks.stages.rescoring import References, TranslateAlone
from tasks.stages.translation import DecoderSystem
from tasks.stages.word_models import OUTPUT
from third_party.aligners.aligner_table import ALIGNERS
from third_party.engines.engine_table import ENGINES
from third_party.sacrebleu_scoring import ScoringRules


class System(NamedTuple):
    """One system to build."""

    design: SystemDesign
    runs: tuple[Score, ...]  # its scored test output, for each seed
    decoder: DecoderSystem | None  # that of its first run, if it is phrase-based


class ReorderingStudy(NamedTuple):
    """The stages that measure and show the reorderer's work."""

    orders: Reorder
    test_links: AlignTest
    matrices: ShowMatrices
    by_gold: MeasureByGold | None


class RescoringStudy(NamedTuple):
    """The comparisons that say what rescoring adds."""

    ablation: Compare
    alone: Compare | None  # the seq2seq model with no lists, against the decoder
    after_rescoring: Compare | None  # the rescored systems against each other


class FinalStudy(NamedTuple):
    """The best system, trained again with dev."""

    system: System
    against_baseline: Compare
    against_first: Compare


class Plan(NamedTuple):
    """The systems, of which the first is the baseline, and the stages that compare them."""

    corpus: Prepare
    subword_trials: ScoreOnDev | None
    systems: Sequence[System]
    comparison: Compare
    on_dev: ScoreOnDev
    reordering: ReorderingStudy | None
    rescoring: RescoringStudy | None
    learning_curve: ScoreOnDev | None = None
    final: FinalStudy | None = None
    awaited: Stage | None = None
    """The stage that must come first, since the others are a guess until its result is known."""

    @property
    def goals(self) -> list[Stage]:
        """The stages that the results are read from. All others are their ancestors."""
        if self.awaited:
            return [self.awaited]
        baseline = ShowBaseline(self.corpus.workspace, self.systems[0].runs[0])
        final = self.final and (self.final.against_baseline, self.final.against_first)
        studies: list[Stage | None] = [self.subword_trials, self.learning_curve]
        studies += (*(self.reordering or ()), *(self.rescoring or ()))
        return [baseline, self.comparison, self.on_dev, *filter(None, studies), *(final or ())]


def make_plan(options: Options, files: CorpusFiles, findings: Findings) -> Plan:
    """The plan for these options, as far as the findings settle it."""
    running: Running = options.settings(Running)
    translation: Translation = options.settings(Translation)
    tokenizer = translation.bleu_tokenizer or None
    ScoringRules(tokenizer=tokenizer or "none").check()
    figures = findings.corpus or CorpusFigures()
    tried = _stages_by_subwords(options, files, figures, findings.subwords)
    stages = tried.get(findings.subwords or 0) or next(iter(tried.values()))
    shared = stages.shared
    score = partial(
        Score, running.workspace, preprocessing=shared.preprocessing, tokenizer=tokenizer
    )

    def system(stages: SystemStages, design: SystemDesign) -> System:
        decoder = stages.decoder(design, running.seed)
        outputs = (stages.output(design, seed, "test") for seed in all_seeds(options))
        return System(design, tuple(score(file, decoder=decoder) for file in outputs), decoder)

    def on_dev(rivals: Iterable[tuple[str, SystemStages, SystemDesign]]) -> ScoreOnDev:
        outputs = tuple(
            DevOutput(name, stages.output(design, running.seed, "dev"), stages.shared.preprocessing)
            for name, stages, design in rivals
        )
        return ScoreOnDev(running.workspace, outputs, tokenizer, stages.metric)

    designs = choose_systems(translation.systems, stages.designs(findings.has_lists))
    systems = [system(stages, design) for design in designs]
    trials = None
    if len(tried) > 1:
        trials = on_dev((str(size), rival, rival.baseline) for size, rival in tried.items())
    reorders = any(design.uses_reorderer for design in designs)
    rescored = [system for system in systems if system.design.rescored]
    plan = Plan(
        shared.corpus,
        trials,
        systems,
        _compare(systems, running),
        on_dev((design.name, stages, design) for design in designs),
        _reordering_study(options, shared, files) if reorders else None,
        _rescoring_study(options, stages, rescored) if rescored else None,
    )
    _refuse_idle_options(options, shared, plan)
    if figures.is_little and (curve := stages.learning_curve(running.seed)):
        points = tuple(DevOutput(str(k), file, shared.preprocessing) for k, file in curve.items())
        plan = plan._replace(learning_curve=plan.on_dev.clone(outputs=points))
    best = next((system for system in systems if system.design.name == findings.best), None)
    if trains_on_dev(options, figures) and best:
        again = system(FinalStages(options, stages), best.design)
        again = again._replace(design=best.design.trained_again())
        comparisons = (_compare([other, again], running) for other in (systems[0], best))
        plan = plan._replace(final=FinalStudy(again, *comparisons))
    if findings.corpus is None:
        return plan._replace(awaited=plan.corpus)
    return plan._replace(awaited=trials if findings.subwords is None else None)


def _stages_by_subwords(
    options: Options, files: CorpusFiles, figures: CorpusFigures, chosen: int | None
) -> dict[int, SystemStages]:
    """The stages for each number of subwords. The chosen ones have the others as their rivals."""
    kind = EndToEndStages if is_end_to_end(options) else PhraseBasedStages
    sizes = subwords_to_try(options, figures)
    corpora = {size: CorpusStages(options, files, size, figures.is_little) for size in sizes}
    first = kind(options, corpora[sizes[0]])
    tried: dict[int, SystemStages] = {n: kind(options, corpora[n], first.metric) for n in sizes}
    if chosen in tried:
        rivals = [stages for size, stages in tried.items() if size != chosen]
        tried[chosen] = kind(options, tried[chosen].shared, first.metric, rivals)
    return tried


def _compare(systems: Sequence[System], running: Running) -> Compare:
    named = tuple((system.design.name, system.runs) for system in systems)
    return Compare(running.workspace, named, running.trials)


def _reordering_study(
    options: Options, shared: CorpusStages, files: CorpusFiles
) -> ReorderingStudy:
    """The study of the reorderer. Its links are the labeller's, with the default settings."""
    running: Running = options.settings(Running)
    space = running.workspace
    reorderer = shared.reorderer
    name = ALIGNERS.name_of(shared.labeller)
    aligner = options.settings(ALIGNERS, aligner=name, seed=None, symmetrize=None)
    has_model = isinstance(reorderer.links, Align) and aligner.is_reusable
    trained = reorderer.links / "model" if has_model else None
    by_gold = None
    if files.gold:
        by_gold = MeasureByGold(space, files.gold, running.encoding, reorderer, aligner, trained)
    test_links = AlignTest(space, shared.corpus, aligner, trained, aligner.pretrained)
    return ReorderingStudy(shared.orders, test_links, ShowMatrices(space, reorderer), by_gold)


def _rescoring_study(
    options: Options,
    stages: SystemStages,
    systems: Sequence[System],
) -> RescoringStudy:
    """The study of the rescored systems. The ablation is that of the last."""
    running: Running = options.settings(Running)
    source, target = stages.shared.sides()

    def score(output: File) -> Score:
        return systems[-1].runs[0].clone(output_file=output)

    runs = [stages.rescoring(systems[-1].design, seed) for seed in all_seeds(options)]
    steps = ablation(runs, References((target / "test",)), score, running.trials)
    alone = None
    if drafter := next((model for model in stages.word_models if model.can_draft), None):
        texts = source / "dev", target / "dev", source / "test"
        output = TranslateAlone(running.workspace, drafter.file, *texts, runs[0].metric) / OUTPUT
        rows = steps.systems[0], (f"{drafter.kind} alone", (score(output),))
        alone = Compare(running.workspace, rows, running.trials)
    return RescoringStudy(steps, alone, _compare(systems, running) if len(systems) > 1 else None)


def _refuse_idle_options(options: Options, shared: CorpusStages, plan: Plan) -> None:
    """Refuse an option with no effect. Those of unused parts may stay, as in a shared file."""
    linking: Linking = options.settings(Linking)
    options.refuse_idle(ENGINES, [options.settings(ENGINES)], "moses_root")
    options.refuse_idle(ALIGNERS, [shared.table_aligner, shared.labeller])
    if plan.reordering:
        options.refuse_idle(SCORERS, [shared.reorderer.trainer])
    refuse_idle_model_options(options, [plan.comparison])
    if linking.move_links and options.settings(Corpus).subwords:
        raise LopsideError("move_links has no effect with subwords. Leave it out.")
    if linking.one_based and not (linking.links or linking.gold):
        raise LopsideError("one_based has no effect without links or gold. Leave it out.")
