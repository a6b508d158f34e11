"""One step of beam search over the orders of a bag (Hasler et al. 2017, section 3).

Both heuristics rank a hypothesis by its score minus an estimate for each unit that it has used.
`unigram` fixes the estimates. `upper-bound` raises each to the best score seen for its unit.
"""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array
from mtcore.kernels.hashing import SEED, claim, empty_index, mix
from mtcore.kernels.heap import drop_best, heapify, new_heap
from mtcore.kernels.jit import inline_kernel, kernel

_ALMOST_ALL = 1 - 1e-4  # under `upper-bound` many hypotheses tie, and then their scores decide


class Rules(NamedTuple):
    width: int
    max_shift: int
    recombines: bool
    heuristic_weight: float
    learns_estimates: bool


class Bag(NamedTuple):
    firsts: Array  # for each slot, the first slot that has the same unit; -1 for padding
    estimates: Array  # for each slot; if they are learnt, only at those first slots


class Beam(NamedTuple):
    scores: Array
    paths: Array  # [prefix, position]: slots


@kernel
def open_slots(beam: Beam, firsts: Array, max_shift: int) -> Array:
    """[prefix, slot]: may it come next? Copies of a unit go in turn, so each order has one path."""
    size = len(firsts)
    position = beam.paths.shape[1]
    is_open = np.zeros((len(beam.scores), size), np.bool_)
    seen = np.empty(size, np.bool_)
    for prefix in np.flatnonzero(beam.scores > -np.inf):
        row = is_open[prefix]
        overdue = position - max_shift
        row[: position + max_shift + 1] = True
        seen[:] = False
        for slot in beam.paths[prefix]:
            row[slot] = False
        if overdue >= 0 and row[overdue]:
            row[overdue + 1 :] = False
        for slot in range(size):
            row[slot] &= firsts[slot] >= 0
            if row[slot]:
                row[slot] = not seen[firsts[slot]]
                seen[firsts[slot]] = True
    return is_open


@kernel
def prune(
    beam: Beam, bag: Bag, is_open: Array, steps: Array, states: Array, rules: Rules
) -> tuple[Array, Array]:
    """The prefix and slot of each extension that survives, best first.

    `steps` and `states` are [prefix, slot]. Extensions with the same bag and state recombine.
    """
    size = len(bag.firsts)
    used = np.zeros(len(beam.scores), np.int64)
    estimates = bag.estimates
    if rules.learns_estimates:
        _raise_estimates(bag, is_open, steps)
        estimates = bag.estimates[bag.firsts]
    estimates = _ALMOST_ALL * rules.heuristic_weight * estimates
    heap = new_heap(is_open.sum())
    count = 0
    for prefix in range(len(beam.scores)):
        rank = beam.scores[prefix]
        for slot in beam.paths[prefix]:
            rank -= estimates[slot]
            used[prefix] += mix(SEED, slot)
        for slot in range(size):
            if is_open[prefix, slot]:
                heap.priorities[count] = rank + steps[prefix, slot] - estimates[slot]
                heap.items[count] = prefix * size + slot
                count = count + 1
    heapify(heap, count)
    index = empty_index(np.empty(rules.width, np.int64))
    kept = 0
    chosen = np.empty(rules.width, np.int64)
    while count and kept < rules.width:
        prefix, slot = divmod(heap.items[0], size)
        chosen[kept] = heap.items[0]
        count = drop_best(heap, count)
        index.keys[kept] = mix(used[prefix] + mix(SEED, slot), states[prefix, slot])
        kept += not rules.recombines or claim(index, kept) == kept
    return chosen[:kept] // size, chosen[:kept] % size


@inline_kernel
def _raise_estimates(bag: Bag, is_open: Array, steps: Array) -> None:
    for prefix in range(len(is_open)):
        for slot, first in enumerate(bag.firsts):
            if is_open[prefix, slot]:
                bag.estimates[first] = max(bag.estimates[first], steps[prefix, slot])


@kernel
def extend_beam(beam: Beam, steps: Array, parents: Array, slots: Array) -> Beam:
    position = beam.paths.shape[1]
    scores = np.empty(len(slots))
    paths = np.empty((len(slots), position + 1), np.int64)
    for k in range(len(slots)):
        scores[k] = beam.scores[parents[k]] + steps[parents[k], slots[k]]
        for place in range(position):
            paths[k, place] = beam.paths[parents[k], place]
        paths[k, position] = slots[k]
    return Beam(scores, paths)


@kernel
def prune_batch(
    beams: Beam, bags: Bag, steps: Array, history: int, rules: Rules
) -> tuple[Array, Array, Array]:
    """`prune` with a leading axis of bags, and the last `history` units as the state.

    Returns parents, slots and scores. A bag with fewer survivors is padded with scores of -inf.
    """
    shape = (len(steps), rules.width)
    parents = np.zeros(shape, np.int64)
    slots = np.zeros(shape, np.int64)
    scores = np.full(shape, -np.inf)
    width = 1
    for row in range(len(steps)):
        beam = Beam(beams.scores[row], beams.paths[row])
        bag = Bag(bags.firsts[row], bags.estimates[row])
        is_open = open_slots(beam, bag.firsts, rules.max_shift)
        states = _last_units(beam.paths, bag.firsts, history)
        origins, chosen = prune(beam, bag, is_open, steps[row], states, rules)
        for k in range(len(chosen)):
            parents[row, k] = origins[k]
            slots[row, k] = chosen[k]
            scores[row, k] = beam.scores[origins[k]] + steps[row, origins[k], chosen[k]]
        width = max(width, len(chosen))
    return parents[:, :width].copy(), slots[:, :width].copy(), scores[:, :width].copy()


@kernel
def _last_units(paths: Array, firsts: Array, history: int) -> Array:
    states = np.empty((len(paths), len(firsts)), np.int64)
    for prefix in range(len(paths)):
        state = SEED
        for slot in paths[prefix, max(0, paths.shape[1] + 1 - history) :]:
            state = mix(state, firsts[slot])
        for slot in range(len(firsts)):
            states[prefix, slot] = mix(state, firsts[slot])
    return states
