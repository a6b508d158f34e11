"""The beam search over many bags at once, for sentences that use all of a bag or a part of it."""

from collections.abc import Sequence

import numpy as np

from mtcore.kernels.arrays import Array
from rescoring.search.beam_step import Bag, Beam, Rules, prune_batch
from rescoring.wordmodel import Prefixes


def search_batch(
    scorers: Sequence[tuple[Prefixes, float]],
    bags: Bag,
    lengths: Sequence[range],
    history: int,
    rules: Rules,
) -> list[list[Beam]]:
    """For each bag, a beam of finished sentences at each of its `lengths`.

    The bags must come in order of their greatest length, longest first.
    """
    states, weights = zip(*scorers, strict=True)
    finished: list[list[Beam]] = [[] for _ in lengths]
    scores = np.zeros((len(lengths), 1))
    paths = np.zeros((len(lengths), 1, 0), np.int64)
    for length in range(1, lengths[0].stop):
        left = sum(allowed.stop > length for allowed in lengths)
        steps = _mixed(weights, [state.next_scores()[:left] for state in states])
        beams = Beam(scores[:left], paths[:left])
        parents, slots, scores = prune_batch(beams, bags, steps, history, rules)
        states, corrections = zip(*(state.extend(parents, slots) for state in states), strict=True)
        scores += _mixed(weights, corrections)
        paths = np.dstack([paths[np.arange(left)[:, None], parents], slots])
        if ending := [row for row in range(left) if length in lengths[row]]:
            ends = scores + _mixed(weights, [state.end_scores() for state in states])
            for row in ending:
                finished[row].append(Beam(ends[row], paths[row]))
    return finished


def search_parts(
    scorers: Sequence[tuple[Prefixes, float]],
    firsts: Array,
    lengths: Sequence[range],
    history: int,
    beam: int,
    estimates: Array | None = None,
) -> list[list[Beam]]:
    """`search_batch` for sentences that may leave words unused, and make any move.

    `estimates` is [bag, slot]: what a prefix that has not used the slot can expect of it later.
    """
    bags = Bag(firsts, np.zeros(firsts.shape) if estimates is None else estimates)
    rules = Rules(beam, firsts.shape[1], True, 1.0, False)
    return search_batch(scorers, bags, lengths, history, rules)


def _mixed(weights: Sequence[float], parts: Sequence[Array | float]) -> Array:
    return np.asarray(sum(w * part for w, part in zip(weights, parts, strict=True)), float)
