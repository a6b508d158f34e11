"""More than one order for a sentence: a k-best list, and a lattice for Moses."""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array
from mtcore.kernels.jit import kernel
from mtcore.text.tokens import Sentence
from reorder.lop.local_search import gain_sums, swap_gain
from reorder.lop.problem import Problem, neighbour_gain, swap_spans

MAX_ORDERS = 1000
Move = tuple[list[int], list[int], float]


class Scored(NamedTuple):
    score: float  # the gain over the unchanged order
    order: tuple[int, ...]


def best_orders(problem: Problem, order: Array, count: int) -> list[Scored]:
    """`order`, then the best others that a best-first walk by span swaps finds from there."""
    first = tuple(order.tolist())
    frontier = [(-problem.value(order), first)]
    seen = {first}
    found = list[Scored]()
    while frontier and len(found) < count:
        cost, items = heapq.heappop(frontier)
        found.append(Scored(-cost, items))
        if len(found) == count:
            break
        start = np.array(items, np.int32)
        gains, spans = _all_swaps(problem, start)
        for swap in np.argsort(-gains, kind="stable")[:count]:
            moved = start.copy()
            swap_spans(moved, *spans[swap])
            if (other := tuple(moved.tolist())) not in seen:
                seen.add(other)
                heapq.heappush(frontier, (cost - gains[swap], other))
    return [found[0], *sorted(found[1:], reverse=True)]


def swaps_between(problem: Problem, order: Sequence[int]) -> list[Move]:
    """The moves that give an order: (a run of words, the words that it jumped over, the gain)."""
    runs = np.split(np.array(order, int), np.flatnonzero(np.diff(order) != 1) + 1)
    moves = []
    for k, run in enumerate(runs):
        passed = sorted(int(word) for later in runs[k + 1 :] for word in later if word < run[0])
        if passed:
            gain = (problem.matrix - problem.matrix.T)[run][:, passed].sum()
            moves.append((run.tolist(), passed, float(gain)))
    return moves


def format_lattice(tokens: Sentence, orders: Sequence[Scored]) -> str:
    """A PLF lattice whose paths include the orders, with arcs weighted by their softmax.

    Orders meet wherever they have placed the same words. A node's arcs then lead to the next layer
    of nodes, so no arc is longer than twice the number of orders.
    """
    if not tokens:
        return "(((' ',1,1),),)"  # Moses stops at an empty lattice, and aborts at an empty arc
    top = max(scored.score for scored in orders)
    layers: list[dict[int, dict[int, float]]] = [{} for _ in tokens]
    for score, order in orders:
        placed = 0
        for layer, word in zip(layers, order, strict=True):
            arcs = layer.setdefault(placed, {})
            arcs[word] = arcs.get(word, 0) + math.exp(max(score - top, -30))
            placed |= 1 << word
    nodes = {placed: arcs for layer in layers for placed, arcs in layer.items()}
    numbers = {placed: number for number, placed in enumerate([*nodes, (1 << len(tokens)) - 1])}
    quoted = [token.replace("\\", "\\\\").replace("'", "\\'") for token in tokens]

    def format_node(placed: int, arcs: dict[int, float]) -> str:
        total = sum(arcs.values())
        here = numbers[placed]
        jumps = {word: numbers[placed | 1 << word] - here for word in arcs}
        return "".join(f"('{quoted[w]}',{arcs[w] / total:.6g},{jumps[w]})," for w in arcs)

    return f"({''.join(f'({format_node(*node)}),' for node in nodes.items())})"


@kernel
def _all_swaps(problem: Problem, order: Array) -> tuple[Array, Array]:
    size = len(order)
    sums = gain_sums(problem.matrix, order)
    gains = np.empty((size + 1) * size * (size - 1) // 6)
    spans = np.empty((len(gains), 3), np.int32)
    count = 0
    for i in range(size - 1):
        for j in range(i + 1, size):
            for k in range(j + 1, size + 1):
                bonus = neighbour_gain(problem.neighbours, order, i, j, k)
                gains[count] = swap_gain(sums, i, j, k) + bonus
                spans[count, 0] = i
                spans[count, 1] = j
                spans[count, 2] = k
                count += 1
    return gains, spans
