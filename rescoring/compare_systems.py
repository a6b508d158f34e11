"""Compare systems, each with one run or more, against a baseline."""

from collections.abc import Collection, Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np

from mtcore.errors import log, match_lengths
from mtcore.formats.bitext import read_side, read_translations
from mtcore.metrics.corpus_scores import CHRF, METRICS, TER, metric_scores
from mtcore.metrics.significance import (
    bootstrap_scores,
    holm,
    interval,
    permutation_test,
    welch_test,
)
from third_party.sacrebleu_scoring import (
    CHRF_PLUS,
    MAX_TER_TOKENS,
    Scoring,
    ScoringRules,
    Statistics,
)

Row = dict[str, Any]
NO_TER = f"TER is left out: the segments are too long for it, at over {MAX_TER_TOKENS:,} tokens."


def compare(
    systems: Sequence[tuple[str, Sequence[Statistics]]],
    trials: int = 10_000,
    seed: int = 1,
    untuned: Collection[int] = (),
) -> list[Row]:
    """A row for each named system, of which the first is the baseline.

    Each metric has the mean `score`, its `interval`, and its standard deviation over the `runs` as
    `spread`. Against the baseline it has `gain_interval`, `p`, Holm's `p_adjusted`, and
    `p_runs`, which counts the variation between runs. `untuned` has the numbers of the systems
    whose tuning failed in some run. chrF also has the `length`: characters over the references'.
    """
    rows: list[Row] = [{"name": s[0], "untuned": k in untuned} for k, s in enumerate(systems)]
    for key in systems[0][1][0]:
        metric = CHRF if key == CHRF_PLUS else METRICS.index(key)
        tables = [np.stack([run[key] for run in runs]) for _, runs in systems]
        resampled = bootstrap_scores(metric, tables, seed)
        tests = [permutation_test(metric, tables[0], other, trials, seed) for other in tables[1:]]
        for k, (p, adjusted) in enumerate([(None, None), *zip(tests, holm(tests), strict=True)]):
            scores = metric_scores(metric, tables[k].sum(axis=1, dtype=float)).tolist()
            gain = mean(scores) - rows[0][key]["score"] if k else 0
            loser = 0 if (gain < 0 if metric == TER else gain > 0) else k
            rows[k][key] = {
                "score": mean(scores),
                "interval": interval(resampled[k]),
                "spread": stdev(scores) if len(scores) > 1 else None,
                "runs": scores,
                "gain_interval": interval(resampled[k] - resampled[0]) if k else None,
                "p": p,
                "p_adjusted": adjusted,
                "p_runs": welch_test(rows[0][key]["runs"], scores) if k else None,
                "loser_is_untuned": k > 0 and loser in untuned,
            }
    for row, (_, runs) in zip(rows, systems, strict=True):
        if "chrf" in row:
            written, expected = np.concatenate([run["chrf"] for run in runs])[:, :2].sum(axis=0)
            row["chrf"]["length"] = written / max(expected, 1)
    return rows


def read_comparison(
    references: Sequence[Path],
    systems: Sequence[str],
    encoding: str,
    lowercase: bool,
    tokenizer: str | None,
    language: str | None,
) -> tuple[Scoring, list[tuple[str, list[Statistics]]]]:
    """The scoring, and the statistics of systems that are each a file, or files between commas."""
    columns = read_translations(references, encoding, language)
    paths = [[name] if Path(name).exists() else name.split(",") for name in systems]
    language = language or columns[0].language
    outputs = {
        path: read_side(Path(path), "output", encoding, language) for runs in paths for path in runs
    }
    texts = [column.lines for column in columns]
    match_lengths(*((references[0], lines) for lines in texts), *outputs.items())
    scoring = Scoring(texts, ScoringRules.for_text(texts[0], lowercase, tokenizer, language))
    lines = ([outputs[path] for path in runs] for runs in paths)
    return scoring, all_statistics(scoring, list(zip(systems, lines, strict=True)))


def all_statistics(
    scoring: Scoring, systems: Sequence[tuple[str, Sequence[Sequence[str]]]]
) -> list[tuple[str, list[Statistics]]]:
    """Those of each named system's runs, by every metric that can score them."""
    metrics = [*METRICS, CHRF_PLUS]
    if not scoring.fits_ter(run for _, runs in systems for run in runs):
        log.info(NO_TER)
        metrics.remove("ter")
    return [(name, [scoring.statistics(run, metrics) for run in runs]) for name, runs in systems]
