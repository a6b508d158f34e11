"""Minimum Bayes risk by chrF on one core, beside fastchrf and mbrs (`pip install fastchrf mbrs`).

Each compares every two hypotheses of a list, all equally probable. Slower tools get fewer lists.
"""

import argparse
import os
from itertools import islice
from pathlib import Path

import numpy as np
from measure import show, timed

from mtcore.formats.nbest import NbestList
from mtcore.formats.nbest_files import read_nbest
from rescoring.selection.reranking import first_text, rerank


def ours(lists: list[NbestList]) -> list[str]:
    return list(map(first_text, rerank(lists, None, 0, "chrf")))


def by_fastchrf(lists: list[NbestList]) -> list[str]:
    from fastchrf import pairwise_chrf

    texts = [[entry.text for entry in entries] for entries in lists]
    gains = (np.mean(matrix, axis=1) for matrix in pairwise_chrf(texts, texts))
    return [part[gain.argmax()] for part, gain in zip(texts, gains, strict=True)]


def by_mbrs(lists: list[NbestList]) -> list[str]:
    """Its default chrF, which is sacrebleu's."""
    from mbrs.decoders import DecoderMBR
    from mbrs.metrics import MetricChrF

    decoder = DecoderMBR(DecoderMBR.Config(), MetricChrF(MetricChrF.Config(num_workers=1)))
    texts = ([entry.text for entry in entries] for entries in lists)
    return [decoder.decode(part, part).sentence[0] for part in texts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lists", type=Path, help="with up to 200 hypotheses each")
    path = parser.parse_args().lists
    os.environ["RAYON_NUM_THREADS"] = "1"
    lists = list(islice(read_nbest(path), 200))
    expected = ours(lists)
    for name, tool, count in (
        ("Lopside", ours, 200),
        ("fastchrf", by_fastchrf, 50),
        ("mbrs", by_mbrs, 3),
    ):
        tool([lists[0][:2]])  # so that loading is not timed
        chosen, seconds = timed(tool, lists[:count])
        pairs = sum(len(entries) ** 2 for entries in lists[:count])
        same = 100 * np.mean(list(map(str.__eq__, chosen, expected)))
        show(name, thousand_pairs_a_second=pairs / seconds / 1000, percent_as_ours=same)


if __name__ == "__main__":
    main()
