"""The stage that chooses the metric which an experiment tunes for."""

from pathlib import Path

from mtcore.errors import log
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_json
from mtcore.metrics.corpus_scores import BLEU, metric_scores
from mtcore.text.corpus import versions
from rescoring.lists.references import AS_IT_IS, without_pieces
from tasks.framework.stage import File, Stage, Value

_LEAST_BLEU = 10.0
"""Below this, so few long n-grams match that chance would steer the weights."""


class ChooseMetric(Stage):
    """`metric.json`: BLEU, or chrF if a first translation of dev scores too low by it."""

    output_file: File = Value()
    reference: File = Value()

    def build(self, folder: Path) -> None:
        lines = list(map(without_pieces, read_lines(self.output_file.path)))
        rows = AS_IT_IS.read(versions(self.reference.path)).statistics(lines, ["bleu"])["bleu"]
        bleu = metric_scores(BLEU, rows.sum(axis=0, keepdims=True)).item()
        metric = "bleu" if bleu >= _LEAST_BLEU else "chrf"
        log.info("A first translation of dev has %.2f BLEU, so tuning is for %s", bleu, metric)
        write_json(folder / "metric.json", metric)


Metric = str | ChooseMetric
"""A metric's name, or the stage that finds it."""


def name_of_metric(metric: Metric) -> str:
    return metric.read_json("metric.json") if isinstance(metric, ChooseMetric) else metric
