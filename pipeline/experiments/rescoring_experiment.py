"""What the experiments share of rescoring: the options of word models, and the ablation."""

from collections.abc import Callable, Sequence
from typing import Any

from pipeline.experiments.experiment import Experiment
from pipeline.report.page import Section
from pipeline.report.plots import Plot
from pipeline.report.tables import legend, p_values, systems_table
from rescoring.models.model_table import WORD_MODELS, label_of
from rescoring.nbest.nbest_settings import Expansion, Reranking
from tasks.evaluation_stages import Compare, Scored
from tasks.framework.luigi_options import names_in, option, with_settings
from tasks.framework.stage import File, Stage
from tasks.rescoring_stages import Oracle, Rerank
from tasks.word_model_stages import MODEL, OUTPUT, TextFiles, TrainWordModel

_NEURAL_KINDS = tuple(kind for kind in WORD_MODELS.names if not WORD_MODELS[kind].is_decoder_lm)
_USUAL = ("bag2seq", "rnnlm", "seq2seq")


@with_settings(WORD_MODELS, "model_", omit="kind")
class WordModelExperiment(Experiment):
    def word_model(
        self, kind: str, text: TextFiles, dev: TextFiles | None = None, **changes: Any
    ) -> File:
        trainer = self.settings(WORD_MODELS, kind=kind, **changes)
        if trainer.reads != "source":
            text, dev = TextFiles(text.sentences), dev and TextFiles(dev.sentences)
        return TrainWordModel(self.workspace, trainer, text, dev) / MODEL


@with_settings(Reranking, "rescore_")
@with_settings(Expansion, "rescore_")
class RescoringExperiment(WordModelExperiment):
    rescore_models = option(_USUAL, "models to train, separated by commas", choices=_NEURAL_KINDS)
    seeds = option(1, "tuning runs of each system; use 3 to publish a figure", low=1, high=100)

    @property
    def all_seeds(self) -> range:
        return range(self.seed, self.seed + self.seeds)

    @property
    def model_kinds(self) -> list[str]:
        return [kind for kind in WORD_MODELS.names if kind in names_in(self.rescore_models)]

    @property
    def expansion(self) -> Expansion | None:
        return self.settings(Expansion) if self.rescore_top else None

    def compare_steps(
        self, runs: Sequence[Rerank], references: tuple[File, ...], score: Callable[[File], Scored]
    ) -> Compare:
        """Each step of rescoring, and the oracle, against the decoder's own choice."""
        steps, space = enumerate(runs[0].steps), self.workspace
        outputs = {step.name: [run / f"{OUTPUT}.{k}" for run in runs] for k, step in steps}
        oracles = (Oracle(space, r.test, references, r.lowercase, r.tokenizer) for r in runs)
        outputs["oracle"] = [oracle / OUTPUT for oracle in oracles]
        systems = tuple((name, tuple(map(score, files))) for name, files in outputs.items())
        return Compare(space, systems, self.trials, stepwise=True)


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
    for row, cell in zip(rows, ["p of step", "", *cells], strict=True):
        row.insert(4, cell)
    notes = [
        legend(steps),
        "Each row adds to the one above, and is tuned again on dev. Retuning adds no model. A step "
        "that does not help on dev is skipped, and repeats the row above. The p of a step is "
        "against that row. The oracle chooses by the test references, so it is only a bound.",
    ]
    return Section("Rescoring", notes, {"rescoring": rows}, curves_plot(results["perplexities"]))
