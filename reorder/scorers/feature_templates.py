"""Feature templates over a pair of positions, hashed into rows of a weight table.

A template is a string of atoms such as `tl-1 tl wr`: an attribute's letter, `l` or `r` for the left
or the right word, and perhaps an offset. Its row is the sum of a hash of its left atoms and a hash
of its right atoms, so a sentence needs O(n) hashes for its O(n²) pairs. A last atom marked `@` is
added and not hashed: if its values are few, the rows that a sentence reads then share cache lines.
"""

import re
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array
from mtcore.kernels.hashing import mix
from mtcore.kernels.jit import inline_kernel, kernel

LEFT = 0
RIGHT = 1
_BEFORE_START = -1
_PAST_END = -2


class Templates(NamedTuple):
    atoms: Array  # [atom, 5]: template, side, attribute, offset, whether it is added
    seeds: Array


def compile_templates(templates: Sequence[str], letters: Mapping[str, int]) -> Templates:
    atoms = [
        (number, "lr".index(side), letters[letter], int(offset or 0), bool(mark))
        for number, template in enumerate(templates)
        for mark, letter, side, offset in re.findall(r"(@?)\b(\w)([lr])([-+]\d)?\b", template)
    ]
    seeds = [zlib.crc32(template.encode()) for template in templates]
    return Templates(np.array(atoms, np.int64).reshape(-1, 5), np.array(seeds, np.int64))


@kernel
def hash_sides(templates: Templates, attributes: Array) -> Array:
    """The hashes [side, template, position] of one sentence's [position, attribute]."""
    size = len(attributes)
    hashes = np.empty((2, len(templates.seeds), size), np.int64)
    for side in range(2):
        for template in range(len(templates.seeds)):
            hashes[side, template] = mix(templates.seeds[template], side)
    for atom in range(len(templates.atoms)):
        template, side, attribute, offset, is_added = templates.atoms[atom]
        for position in range(size):
            at = position + offset
            padding = _BEFORE_START if at < 0 else _PAST_END
            value = attributes[at, attribute] if 0 <= at < size else padding
            state = hashes[side, template, position]
            hashes[side, template, position] = state + value if is_added else mix(state, value)
    return hashes & ((1 << 40) - 1)  # so that sums cannot overflow


@inline_kernel
def distance_bin(distance: int) -> int:
    """1, 2, 3, 4, 5, then 6 for over 5 and 7 for over 10."""
    return distance if distance <= 5 else 6 if distance <= 10 else 7


def table_rows(pairs: int, fewest: int, most: int) -> int:
    """A power of two near the number of training pairs, within the given exponents."""
    return 1 << min(max(pairs.bit_length(), fewest), most)
