"""The stages that the experiments share: a run of rescoring, and its ablation."""

from collections.abc import Callable, Sequence

from pipeline.experiments.model_plan import PlannedModel
from pipeline.experiments.shared_options import RescoringRuns, Running
from rescoring.expansion.settings import Expansion
from rescoring.selection.settings import Reranking
from tasks.framework.options import Options
from tasks.framework.stage import File
from tasks.stages.evaluation import Compare, Scored
from tasks.stages.metric import Metric
from tasks.stages.reordering import TrainReorderer
from tasks.stages.rescoring import (
    Choose,
    ChooseAgain,
    Draft,
    Expand,
    Lists,
    Oracle,
    Ordering,
    References,
    TuneSearch,
)
from tasks.stages.word_models import OUTPUT


def all_seeds(options: Options) -> range:
    first = options.settings(Running).seed
    return range(first, first + options.settings(RescoringRuns).seeds)


def rescoring_run(
    options: Options,
    dev: Lists,
    test: Lists,
    references: References,
    models: Sequence[PlannedModel],
    seed: int,
    metric: Metric = "bleu",
    reorderer: TrainReorderer | None = None,
) -> Choose:
    """A rescorer's halves as stages: fitted on `dev`, and applied to `test`.

    `rescore_metric` overrides `metric`. With the `reorderer` of the lists' corpus, its score is a
    feature.
    """
    space = options.settings(Running).workspace
    files = tuple(model.file for model in models)
    expansion = options.settings(Expansion).for_models([model.can_draft for model in models])
    metric = options.given(Reranking, "metric") or metric
    reranking = options.settings(Reranking, seed=seed, metric=None)
    dev, test = (_with_drafts(lists, models, expansion) for lists in (dev, test))
    search = None
    if expansion and expansion.uses_list_bag:  # with only what it heeds, so that runs share it
        list_bag = Expansion(bag="list", beam=expansion.beam, drafts=expansion.drafts)
        tuning = Reranking(seed=all_seeds(options)[0])
        search = TuneSearch(space, dev, references, files, list_bag, tuning, metric)
    expanded = (
        Expand(space, lists, files, expansion, search, reorderer and Ordering(reorderer, split))
        for split, lists in (("dev", dev), ("test", test))
    )
    kinds = tuple(model.kind for model in models)
    return Choose(space, *expanded, references, kinds, reranking, metric)


def rescoring_again(first: Choose, test: Lists, models: Sequence[PlannedModel]) -> ChooseAgain:
    """A run with the weights of the `first`, for decoders and models that were trained again."""
    lists = _with_drafts(test, models, first.test.expansion)
    expanded = first.test.clone(lists=lists, models=tuple(model.file for model in models))
    return ChooseAgain(first.workspace, first, expanded)


def _with_drafts(
    lists: Lists, models: Sequence[PlannedModel], expansion: Expansion | None
) -> Lists:
    """The lists with a stage for any drafts, unless their source has yet to be prepared."""
    if not (expansion and expansion.drafts and lists.source) or lists.hints:
        return lists
    drafter = next(model.file for model in models if model.can_draft)
    space = lists.source.stage.workspace
    return lists._replace(drafts=Draft(space, drafter, lists.source, expansion.drafts))


def ablation(
    runs: Sequence[Choose], references: References, score: Callable[[File], Scored], trials: int
) -> Compare:
    """Each step of rescoring, and the oracle, against the decoder's own choice."""
    space = runs[0].workspace
    steps = enumerate(runs[0].steps)
    outputs = {step.name: [run / f"{OUTPUT}.{k}" for run in runs] for k, step in steps}
    outputs["oracle"] = [Oracle(space, run.test, references, run.metric) / OUTPUT for run in runs]
    systems = tuple((name, tuple(map(score, files))) for name, files in outputs.items())
    return Compare(space, systems, trials, stepwise=True)
