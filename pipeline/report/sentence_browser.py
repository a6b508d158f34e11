"""The report's view of single test sentences."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mtcore.formats.links import read_links
from mtcore.io.reading import read_lines
from mtcore.kernels.arrays import Array
from mtcore.metrics.corpus_scores import BLEU, metric_scores
from mtcore.text.tokens import read_sentences
from pipeline.report.page import Results
from reorder.permutations import read_orders


def gain_by_reordering(results: Results, folder: Path) -> dict[str, Sequence[tuple[float, float]]]:
    """For each system that reorders, its mean BLEU gain from sentences of up to so many swaps."""
    orders = map(np.array, read_orders(folder / results["test_set"]["orders"]).rows())
    swaps = np.array([np.triu(order[:, None] > order).sum() for order in orders])
    limits = np.unique(swaps)
    baseline = _statistics(results["systems"][0], folder)
    taken = (swaps <= limits[:, None]).astype(float)
    lines: dict[str, Sequence[tuple[float, float]]] = {}
    for system in results["systems"]:
        if system["uses_reorderer"]:
            runs = zip(baseline, _statistics(system, folder), strict=True)
            gains = [_gains(old, new, taken) for old, new in runs]
            lines[system["name"]] = list(zip(limits, np.mean(gains, axis=0), strict=True))
    return lines


def sentence_browser(results: Results, folder: Path) -> dict[str, Any]:
    """What `browser.js` reads, from each system's first run."""
    files = results["test_set"]
    systems = results["systems"]
    firsts = [_statistics(system, folder)[0] for system in systems]
    outputs = (read_lines(folder / system["translations"][0]) for system in systems)
    source = read_sentences(folder / files["source"])
    lengths = np.array(list(map(len, source)))
    lengths *= lengths <= files["longest_with_matrix"]
    cells = np.load(folder / files["matrices"])
    matrices = np.split(cells, np.cumsum(lengths * (lengths - 1) // 2)[:-1])
    columns = {
        "source": source,
        "order": read_orders(folder / files["orders"]).rows(),
        "target": read_sentences(folder / files["target"]),
        "links": read_links(folder / files["links"]).rows(),
        "matrix": [b64encode(matrix.tobytes()).decode() for matrix in matrices],
        "reference": read_lines(folder / files["reference"]),
        "outputs": zip(*outputs, strict=True),
        "gains": np.transpose([_gains(firsts[0], run) for run in firsts]).round(4).tolist(),
    }
    rows = zip(*columns.values(), strict=True)
    sentences = [dict(zip(columns, row, strict=True)) for row in rows]
    return {"systems": [system["name"] for system in systems], "sentences": sentences}


def _statistics(system: dict[str, Any], folder: Path) -> list[Array]:
    """The BLEU statistics of each run's sentences."""
    return [np.load(folder / name)["bleu"] for name in system["statistics"]]


def _gains(old: Array, new: Array, taken: Array | None = None) -> Array:
    """The BLEU gained by taking the new output for each row of sentences, or for each one."""
    totals = old.sum(axis=0, keepdims=True)
    changes = new - old
    mixed = totals + (changes if taken is None else taken @ changes)
    return metric_scores(BLEU, mixed) - metric_scores(BLEU, totals)
