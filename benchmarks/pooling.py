"""Pool several systems' outputs, and choose among them by minimum Bayes risk, tuned on dev.

DATA/dev and DATA/test each hold `reference.en`, and a folder `systems` with one raw output a file.
"""

import argparse
from pathlib import Path

from measure import show_comparison

from mtcore.io.reading import read_lines
from rescoring.compare_systems import compare
from rescoring.lists.feature_matrix import Table
from rescoring.lists.pooling import pool
from rescoring.lists.references import ScoringOptions
from rescoring.selection.reranking import first_text, rerank, tune_weights
from rescoring.selection.settings import Reranking


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--metric", choices=["bleu", "chrf"], default="chrf")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    folders = [options.data / "dev", options.data / "test"]
    metric = options.metric
    dev_files, test_files = (sorted((folder / "systems").iterdir()) for folder in folders)
    scoring = ScoringOptions(tokenizer="13a")
    dev, test = (scoring.read([*folder.glob("reference.*")]) for folder in folders)
    table = Table.of(pool(dev_files))
    lists = list(pool(test_files))
    candidates = table.candidates(dev, metric)
    best = max(range(len(dev_files)), key=lambda k: candidates.merit_of(table.offsets[:-1] + k))
    settings = (Reranking(metric, mbr=True, seed=seed + 1) for seed in range(options.seeds))
    tuned = (rerank(lists, tune_weights(table, dev, run)) for run in settings)
    untuned = list(map(first_text, rerank(lists, None, 0, metric, scoring)))
    outputs = {  # the first two are the same for every seed
        f"best on dev, {dev_files[best].name}": [read_lines(test_files[best])] * options.seeds,
        "MBR, equal weights": [untuned] * options.seeds,
        "MBR, tuned": [list(map(first_text, run)) for run in tuned],
    }
    systems = [(name, list(map(test.statistics, runs))) for name, runs in outputs.items()]
    show_comparison(compare(systems), "chrf", "bleu")


if __name__ == "__main__":
    main()
