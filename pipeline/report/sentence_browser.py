"""The report's view of single test sentences."""

from base64 import b64encode
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mtcore.formats.links import read_links
from mtcore.io.reading import read_lines
from mtcore.kernels.arrays import Array
from mtcore.metrics.corpus_scores import BLEU, metric_scores
from mtcore.text.tokens import read_sentences
from reorder.permutations import read_orders
from tasks.evaluation_stages import TRANSLATION, Scored
from tasks.reordering_stages import LARGEST_SHOWN

if TYPE_CHECKING:
    from pipeline.experiments.full_experiment import FullExperiment


def gain_by_reordering(experiment: "FullExperiment") -> dict[str, Sequence[tuple[float, float]]]:
    """For each system that reorders, its mean BLEU gain from sentences of up to so many swaps."""
    orders = map(np.array, read_orders(experiment.orders.folder / "test").rows())
    swaps = np.array([np.triu(order[:, None] > order).sum() for order in orders])
    limits, (_, baseline) = np.unique(swaps), experiment.comparison.systems[0]
    taken = (swaps <= limits[:, None]).astype(float)
    lines: dict[str, Sequence[tuple[float, float]]] = {}
    for design, (name, runs) in zip(experiment.designs, experiment.comparison.systems, strict=True):
        if design.uses_reorderer:
            gains = [_gains(*pair, taken) for pair in zip(baseline, runs, strict=True)]
            lines[name] = list(zip(limits, np.mean(gains, axis=0), strict=True))
    return lines


def sentence_browser(experiment: "FullExperiment") -> dict[str, Any]:
    """What `browser.js` reads, from each system's first run."""
    corpus, systems = experiment.corpus.folder, experiment.comparison.systems
    source, firsts = read_sentences(corpus / "test.source"), [runs[0] for _, runs in systems]
    lengths = np.array([len(words) * (len(words) <= LARGEST_SHOWN) for words in source])
    cells = np.load(experiment.matrices.folder / "matrices.npy")
    matrices = np.split(cells, np.cumsum(lengths * (lengths - 1) // 2)[:-1])
    columns = {
        "source": source,
        "order": read_orders(experiment.orders.folder / "test").rows(),
        "target": read_sentences(corpus / "test.target"),
        "links": read_links(experiment.test_links.folder / "test.links").rows(),
        "matrix": [b64encode(matrix.tobytes()).decode() for matrix in matrices],
        "reference": read_lines(corpus / "test.reference"),
        "outputs": zip(*(read_lines(run.folder / TRANSLATION) for run in firsts), strict=True),
        "gains": np.transpose([_gains(firsts[0], run) for run in firsts]).round(4).tolist(),
    }
    rows = zip(*columns.values(), strict=True)
    sentences = [dict(zip(columns, row, strict=True)) for row in rows]
    return {"systems": [name for name, _ in systems], "sentences": sentences}


def _gains(baseline: Scored, system: Scored, taken: Array | None = None) -> Array:
    """The BLEU gained by taking the system's output for each row of sentences, or for each one."""
    old, new = (run.statistics()["bleu"] for run in (baseline, system))
    totals, changes = old.sum(axis=0, keepdims=True), new - old
    mixed = totals + (changes if taken is None else taken @ changes)
    return metric_scores(BLEU, mixed) - metric_scores(BLEU, totals)
