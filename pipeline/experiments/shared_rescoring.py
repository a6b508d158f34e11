"""The rescoring stage of a plan: its options, its ablation, and its part of a report."""

from collections.abc import Callable, Sequence
from typing import Any

import luigi

from mtcore.metrics.corpus_scores import METRICS
from mtcore.text.tokens import MAX_TOKENS
from pipeline.report.page import Section
from pipeline.report.plots import Plot
from pipeline.report.tables import legend, systems_table
from rescoring.settings import KINDS, PRESETS, Expansion, LmTraining, Reranking
from tasks.evaluation_stages import Compare, Scored
from tasks.framework.luigi_options import Choice, Choices, Count, Options, names_in
from tasks.framework.stage import File, Stage
from tasks.rescoring_stages import Oracle, Rerank
from tasks.word_model_stages import OUTPUT, Text, TrainWordModel


class WordModelOptions(Options):
    model_preset = Choice("default", tuple(PRESETS), "sizes of the neural word models")
    model_width = Count(0, 0, 8192, "their width, a multiple of 4; 0 for the preset's")
    model_passes = Count(0, 0, 1000, "their passes over the text; 0 for the preset's")
    model_pieces = Count(0, 0, 1_000_000, "their SentencePiece pieces; 0 for whole words")

    def word_model(
        self, kind: str, text: Text, dev: Text | None = None, **changes: Any
    ) -> TrainWordModel:
        options: dict[str, Any] = {"pieces": self.model_pieces}
        if kind != "ngram":
            sizes = {"width": self.model_width or None, "passes": self.model_passes or None}
            options |= sizes | {"seed": self.seed}
        training = LmTraining.of(kind, **{"preset": self.model_preset} | options | changes)
        if kind != "seq2seq":
            text, dev = (text[0], None), dev and (dev[0], None)
        return TrainWordModel(self.workspace, training, text, dev)


class RescoringOptions(WordModelOptions):
    rescore_models = Choices("bag2seq,rnnlm,seq2seq", KINDS[1:], "models to train, by commas")
    rescore_top = Count(Expansion.top, 0, 100, "hypotheses of each list to re-permute")
    rescore_beam = Count(Expansion.beam, 1, 512, "beam of the re-permutation")
    rescore_max_shift = Count(6, 1, MAX_TOKENS, "furthest move of a word or phrase")
    rescore_phrases = luigi.BoolParameter(description="re-permute the decoder's phrases, not words")
    rescore_metric = Choice(Reranking.metric, METRICS, "metric that the weights are tuned for")
    rescore_optimiser = Choice(Reranking.optimiser, ("mert", "mira"), "optimiser of those weights")

    @property
    def model_kinds(self) -> list[str]:
        return [
            kind
            for kind in ("bag2seq", "rnnlm", "nplm", "seq2seq")
            if kind in names_in(self.rescore_models)
        ]

    @property
    def expansion(self) -> Expansion | None:
        limits = self.rescore_top, self.rescore_beam, self.rescore_max_shift
        return Expansion(*limits, self.rescore_phrases) if self.rescore_top else None

    def reranking(self, seed: int) -> Reranking:
        return Reranking(self.rescore_metric, self.rescore_optimiser, seed=seed)


def ablation(
    runs: Sequence[Rerank],
    references: tuple[File, ...],
    score: Callable[[File], Scored],
    trials: int,
) -> Compare:
    """Each step of rescoring, and the oracle, against the decoder's own choice."""
    space = runs[0].workspace
    outputs = {
        name: [run / f"{OUTPUT}.{step}" for run in runs] for step, name in enumerate(runs[0].steps)
    }
    oracles = (Oracle(space, run.test, references, run.lowercase, run.tokenizer) for run in runs)
    outputs["oracle"] = [oracle / OUTPUT for oracle in oracles]
    systems = tuple((name, tuple(map(score, files))) for name, files in outputs.items())
    return Compare(space, systems, trials, stepwise=True)


def learning_curves(stages: Sequence[Stage]) -> dict[str, list[float]]:
    """The dev perplexity of each neural word model after each pass."""
    trained = (stage for stage in stages if isinstance(stage, TrainWordModel))
    curves = {stage.training.label: stage.read_json("passes.json") for stage in trained}
    return {
        name: [one["perplexity"] for one in passes] for name, passes in curves.items() if passes
    }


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
    own = (f"{step['bleu']['p_of_step']:.4f}" for step in steps[1:])
    for row, cell in zip(rows, ["p of step", "", *own], strict=True):
        row.insert(4, cell)
    notes = [
        legend(steps),
        "Each row adds to the one above, and is tuned again on dev. Retuning adds no model. A step "
        "that does not help on dev is passed over, and repeats the row above. The p of a step is "
        "against that row. The oracle chooses by the test references, so it is only a bound.",
    ]
    return Section("Rescoring", notes, {"rescoring": rows}, curves_plot(results["perplexities"]))
