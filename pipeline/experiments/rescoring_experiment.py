"""What the experiments share of rescoring: the options of word models, and the ablation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pipeline.experiments.experiment import Experiment
from pipeline.report.page import Section
from pipeline.report.plots import Plot
from pipeline.report.tables import legend, p_values, systems_table
from rescoring.models.model_table import WORD_MODELS, label_of
from rescoring.nbest.nbest_settings import Expansion, Reranking
from tasks.evaluation_stages import Compare, Scored
from tasks.framework.luigi_options import names_in, option, parameter_of, with_settings
from tasks.framework.stage import File, Stage
from tasks.import_stages import ImportTrainingText
from tasks.rescoring_stages import Lists, Oracle, References, Rerank, Rescore, TuneSearch
from tasks.word_model_stages import MODEL, OUTPUT, Model, TextFiles, TrainWordModel

_NEURAL_KINDS = tuple(kind for kind in WORD_MODELS.names if not WORD_MODELS[kind].is_decoder_lm)


def models_option(*default: str) -> Any:
    return option(default, "models to train, separated by commas", choices=_NEURAL_KINDS)


@with_settings(WORD_MODELS, "model_", omit="kind")
class WordModelExperiment(Experiment):
    def word_model(
        self, kind: str, text: TextFiles, dev: TextFiles | None = None, **changes: Any
    ) -> File:
        trainer = self.settings(WORD_MODELS, kind=kind, **changes)
        if trainer.reads != "source":
            text, dev = text._replace(sources=None), dev and dev._replace(sources=None)
        return TrainWordModel(self.workspace, trainer, text, dev) / MODEL

    def refuse_idle_model_options(self, goals: Sequence[Stage]) -> None:
        stages = (stage for goal in goals for stage in goal.ancestry)
        trainers = [stage.trainer for stage in stages if isinstance(stage, TrainWordModel)]
        if not all(trainer.is_decoder_lm for trainer in trainers):
            self.refuse_idle(WORD_MODELS, trainers)


@with_settings(Reranking, "rescore_")
@with_settings(Expansion, "rescore_")
class RescoringExperiment(WordModelExperiment):
    rescore_models = models_option("bag2seq", "rnnlm", "seq2seq")
    rescore_bag = parameter_of(Expansion.options()["bag"]._replace(default="both"))
    rescore_drafts = parameter_of(Expansion.options()["drafts"]._replace(default=8))
    rescore_mbr = parameter_of(Reranking.options()["mbr"]._replace(default=True))
    seeds = option(1, "tuning runs of each system; use 3 to publish a figure", low=1, high=100)

    @property
    def all_seeds(self) -> range:
        return range(self.seed, self.seed + self.seeds)

    @property
    def model_kinds(self) -> list[str]:
        return [kind for kind in WORD_MODELS.names if kind in names_in(self.rescore_models)]

    def _expansion(self, kinds: Sequence[str]) -> Expansion | None:
        expansion = self.settings(Expansion)
        can_draft = "seq2seq" in kinds and self.settings(WORD_MODELS, kind="seq2seq").can_translate
        if not (expansion.uses_list_bag and can_draft):
            expansion = replace(expansion, drafts=0)
        if expansion.repermutes and not (expansion.top and kinds):
            return replace(expansion, bag="list") if expansion.uses_list_bag else None
        return expansion

    def reranked(
        self,
        dev: Lists,
        test: Lists,
        references: References,
        models: Sequence[tuple[str, Model]],
        seed: int,
    ) -> Rerank:
        """All the steps of rescoring, tuned on `dev`. Each model comes with its kind."""
        kinds, files = tuple(kind for kind, _ in models), tuple(file for _, file in models)
        space, expansion, search = self.workspace, self._expansion(kinds), None
        if expansion and expansion.uses_list_bag:
            tuning = Reranking(self.rescore_metric, seed=self.seed)
            beam, drafts = expansion.beam, expansion.drafts
            search = TuneSearch(space, dev, references, files, beam, tuning, drafts)
        rescored = (Rescore(space, lists, files, expansion, search) for lists in (dev, test))
        return Rerank(space, *rescored, references, kinds, self.settings(Reranking, seed=seed))

    def compare_steps(
        self, runs: Sequence[Rerank], references: References, score: Callable[[File], Scored]
    ) -> Compare:
        """Each step of rescoring, and the oracle, against the decoder's own choice."""
        steps, space = enumerate(runs[0].steps), self.workspace
        outputs = {step.name: [run / f"{OUTPUT}.{k}" for run in runs] for k, step in steps}
        outputs["oracle"] = [Oracle(space, run.test, references) / OUTPUT for run in runs]
        systems = tuple((name, tuple(map(score, files))) for name, files in outputs.items())
        return Compare(space, systems, self.trials, stepwise=True)


