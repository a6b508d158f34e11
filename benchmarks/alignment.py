"""The aligners side by side, in CPU seconds for both directions and symmetrisation.

With --gold, people's links give the alignment error rate (AER) of Och and Ney (2003). Their text is
aligned with the corpus. The default aligner was tuned on the even lines, counting from 0.
"""

import argparse
from pathlib import Path

from measure import show, timed

from mtcore.align.aligner_protocol import align
from mtcore.formats.links import write_links
from mtcore.io.reading import read_lines
from mtcore.kernels.arrays import Ragged
from mtcore.text.tokens import read_sentences
from third_party.aligners.aligner_table import ALIGNERS

Links = set[tuple[int, int, int]]  # of a sentence, a source position and a target position


def as_set(links: Ragged) -> Links:
    return {(k, i, j) for k, row in enumerate(links.rows()) for i, j in row}


def error_rate(links: Ragged, gold: list[str], rows: range) -> float:
    """A sure link is written `0-1`, and a possible one `0?1` or `0p1`."""
    found = sure = hits = 0
    for ours, row in zip(links.take(list(rows)).rows(), rows, strict=True):
        proposed, theirs = {f"{i}-{j}" for i, j in ours}, gold[row]
        certain = {link for link in theirs.split() if "-" in link}
        possible = set(theirs.replace("?", "-").replace("p", "-").split())
        found, sure = found + len(proposed), sure + len(certain)
        hits += len(proposed & certain) + len(proposed & possible)
    return 100 - 100 * hits / (found + sure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--aligners", nargs="+", default=["hmm", "eflomal"])
    parser.add_argument("--pairs", type=int, help="take only the first so many")
    parser.add_argument("--gold", nargs=3, type=Path, metavar=("SOURCE", "TARGET", "LINKS"))
    parser.add_argument("--keep", type=Path, help="a folder for each aligner's links")
    options = parser.parse_args()
    sides = [read_sentences(path)[: options.pairs] for path in (options.source, options.target)]
    size, gold, first = len(sides[0]), read_lines(options.gold[2]) if options.gold else [], None
    if gold:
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
        for start, half in enumerate(("even", "odd") if gold else ()):
            figures[f"AER_{half}"] = error_rate(links, gold, range(start, len(gold), 2))
        show(name, seconds=seconds, **figures)
        if options.keep:
            write_links(
                options.keep / f"{name}.links", links.take(list(range(len(gold), len(gold) + size)))
            )


if __name__ == "__main__":
    main()
