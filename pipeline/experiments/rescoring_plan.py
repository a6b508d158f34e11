"""The stages that the experiments share: word models, a run of rescoring, and its ablation."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pipeline.experiments.shared_options import RescoringRuns, Running
from rescoring.expansion.settings import Expansion
from rescoring.models.model_table import WORD_MODELS
from rescoring.models.trainer_protocol import WordModelTrainer
from rescoring.selection.settings import Reranking
from tasks.framework.options import Options
from tasks.framework.stage import File, Stage
from tasks.stages.evaluation import Compare, Scored
from tasks.stages.rescoring import Choose, Expand, Lists, Oracle, References, TuneSearch
from tasks.stages.word_models import MODEL, OUTPUT, Model, TextFiles, TrainWordModel


class PlannedModel(NamedTuple):
    """A word model that may not exist yet, with what a plan needs to know about it."""

    kind: str
    file: Model
    can_draft: bool = False

    @classmethod
    def of(cls, trainer: WordModelTrainer, file: File) -> "PlannedModel":
        return cls(WORD_MODELS.name_of(trainer), file, trainer.can_draft)


def all_seeds(options: Options) -> range:
    first = options.settings(Running).seed
    return range(first, first + options.settings(RescoringRuns).seeds)


def word_model(
    options: Options, kind: str, text: TextFiles, dev: TextFiles | None = None, **changes: Any
) -> PlannedModel:
    """A model to train, with the `model_` options and any changes to them."""
    trainer = options.settings(WORD_MODELS, kind=kind, **changes)
    if trainer.reads != "source":
        text = text._replace(sources=None)
        dev = dev and dev._replace(sources=None)
    stage = TrainWordModel(options.settings(Running).workspace, trainer, text, dev)
    return PlannedModel.of(trainer, stage / MODEL)


def refuse_idle_model_options(options: Options, goals: Sequence[Stage]) -> None:
    stages = (stage for goal in goals for stage in goal.ancestry)
    trainers = [stage.trainer for stage in stages if isinstance(stage, TrainWordModel)]
    if not all(trainer.is_decoder_lm for trainer in trainers):
        options.refuse_idle(WORD_MODELS, trainers)


def rescoring_run(
    options: Options,
    dev: Lists,
    test: Lists,
    references: References,
    models: Sequence[PlannedModel],
    seed: int,
) -> Choose:
    """A rescorer's halves as stages: fitted on `dev`, and applied to `test`."""
    space = options.settings(Running).workspace
    files = tuple(model.file for model in models)
    expansion = options.settings(Expansion).for_models([model.can_draft for model in models])
    reranking = options.settings(Reranking, seed=seed)
    search = None
    if expansion and expansion.uses_list_bag:  # with only what it heeds, so that runs share it
        list_bag = Expansion(bag="list", beam=expansion.beam, drafts=expansion.drafts)
        tuning = Reranking(reranking.metric, seed=all_seeds(options)[0])
        search = TuneSearch(space, dev, references, files, list_bag, tuning)
    expanded = (Expand(space, lists, files, expansion, search) for lists in (dev, test))
    return Choose(space, *expanded, references, tuple(model.kind for model in models), reranking)


def ablation(
    runs: Sequence[Choose], references: References, score: Callable[[File], Scored], trials: int
) -> Compare:
    """Each step of rescoring, and the oracle, against the decoder's own choice."""
    space = runs[0].workspace
    steps = enumerate(runs[0].steps)
    outputs = {step.name: [run / f"{OUTPUT}.{k}" for run in runs] for k, step in steps}
    outputs["oracle"] = [Oracle(space, run.test, references) / OUTPUT for run in runs]
    systems = tuple((name, tuple(map(score, files))) for name, files in outputs.items())
    return Compare(space, systems, trials, stepwise=True)
