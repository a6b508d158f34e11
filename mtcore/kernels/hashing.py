"""64-bit hashes, and a hash index over an array of keys."""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.jit import inline_kernel, kernel

SEED = 0x243F6A8885A308D3


@inline_kernel
def mix(state: int, value: int) -> int:
    """Extend a hash by one integer. Saved models depend on this function."""
    x = ((state * 0x5851F42D4C957F2D) ^ value) * 0x2545F4914F6CDD1D
    return x ^ ((x >> 32) & 0xFFFFFFFF)


@inline_kernel
def hash_span(values: Array, start: int, end: int) -> int:
    state = SEED
    for position in range(start, end):
        state = mix(state, values[position])
    return state


@kernel
def hash_rows(rows: Ragged) -> Array:
    hashes = np.empty(len(rows.offsets) - 1, np.int64)
    for row in range(len(hashes)):
        hashes[row] = hash_span(rows.values, rows.offsets[row], rows.offsets[row + 1])
    return hashes


@kernel
def mix_arrays(states: Array, values: Array) -> Array:
    hashes = np.empty(len(states), np.int64)
    for k in range(len(states)):
        hashes[k] = mix(states[k], values[k])
    return hashes


class Index(NamedTuple):
    """Open addressing: each slot holds a position in `keys`, or -1."""

    keys: Array
    slots: Array


@inline_kernel
def table_size(entries: int) -> int:
    """A power of two that leaves a table at most two thirds full."""
    size = 8
    while 2 * size < 3 * entries:
        size *= 2
    return size


@inline_kernel
def slot_of(index: Index, key: int) -> int:
    """The slot that holds the key, or the empty one where it belongs."""
    mask = len(index.slots) - 1
    slot = mix(SEED, key) & mask
    while index.slots[slot] >= 0 and index.keys[index.slots[slot]] != key:
        slot = (slot + 1) & mask
    return slot


@inline_kernel
def find(index: Index, key: int) -> int:
    """The first position of the key, or -1."""
    return index.slots[slot_of(index, key)]


@inline_kernel
def claim(index: Index, position: int) -> int:
    """Insert `keys[position]` if it is new, and return the position stored for that key."""
    slot = slot_of(index, index.keys[position])
    if index.slots[slot] < 0:
        index.slots[slot] = position
    return index.slots[slot]


@kernel
def empty_index(keys: Array) -> Index:
    return Index(keys, np.full(table_size(len(keys)), -1, np.int32))


@kernel
def build_index(keys: Array) -> Index:
    index = empty_index(keys)
    for position in range(len(keys)):
        claim(index, position)
    return index


@kernel
def find_all(index: Index, keys: Array) -> Array:
    positions = np.empty(len(keys), np.int32)
    for k in range(len(keys)):
        positions[k] = find(index, keys[k])
    return positions


@kernel
def number(keys: Array) -> tuple[Array, Array]:
    """Number the distinct keys as they first appear.

    Returns each key's number and each number's first position: `np.unique` without the sort.
    """
    index = empty_index(keys)
    numbers = np.empty(len(keys), np.int32)
    firsts = np.empty(len(keys), np.int32)
    count = 0
    for position in range(len(keys)):
        first = claim(index, position)
        if first == position:
            numbers[position] = count
            firsts[count] = position
            count += 1
        else:
            numbers[position] = numbers[first]
    return numbers, firsts[:count].copy()
