"""A max-heap of integer items for kernels, in arrays that the caller provides."""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array
from mtcore.kernels.jit import inline_kernel, kernel


class Heap(NamedTuple):
    priorities: Array
    items: Array


@kernel
def new_heap(capacity: int) -> Heap:
    return Heap(np.empty(capacity), np.empty(capacity, np.int32))


@inline_kernel
def sink(heap: Heap, size: int, place: int, priority: float, item: int) -> None:
    """Put an item at `place` or below. At place 0 this replaces the best item."""
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            child += heap.priorities[child + 1] > heap.priorities[child]
        if heap.priorities[child] <= priority:
            break
        heap.priorities[place] = heap.priorities[child]
        heap.items[place] = heap.items[child]
        place = child
    heap.priorities[place] = priority
    heap.items[place] = item


@inline_kernel
def heapify(heap: Heap, size: int) -> None:
    for place in range(size // 2 - 1, -1, -1):
        sink(heap, size, place, heap.priorities[place], heap.items[place])


@inline_kernel
def push(heap: Heap, size: int, priority: float, item: int) -> int:
    """Add an item, and return the new size."""
    place = size
    while place > 0 and heap.priorities[(place - 1) // 2] < priority:
        parent = (place - 1) // 2
        heap.priorities[place] = heap.priorities[parent]
        heap.items[place] = heap.items[parent]
        place = parent
    heap.priorities[place] = priority
    heap.items[place] = item
    return size + 1


@inline_kernel
def drop_best(heap: Heap, size: int) -> int:
    """Remove `items[0]`, and return the new size."""
    sink(heap, size - 1, 0, heap.priorities[size - 1], heap.items[size - 1])
    return size - 1