def ablation_rows(comparison: Compare) -> list[dict[str, Any]]:
    """The rows of `compare_steps`. A step's `chosen` says for each run whether it helped on dev."""
    rows, runs = comparison.read_json("systems.json"), comparison.systems[0][1]
    choices = [run.output_file.stage.read_json("chosen.json") for run in runs]
    for step, row in enumerate(rows):
        row["chosen"] = [run[step] for run in choices] if 0 < step < len(rows) - 1 else None
    return rows


def overlap_caveats(stages: Sequence[Stage]) -> list[str]:
    """What was dropped from the word models' training text."""
    texts = (stage for stage in stages if isinstance(stage, ImportTrainingText))
    counts = (text.read_json("corpus.json")["in dev or test"] for text in texts)
    return [
        f"{n:,} training sentences were dropped, as they are in dev or test." for n in counts if n
    ]


def learning_curves(stages: Sequence[Stage]) -> dict[str, list[float]]:
    """The dev perplexity of each neural word model after each pass."""
    trained = (stage for stage in stages if isinstance(stage, TrainWordModel))
    curves = {label_of(stage.trainer): stage.read_json("passes.json") for stage in trained}
    return {name: [p["perplexity"] for p in passes] for name, passes in curves.items() if passes}


def curves_plot(curves: dict[str, list[float]]) -> dict[str, Plot]:
    lines = {
        f"{name} (best {min(values):.1f})": [(k, v / values[0]) for k, v in enumerate(values, 1)]
        for name, values in curves.items()
    }
    return {"word-models": Plot("Pass", "Dev perplexity over the first", lines)} if lines else {}


def rescoring_caveats(steps: Sequence[dict[str, Any]]) -> list[str]:
    """The last step is the oracle."""
    if steps[-2]["bleu"]["runs"] != steps[0]["bleu"]["runs"]:
        return []
    return ["No step of rescoring helped on dev, so the decoder's own choices stand."]


def ablation_section(results: dict[str, Any]) -> Section:
    steps = results["ablation"]
    rows = systems_table(steps)
    cells = (p_values(s["bleu"]["p_of_step"], s["bleu"]["p_runs_of_step"]) for s in steps[1:])
    chosen = (f"{sum(s['chosen'])} of {len(s['chosen'])}" if s["chosen"] else "" for s in steps)
    columns = ["Chosen on dev", *chosen], ["p of step", "", *cells]
    for row, *added in zip(rows, *columns, strict=True):
        row[4:4] = added[::-1]
    if alone := results.get("alone"):
        row = systems_table([alone])[1]
        rows.append([*row[:4], "", "", *row[4:]])
    notes = [
        legend(steps),
        "Each row adds to the one above, and is tuned again on dev. Retuning adds no model. A step "
        "that does not help on dev is skipped, and repeats the row above. The p of a step is "
        "against that row. The oracle chooses by the test references, so it is only a bound.",
        *["The last row is the seq2seq model translating with no list."] * bool(alone),
    ]
    brief = [
        ["Step of rescoring", rows[0][1], *rows[0][4:6]],
        *([*r[:2], *r[4:6]] for r in rows[1:]),
    ]
    return Section(
        "Rescoring", notes, {"rescoring": rows}, curves_plot(results["perplexities"]), brief
    )
