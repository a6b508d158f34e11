"""Compare systems, each with one run or more, against a baseline."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np

from mtcore.errors import require_same_length
from mtcore.metrics import METRICS, metric_scores
from mtcore.reading import read_lines
from rescoring.significance import permutation_test
from third_party.scoring import Scoring, Statistics


def compare(
    systems: Sequence[tuple[str, Sequence[Statistics]]], trials: int = 10_000, seed: int = 1
) -> list[dict[str, Any]]:
    """A row for each named system, of which the first is the baseline.

    Each metric has the mean `score`, its standard deviation over the `runs` as `spread`, and `p`.
    """
    rows: list[dict[str, Any]] = [{"name": name} for name, _ in systems]
    for metric, key in enumerate(METRICS):
        tables = [np.stack([run[key] for run in runs]) for _, runs in systems]
        for row, table in zip(rows, tables, strict=True):
            scores = metric_scores(metric, table.sum(axis=1)).tolist()
            is_baseline = table is tables[0]
            row[key] = {
                "score": mean(scores),
                "spread": stdev(scores) if len(scores) > 1 else None,
                "runs": scores,
                "p": None
                if is_baseline
                else permutation_test(metric, tables[0], table, trials, seed),
            }
    return rows


def compare_files(
    scoring: Scoring,
    reference: Path,
    systems: Sequence[str],
    trials: int = 10_000,
    seed: int = 1,
    encoding: str = "utf-8",
) -> list[dict[str, Any]]:
    """`compare` for systems that are each a file, or the files of their runs parted by commas."""
    paths = [[name] if Path(name).exists() else name.split(",") for name in systems]
    outputs = {path: read_lines(Path(path), encoding) for runs in paths for path in runs}
    sizes = ((path, len(lines)) for path, lines in outputs.items())
    require_same_length((reference, len(scoring.reference)), *sizes)
    statistics = ([scoring.statistics(outputs[path]) for path in runs] for runs in paths)
    return compare(list(zip(systems, statistics, strict=True)), trials, seed)
