"""The aligners side by side, in CPU seconds for both directions and symmetrisation.

With --gold, people's links give the alignment error rate (AER) of Och and Ney (2003). Their text is
aligned with the corpus. The default aligner was tuned on the even lines, counting from 0.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import run_measured, show, timed

from mtcore.align.aligner_protocol import Aligner, align, find_alignment
from mtcore.formats.links import read_links, write_links
from mtcore.io.reading import read_lines
from mtcore.kernels.arrays import Ragged
from mtcore.text.tokens import Sentence, normal_form, read_sentences
from mtcore.text.vocabulary import encode
from mtcore.variants import Job
from reorder.examples import Examples, Text
from reorder.link_quality import link_quality, parse_gold
from reorder.quality import order_bleu, order_quality
from reorder.reorderer import Reorderer
from third_party.aligners.aligner_table import ALIGNERS

Links = set[tuple[int, int, int]]  # of a sentence, a source position and a target position


def as_set(links: Ragged) -> Links:
    return {(k, i, j) for k, row in enumerate(links.rows()) for i, j in row}


def measure_by_gold(
    links: Ragged, source: list[Sentence], path: Path, pairs: int
) -> dict[str, float]:
    """The gold pairs come first. `linear` learns from so many of the others."""
    gold = parse_gold(read_lines(path), path)
    figures = {}
    for start, half in enumerate(("even", "odd")):
        rows = np.arange(start, gold.size, 2)
        figures[f"AER_{half}"] = link_quality(links.take(rows), gold.take(rows)).aer
    if pairs:
        rows = np.arange(gold.size, links.size)[:pairs]
        model = Reorderer.train(Examples(Text(source), links).take(rows))
        text = source[: gold.size]
        sure = read_links(path)
        orders = model.orders(text)
        words, _ = encode(text, normal_form)
        figures["uncrossed"] = order_quality(orders, sure).uncrossed
        figures["BLEU"] = order_bleu(words, orders, sure)
    return figures


def shuffled_share(source: list[Sentence], target: list[Sentence], aligner: Aligner) -> float:
    """With a fifth of the targets shuffled, the percentage of them in the worst fifth."""
    rows = np.random.default_rng(1).permutation(len(target))[: len(target) // 5]
    moved = dict(zip(rows.tolist(), np.roll(rows, 1).tolist(), strict=True))
    noisy = [target[moved.get(row, row)] for row in range(len(target))]
    with tempfile.TemporaryDirectory() as scratch:
        scores = find_alignment(source, noisy, aligner, Job(Path(scratch))).scores
    return 100 * np.isin(rows, np.argsort(scores)[: len(rows)]).mean()


def command_seconds(source: Path, target: Path) -> float:
    """The CPU time of `lopside align` on one thread, with its start-up, reading and writing."""
    with tempfile.TemporaryDirectory() as scratch:
        sides = source.resolve(), target.resolve()
        command = [sys.executable, "-m", "pipeline", "align", *sides, "--threads=1", "-o", "links"]
        return run_measured(command, Path(scratch))[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--aligners", nargs="+", default=["hmm", "eflomal"])
    parser.add_argument("--pairs", type=int, help="take only the first so many")
    parser.add_argument("--gold", nargs=3, type=Path, metavar=("SOURCE", "TARGET", "LINKS"))
    parser.add_argument("--learn", type=int, default=0, help="pairs for `linear` to learn from")
    parser.add_argument("--keep", type=Path, help="a folder for each aligner's links")
    parser.add_argument("--shuffle", action="store_true", help="also test the pairs' scores")
    parser.add_argument("--command", action="store_true", help="also time all of `lopside align`")
    options = parser.parse_args()
    sides = [read_sentences(path)[: options.pairs] for path in (options.source, options.target)]
    size = len(sides[0])
    first = None
    if options.gold:
        sides = [
            read_sentences(path) + side for path, side in zip(options.gold[:2], sides, strict=True)
        ]
    for name in options.aligners:
        aligner = ALIGNERS.from_options({"aligner": name})
        align(sides[0][:10], sides[1][:10], aligner)  # loads the kernels
        links, seconds = timed(align, *sides, aligner)
        found = as_set(links)
        first = first or found
        figures = {"F_against_the_first": 200 * len(found & first) / (len(found) + len(first))}
        if options.gold:
            figures |= measure_by_gold(links, sides[0], options.gold[2], options.learn)
        if options.shuffle:
            figures["shuffled_found"] = shuffled_share(*sides, aligner)
        show(name, seconds=seconds, **figures)
        if options.keep:
            write_links(options.keep / f"{name}.links", links.take(np.arange(links.size)[-size:]))
    if options.command:
        show("lopside align", seconds=command_seconds(options.source, options.target))


if __name__ == "__main__":
    main()
