"""The aligners side by side, in CPU seconds for both directions and symmetrisation.

fast_align runs if it is on PATH or named by FAST_ALIGN.
"""

import argparse
from pathlib import Path

from measure import show, timed

from mtcore.align.aligner_protocol import align
from mtcore.errors import LopsideError
from mtcore.kernels.arrays import Ragged
from mtcore.text.tokens import read_sentences
from third_party.aligners.aligner_table import ALIGNERS


def agreement(ours: Ragged, theirs: Ragged) -> float:
    a, b = ({(k, i, j) for k, row in enumerate(x.rows()) for i, j in row} for x in (ours, theirs))
    return 200 * len(a & b) / (len(a) + len(b))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--aligners", nargs="+", default=["builtin", "fast_align", "eflomal"])
    options = parser.parse_args()
    source, target = read_sentences(options.source), read_sentences(options.target)
    align(source[:10], target[:10], ALIGNERS["builtin"]())  # loads the kernels
    first = None
    for name in options.aligners:
        try:
            links, seconds = timed(align, source, target, ALIGNERS[name]())
        except LopsideError as error:
            print(error)
            continue
        first = first or links
        show(name, seconds=seconds, F_against_the_first=agreement(links, first))


if __name__ == "__main__":
    main()
