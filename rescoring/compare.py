"""Compare systems, each with one run or more, against a baseline."""

from collections.abc import Mapping, Sequence
from statistics import mean, stdev
from typing import Any

import numpy as np

from mtcore.metrics import METRICS, metric_scores
from rescoring.significance import permutation_test
from third_party.scoring import Statistics


def compare(
    systems: Mapping[str, Sequence[Statistics]], trials: int = 10_000, seed: int = 1
) -> list[dict[str, Any]]:
    """A row for each system, of which the first is the baseline.

    Each metric has the mean `score`, its standard deviation over the `runs` as `spread`, and `p`.
    """
    rows: list[dict[str, Any]] = [{"name": name} for name in systems]
    for metric, key in enumerate(METRICS):
        tables = [np.stack([run[key] for run in runs]) for runs in systems.values()]
        for row, table in zip(rows, tables, strict=True):
            scores = metric_scores(metric, table.sum(axis=1)).tolist()
            is_baseline = table is tables[0]
            row[key] = {
                "score": mean(scores),
                "spread": stdev(scores) if len(scores) > 1 else None,
                "runs": scores,
                "p": None if is_baseline else permutation_test(metric, tables[0], table, trials, seed),
            }
    return rows
