"""German′: the source words in the order of the target words that they link to."""

from collections.abc import Sequence

import numpy as np

from mtcore.errors import LopsideError
from mtcore.kernels.arrays import Array, Ragged, offsets_of
from reorder.permutations import sort_rows

RULES = ("paper", "neighbour")
UNLINKED = -1.0


def oracle_orders(lengths: Sequence[int] | Array, links: Ragged, rule: str = "paper") -> Ragged:
    """Sort each sentence by where its words link to.

    `paper` takes a word's leftmost link and sends unlinked words to the front. `neighbour` takes
    the median link and keeps an unlinked word before the next linked one, or after the last.
    """
    if rule not in RULES:
        raise LopsideError(f"Unknown rule {rule!r}. Choose from {', '.join(RULES)}.")
    if rule == "paper":
        return sort_rows(target_keys(lengths, links, leftmost=True))
    return sort_rows(fill_unlinked(target_keys(lengths, links)))


def target_keys(lengths: Sequence[int] | Array, links: Ragged, leftmost: bool = False) -> Ragged:
    """Each token's median or leftmost target position, or `UNLINKED`."""
    offsets = offsets_of(lengths)
    tokens = offsets[links.row_numbers()] + links.values[:, 0]
    targets = links.values[np.lexsort((links.values[:, 1], tokens)), 1]
    counts = np.bincount(tokens, minlength=offsets[-1])
    keys = np.full(len(counts), UNLINKED)
    linked = counts > 0
    first = offsets_of(counts)[:-1][linked]
    count = 1 if leftmost else counts[linked]
    keys[linked] = (targets[first + (count - 1) // 2] + targets[first + count // 2]) / 2
    return Ragged(keys, offsets)


def fill_unlinked(keys: Ragged) -> Ragged:
    """Give each unlinked token the key of the next linked one, or else of the previous."""
    tokens = np.arange(len(keys.values))
    rows = keys.row_numbers()
    linked = keys.values != UNLINKED
    following = np.minimum.accumulate(np.where(linked, tokens, len(tokens))[::-1])[::-1]
    previous = np.maximum.accumulate(np.where(linked, tokens, -1))
    fallback = np.where(previous >= keys.offsets[rows], previous, tokens)
    donor = np.where(following < keys.offsets[rows + 1], following, fallback)
    return keys.with_values(keys.values[donor])
