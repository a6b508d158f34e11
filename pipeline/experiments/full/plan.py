"""The `Plan` of a `FullExperiment`: which systems to build, and from which stages.

Making one runs no stage, and reads nothing from the work directory.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from mtcore.errors import LopsideError
from pipeline.experiments.full.corpus_files import CorpusFiles
from pipeline.experiments.full.corpus_stages import CorpusStages
from pipeline.experiments.full.options import Corpus, Linking, Translation
from pipeline.experiments.full.system_stages import SystemStages
from pipeline.experiments.full.systems import SystemDesign, choose_systems
from pipeline.experiments.model_plan import (
    refuse_idle_model_options,
)
from pipeline.experiments.rescoring_plan import ablation, all_seeds
from pipeline.experiments.shared_options import Running
from reorder.scorers.scorer_table import SCORERS
from tasks.framework.options import Options
from tasks.framework.stage import File, Stage
from tasks.stages.evaluation import AlignTest, Compare, MeasureByGold, Score, ScoreOnDev
from tasks.stages.reordering import Reorder, ShowMatrices
from tasks.stages.rescoring import References, TranslateAlone
from tasks.stages.text import Align, Prepare
from tasks.stages.translation import Tune
from tasks.stages.word_models import OUTPUT
from third_party.aligners.aligner_table import ALIGNERS
from third_party.engines.engine_table import ENGINES
from third_party.sacrebleu_scoring import ScoringRules


class System(NamedTuple):
    """One system to build."""

    design: SystemDesign
    runs: tuple[Score, ...]  # its scored test output, for each seed
    decoder: Tune | None  # that of its first run, if it is phrase-based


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


class Plan(NamedTuple):
    """The systems, of which the first is the baseline, and the stages that compare them."""

    corpus: Prepare
    systems: Sequence[System]
    comparison: Compare
    on_dev: ScoreOnDev
    reordering: ReorderingStudy | None
    rescoring: RescoringStudy | None

    @property
    def goals(self) -> list[Stage]:
        """The stages that the results are read from. All others are their ancestors."""
        studies = *(self.reordering or ()), *(self.rescoring or ())
        return [self.comparison, self.on_dev, *filter(None, studies)]


def make_plan(options: Options, files: CorpusFiles, has_lists: bool = False) -> Plan:
    """The plan for these options. `has_lists` says that the engine wrote lists unasked."""
    running: Running = options.settings(Running)
    translation: Translation = options.settings(Translation)
    tokenizer = translation.bleu_tokenizer or None
    ScoringRules(tokenizer=tokenizer or "none").check()
    shared = CorpusStages(options, files)
    stages = SystemStages.of(options, shared, options.settings(ENGINES))
    score = partial(
        Score, running.workspace, preprocessing=shared.preprocessing, tokenizer=tokenizer
    )

    def system(design: SystemDesign) -> System:
        runs = (score(stages.output(design, seed, "test")) for seed in all_seeds(options))
        return System(design, tuple(runs), stages.tuned(design, running.seed))

    designs = choose_systems(translation.systems, stages.designs(has_lists))
    systems = list(map(system, designs))
    on_dev = tuple((design.name, stages.output(design, running.seed, "dev")) for design in designs)
    reorders = any(design.uses_reorderer for design in designs)
    rescored = [system for system in systems if system.design.rescored]
    plan = Plan(
        shared.corpus,
        systems,
        _compare(systems, running),
        ScoreOnDev(running.workspace, on_dev, shared.preprocessing, tokenizer),
        _reordering_study(options, shared, files) if reorders else None,
        _rescoring_study(options, shared, stages, rescored, score) if rescored else None,
    )
    _refuse_idle_options(options, shared, plan)
    return plan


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
    shared: CorpusStages,
    stages: SystemStages,
    systems: Sequence[System],
    score: Callable[[File], Score],
) -> RescoringStudy:
    """The study of the rescored systems. The ablation is that of the last."""
    running: Running = options.settings(Running)
    source, target = shared.sides()
    runs = [stages.rescoring(systems[-1].design, seed) for seed in all_seeds(options)]
    steps = ablation(runs, References((target / "test",)), score, running.trials)
    alone = None
    if drafter := next((model for model in stages.word_models if model.can_draft), None):
        texts = source / "dev", target / "dev", source / "test"
        output = TranslateAlone(running.workspace, drafter.file, *texts) / OUTPUT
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
    refuse_idle_model_options(options, plan.goals)
    if linking.move_links and options.settings(Corpus).subwords:
        raise LopsideError("move_links has no effect with subwords. Leave it out.")
    if linking.one_based and not (linking.links or linking.gold):
        raise LopsideError("one_based has no effect without links or gold. Leave it out.")
