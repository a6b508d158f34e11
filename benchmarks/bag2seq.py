"""What bag2seq adds to other models in word ordering, with every model trained anew for each seed.

These are four cells of `WordOrderingExperiment`'s Table 1. DATA holds train, dev and test files.
"""

import argparse
from pathlib import Path

import luigi
from measure import show_comparison

import lopside
from mtcore.io.reading import read_lines
from pipeline import WordOrderingExperiment
from tasks.stages.word_models import OUTPUT

BASELINES = ["rnnlm + nplm + ngram", "seq2seq"]
BEAM = 12


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("source_lang")
    parser.add_argument("target_lang", help="of the text to order")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--work", default="work/benchmarks/bag2seq")
    options = parser.parse_args()
    settings = {split: str(options.data / split) for split in ("train", "dev", "test")}
    settings |= {"source_lang": options.source_lang, "target_lang": options.target_lang}
    experiments = [
        WordOrderingExperiment(**settings, work_dir=options.work, seed=seed)
        for seed in options.seeds
    ]
    for baseline in BASELINES:
        outputs = {}
        for row in (baseline, f"bag2seq + {baseline}"):
            runs = [experiment.order(row, BEAM, "tuned") for experiment in experiments]
            if not luigi.build(runs, local_scheduler=True, log_level="WARNING"):
                raise SystemExit(f"{row} failed")
            outputs[row] = [read_lines((run / OUTPUT).path) for run in runs]
        reference = read_lines(runs[0].text.sentences.path)
        show_comparison(lopside.compare(reference, outputs, tokenizer="none"), "bleu")


if __name__ == "__main__":
    main()
