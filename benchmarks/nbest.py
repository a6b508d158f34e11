"""The n-best tuner beside Moses' `extractor` and `mert` if MOSES_ROOT is set, and scoring speed.

LISTS are Moses' n-best lists, and WEIGHTS the decoder's own. Tuning is timed in CPU seconds.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import sacrebleu
from measure import run_measured, show

from mtcore.formats.nbest_files import read_nbest
from mtcore.formats.weights import read_weights, write_weights
from mtcore.io.reading import read_batches, read_lines
from mtcore.io.writing import write_batches
from mtcore.metrics.corpus_scores import BLEU
from mtcore.metrics.significance import permutation_test

RESTARTS = 20
LOPSIDE = [sys.executable, "-m", "pipeline", "nbest"]


def report(name: str, seconds: float, reference: Path, work: Path) -> None:
    run_measured([*LOPSIDE, *["rerank", "-i", "lists", "--weights", "weights", "-o", "best"]], work)
    output = read_lines(work / "best")
    references = [read_lines(reference)]
    score = sacrebleu.corpus_bleu(output, references, tokenize="none", force=True).score
    show(name, BLEU=score, seconds=seconds)


def tune_with_moses(root: Path, reference: Path, start: Path, work: Path) -> float:
    features = next(read_nbest(work / "lists"))[0].features
    given = read_weights(start)
    point = [value for name in features for value in given[name]]
    rows = (point, [0] * len(point), [1] * len(point))
    (work / "init.opt").write_text("".join(f"{' '.join(map(str, row))}\n" for row in rows))
    files = ["-S", "scores", "-F", "features"]
    extractor = [root / "bin/extractor", "-r", reference, "-n", "lists", *files]
    mert = [root / "bin/mert", "-d", len(point), "-n", RESTARTS, "-r", 1, *files]
    seconds = sum(run_measured(command, work)[0] for command in (extractor, mert))
    found = map(float, (work / "weights.txt").read_text().split())
    write_weights(work / "weights", {n: tuple(next(found) for _ in v) for n, v in features.items()})
    return seconds


def time_scoring(model: Path, work: Path) -> None:
    """By the clock, start-up included, on the first quarter of the lists and on all."""
    total = sum(map(len, read_batches(work / "lists")))
    for count in (total // 4, total):
        with (work / "lists").open("rb") as lists, (work / "part").open("wb") as part:
            part.writelines(next(lists) for _ in range(count))
        start = time.perf_counter()
        command = [*LOPSIDE, "score", "-m", model, "-i", "part"]
        seconds, gigabytes = run_measured(command, work)
        speeds = {
            "per_second": count / (time.perf_counter() - start),
            "per_CPU_second": count / seconds,
        }
        show(f"scoring {count} hypotheses", **speeds, gigabytes=gigabytes)


def time_permutations() -> None:
    runs = np.random.default_rng(1).integers(1, 30, (2, 1, 2000, 10))
    permutation_test(BLEU, *runs, trials=1)
    start = time.perf_counter()
    permutation_test(BLEU, *runs, trials=10_000)
    show("10,000 trials on 2,000 sentences", seconds=time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("lists", "reference", "weights"):
        parser.add_argument(name, type=lambda text: Path(text).absolute())
    parser.add_argument("--model", type=lambda text: Path(text).absolute(), help="to score with")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        reference = options.reference
        write_batches(work / "lists", read_batches(options.lists))
        if options.model:
            time_scoring(options.model, work)
        tune = [*LOPSIDE, "tune", reference, *["-i", "lists", "--threads", "1", "-o", "weights"]]
        plain = [*tune, "--optimiser", "mert", "--samples", 0, "--restarts", RESTARTS]
        for name, command in {"tune": tune, "tune, plain MERT": plain}.items():
            report(name, run_measured(command, work)[0], reference, work)
        if "MOSES_ROOT" in os.environ:
            seconds = tune_with_moses(
                Path(os.environ["MOSES_ROOT"]), reference, options.weights, work
            )
            report("extractor and mert", seconds, reference, work)
    time_permutations()


if __name__ == "__main__":
    main()
