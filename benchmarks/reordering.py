"""Reordering quality, training time and speed of the scorers, beside top-down BTG.

DATA holds train, dev and test files of the source, and their .links. Times are CPU seconds, and
speed includes reading and writing text. BTG runs if BTG_ROOT names the folder of its two programs.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import data_file, read_examples, show, timed

from mtcore.errors import log
from mtcore.io.writing import write_batches, write_lines
from mtcore.kernels.arrays import Ragged
from mtcore.text.tokens import write_sentences
from reorder.examples import Examples
from reorder.permutations import identity, read_orders
from reorder.quality import order_quality
from reorder.reorderer import Reorderer
from reorder.scorers.scorer_protocol import ScorerTrainer
from reorder.scorers.scorer_table import SCORERS
from reorder.scorers.token_attributes import TAG, Lexicon
from reorder.stream.reordering_filter import Filter

BTG_PASSES = 10
BTG_CLASSES = (50, 256)


def report(name: str, orders: Ragged, test: Examples, **figures: float) -> None:
    show(name, **order_quality(orders, test.links)._asdict(), **figures)


def run_scorer(
    trainer: ScorerTrainer, splits: list[Examples], timed_lines: int, work: Path
) -> None:
    train, dev, test = splits
    Reorderer.train(train.take(np.arange(50)), None, trainer).orders([["a", "b"]])  # loads code
    model, seconds = timed(Reorderer.train, train, dev, trainer)
    model.save(work / "model")
    write_sentences(work / "text", train.text.words[:timed_lines])
    _, applying = timed(write_batches, work / "out", Filter(model).run(work / "text"))
    speed = len(train.text.words[:timed_lines]) / applying
    orders = model.orders(test.text.words)
    start = min(first_line(work) for _ in range(3))
    report(
        SCORERS.name_of(trainer), orders, test, training=seconds, per_second=speed, first_line=start
    )


def first_line(work: Path) -> float:
    """Wall seconds from starting `lopside apply` to its first answer."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "pipeline", "apply", work / "model"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as process:
        process.stdin.write(b"a b c\n")
        process.stdout.readline()
        return time.perf_counter() - start


def run_btg(root: Path, splits: list[Examples], work: Path) -> None:
    """Its word classes are Lopside's, and the time to induce them is not counted."""
    train, _, test = splits
    train = train.take(np.flatnonzero(train.links.lengths))
    lexicon = Lexicon.learn(train.text, BTG_CLASSES)
    for name, text in (("train", train.text), ("test", test.text)):
        rows = zip(text.words, lexicon.describe(text).rows(), strict=True)
        columns = (
            [words, *zip(*(t[TAG + 1 :] for t in tokens), strict=True)] for words, tokens in rows
        )
        write_lines(
            work / name, ("\t".join(" ".join(map(str, c)).lower() for c in row) for row in columns)
        )
    lines = (
        f"{len(words)}-{max(j for _, j in links) + 1} ||| {' '.join(f'{i}-{j}' for i, j in links)}"
        for words, links in zip(train.text.words, train.links.rows(), strict=True)
    )
    write_lines(work / "links", lines)

    def call(program: str, flags: str) -> float:
        command = [root.absolute() / f"tdbtg_preorderer_{program}", *flags.split()]
        return timed(lambda: subprocess.run(command, cwd=work, check=True, capture_output=True))[1]

    files = "-input_annot train -input_align links -output_model btg"
    training = call("train", f"{files} -training_iterations {BTG_PASSES}")
    parse = "-input_model btg -output_result orders -output_format order -input_annot"
    loading = call("parse", f"{parse} {os.devnull}")
    parsing = call("parse", f"{parse} test")
    speed = test.links.size / (parsing - loading)
    report("top-down BTG", read_orders(work / "orders"), test, training=training, per_second=speed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("language")
    parser.add_argument("--scorers", nargs="+", default=["linear", "paper"])
    parser.add_argument("--timed-lines", type=int, default=50_000)
    parser.add_argument("--encoder")
    parser.add_argument("--encoder-layers", type=int)
    parser.add_argument("--passes", type=int)
    options = parser.parse_args()
    log.setLevel("ERROR")  # the warm-up model, with its 50 sentences, would warn
    splits = [
        read_examples(
            *(data_file(options.data, f"{split}.{end}") for end in (options.language, "links"))
        )
        for split in ("train", "dev", "test")
    ]
    report("unchanged", identity(splits[2].text.lengths), splits[2])
    with tempfile.TemporaryDirectory() as work:
        for scorer in options.scorers:
            trainer = SCORERS.from_options(vars(options) | {"scorer": scorer})
            run_scorer(trainer, splits, options.timed_lines, Path(work))
        if "BTG_ROOT" in os.environ:
            run_btg(Path(os.environ["BTG_ROOT"]), splits, Path(work))


if __name__ == "__main__":
    main()
