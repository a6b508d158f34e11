"""What the stages of word models and of rescoring found, as entries of `results.json`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from rescoring.models.model_table import label_of
from tasks.framework.stage import Stage
from tasks.stages.evaluation import Compare
from tasks.stages.imports import ImportTrainingText
from tasks.stages.monolingual import Monolingual
from tasks.stages.word_models import TrainWordModel


def ablation_rows(comparison: Compare) -> list[dict[str, Any]]:
    """The rows of an ablation. A step's `chosen` says for each run whether it helped on dev."""
    rows = comparison.read_json("systems.json")
    runs = comparison.systems[0][1]
    choices = [run.output_file.stage.read_json("chosen.json") for run in runs]
    for step, row in enumerate(rows):
        row["chosen"] = [run[step] for run in choices] if 0 < step < len(rows) - 1 else None
    return rows


def dropped_sentences(stages: Sequence[Stage]) -> int:
    """How many sentences left the word models' training text, as they are in dev or test."""
    texts = (stage for stage in stages if isinstance(stage, ImportTrainingText))
    dropped = (monolingual_counts(stages) or {}).get("dropped", {}).get("in dev or test", 0)
    return dropped + sum(text.read_json("corpus.json")["in dev or test"] for text in texts)


def monolingual_counts(stages: Sequence[Stage]) -> dict[str, Any] | None:
    """How many lines of monolingual text were `used`, and how many `dropped` for each reason."""
    texts = (stage for stage in stages if isinstance(stage, Monolingual))
    return next((text.read_json("monolingual.json") for text in texts), None)


def learning_curves(stages: Sequence[Stage]) -> dict[str, list[float]]:
    """The dev perplexity of each neural word model after each pass."""
    trained = (stage for stage in stages if isinstance(stage, TrainWordModel))
    curves: dict[str, list[float]] = {}
    seen = Counter[str]()
    for stage in trained:
        label = label_of(stage.trainer)
        seen[label] += 1
        if passes := stage.read_json("passes.json"):
            name = f"{label} {seen[label]}" if seen[label] > 1 else label
            curves[name] = [figures["perplexity"] for figures in passes]
    return curves
