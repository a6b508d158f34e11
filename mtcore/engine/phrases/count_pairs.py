"""Merge occurrences into distinct phrase pairs with their counts."""

import numpy as np

from mtcore.kernels.arrays import Array
from mtcore.kernels.hashing import mix_arrays, number
from mtcore.kernels.jit import inline_kernel, kernel

_FIELDS = [
    ("source", "i8"),
    ("target", "i8"),
    ("links", "i8"),  # the commonest links, a byte for each target word
    ("inverse_links", "i8"),  # and a byte for each source word; ties can make them differ
    ("source_at", "u4"),
    ("target_at", "u4"),
    ("count", "i4"),
    ("target_count", "i4"),
    ("orientations", "i4", 6),
    ("source_length", "u1"),
    ("target_length", "u1"),
]
PAIR = np.dtype(_FIELDS, align=True)

# Moses compares sets of links as sorted lists. This is the rank of each 8-bit set in that order.
_SET_RANK = np.argsort(sorted(range(256), key=lambda bits: [k for k in range(8) if bits >> k & 1]))


def count_pairs(occurrences: Array) -> Array:
    """The distinct pairs among occurrences that include all of each target phrase's."""
    keys = mix_arrays(occurrences["source"], occurrences["target"])
    pair_of, firsts = number(keys)
    variant_of, variants = number(mix_arrays(keys, occurrences["links"]))
    target_of, _ = number(np.ascontiguousarray(occurrences["target"]))
    pairs = np.zeros(len(firsts), PAIR)
    _tally(occurrences, pair_of, pairs)
    pairs["target_count"] = np.bincount(target_of)[target_of[firsts]]
    _choose_links(occurrences["links"][variants], pair_of[variants], np.bincount(variant_of), pairs)
    return pairs


@kernel
def _tally(occurrences: Array, pair_of: Array, pairs: Array) -> None:
    for k in range(len(occurrences)):
        seen = occurrences[k]
        pair = pairs[pair_of[k]]
        pair["source"] = seen["source"]
        pair["target"] = seen["target"]
        pair["source_at"] = seen["source_at"]
        pair["source_length"] = seen["source_length"]
        pair["target_at"] = seen["target_at"]
        pair["target_length"] = seen["target_length"]
        pair["count"] += 1
        pair["orientations"][seen["before"]] += 1
        pair["orientations"][3 + seen["after"]] += 1


@kernel
def _choose_links(variants: Array, pair_of: Array, counts: Array, pairs: Array) -> None:
    best = np.zeros(len(pairs), np.int64)
    for k in range(len(variants)):
        pair = pairs[pair_of[k]]
        links = variants[k]
        inverse = _transpose(variants[k])
        lead = counts[k] - best[pair_of[k]]
        if lead > 0 or (lead == 0 and _sorts_after(links, pair["links"])):
            pair["links"] = links
        if lead > 0 or (lead == 0 and _sorts_after(inverse, pair["inverse_links"])):
            pair["inverse_links"] = inverse
        best[pair_of[k]] += max(lead, 0)


@inline_kernel
def _sorts_after(links: int, other: int) -> bool:
    while links != other and links & 255 == other & 255:
        links = links >> 8
        other = other >> 8
    return _SET_RANK[links & 255] > _SET_RANK[other & 255]


@inline_kernel
def _transpose(bits: int) -> int:
    """Mirror an 8×8 bit matrix by exchanging blocks of side 1, 2 and 4."""
    for shift, mask in ((7, 0x00AA00AA00AA00AA), (14, 0x0000CCCC0000CCCC), (28, 0xF0F0F0F0)):
        differ = (bits ^ (bits >> shift)) & mask
        bits ^= differ ^ (differ << shift)
    return bits
