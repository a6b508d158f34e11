"""How well an aligner's links agree with people's (Och and Ney 2003), in percentages."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtcore.errors import LopsideError, match_lengths
from mtcore.formats.links import parse_links, read_user_links
from mtcore.kernels.arrays import Ragged


class LinkQuality(NamedTuple):
    aer: float  # the alignment error rate
    precision: float  # the share of the proposed links that are sure or possible
    recall: float  # the share of the sure links that are proposed


def link_quality(links: Ragged, gold: Ragged) -> LinkQuality:
    """`gold` has each link's mark as a third column."""
    proposed = _as_set(links)
    possible = _as_set(gold)
    sure = _as_set(gold, marks=b"-")
    right = len(proposed & possible)
    found = len(proposed & sure)
    shares = (
        1 - (right + found) / max(len(proposed) + len(sure), 1),
        right / max(len(proposed), 1),
        found / max(len(sure), 1),
    )
    return LinkQuality(*(100 * share for share in shares))


def parse_gold(lines: Sequence[str], name: object) -> Ragged:
    gold = parse_links(lines, name, keep_possible=True)
    if not len(gold.values):
        raise LopsideError(f"{name} has no links. Give people's links, as 0-0 2-1 3?2.")
    return gold


def evaluate_links(
    gold: Path, links: Path, encoding: str = "utf-8", one_based: bool | None = None
) -> LinkQuality:
    theirs, ours = (read_user_links(path, encoding, one_based) for path in (gold, links))
    match_lengths((gold, theirs), (links, ours))
    return link_quality(parse_links(ours, links), parse_gold(theirs, gold))


def _as_set(links: Ragged, marks: Collection[int] = ()) -> set[tuple[int, ...]]:
    """(sentence, source, target) of all the links, or of those with one of the marks."""
    rows = np.column_stack([links.row_numbers(), links.values]).tolist()
    return {tuple(row[:3]) for row in rows if not marks or row[3] in marks}
