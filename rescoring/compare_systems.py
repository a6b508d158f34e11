"""Compare systems, each with one run or more, against a baseline."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np

from mtcore.errors import log, require_same_length
from mtcore.formats.bitext import read_side
from mtcore.metrics.corpus_scores import METRICS, metric_scores
from mtcore.metrics.significance import (
    bootstrap_scores,
    holm,
    interval,
    permutation_test,
    welch_test,
)
from mtcore.text.languages import language_of
from third_party.sacrebleu_scoring import Scoring, Statistics, bleu_tokenizer_for
from third_party.word_segmenters import is_unsegmented

Row = dict[str, Any]

_LONGEST_MEAN_WORD = 6


def scoring_for(
    references: Sequence[Sequence[str]],
    lowercase: bool,
    tokenizer: str | None,
    language: str | None,
) -> Scoring:
    """For finished text. With no `tokenizer`, BLEU's is the language's, or else 13a."""
    is_raw = is_unsegmented(" ".join(references[0]), _LONGEST_MEAN_WORD)
    if is_raw and not tokenizer and language_of(language or "en") not in ("ja", "zh"):
        log.warning(
            "The reference has no spaces between words, so BLEU and TER mean little. Give "
            "--target-lang for Chinese or Japanese, or else --bleu-tokenizer char."
        )
    tokenizer = tokenizer or bleu_tokenizer_for(language or "en", is_raw)
    return Scoring(references, lowercase, tokenizer, language)


def compare(
    systems: Sequence[tuple[str, Sequence[Statistics]]], trials: int = 10_000, seed: int = 1
) -> list[Row]:
    """A row for each named system, of which the first is the baseline.

    Each metric has the mean `score`, its `interval`, and its standard deviation over the `runs` as
    `spread`. Against the baseline it has `gain_interval`, `p`, Holm's `p_adjusted`, and
    `p_runs`, which counts the variation between runs.
    """
    rows: list[Row] = [{"name": name} for name, _ in systems]
    for key in systems[0][1][0]:
        metric = METRICS.index(key)
        tables = [np.stack([run[key] for run in runs]) for _, runs in systems]
        resampled = bootstrap_scores(metric, tables, seed)
        tests = [permutation_test(metric, tables[0], other, trials, seed) for other in tables[1:]]
        for k, (p, adjusted) in enumerate([(None, None), *zip(tests, holm(tests), strict=True)]):
            scores = metric_scores(metric, tables[k].sum(axis=1, dtype=float)).tolist()
            rows[k][key] = {
                "score": mean(scores),
                "interval": interval(resampled[k]),
                "spread": stdev(scores) if len(scores) > 1 else None,
                "runs": scores,
                "gain_interval": interval(resampled[k] - resampled[0]) if k else None,
                "p": p,
                "p_adjusted": adjusted,
                "p_runs": welch_test(rows[0][key]["runs"], scores) if k else None,
            }
    return rows


def compare_files(
    scoring: Scoring,
    reference: Path,
    systems: Sequence[str],
    trials: int = 10_000,
    seed: int = 1,
    encoding: str = "utf-8",
) -> list[Row]:
    """`compare` for systems that are each one file, or their runs' files separated by commas."""
    paths = [[name] if Path(name).exists() else name.split(",") for name in systems]
    outputs = {
        path: read_side(Path(path), "output", encoding, scoring.language)
        for runs in paths
        for path in runs
    }
    sizes = ((path, len(lines)) for path, lines in outputs.items())
    require_same_length((reference, len(scoring.references[0])), *sizes)
    statistics = ([scoring.statistics(outputs[path]) for path in runs] for runs in paths)
    return compare(list(zip(systems, statistics, strict=True)), trials, seed)
