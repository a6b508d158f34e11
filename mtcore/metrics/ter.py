"""Translation edit rate (Snover et al. 2006) on token ids, with the search limits of tercom.

It gives sacrebleu's numbers, and is fast enough to score every entry of an n-best list.
"""

import math
from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array
from mtcore.kernels.jit import inline_kernel, kernel

_LONGEST_BLOCK = 10
_FURTHEST_MATCH = 50
_BAND = 25
_MAX_TRIALS = 1000
_UNREACHED = 1 << 28


class _Alignment(NamedTuple):
    after: Array  # [k]: how many hypothesis words are used up by the first k reference words
    hypothesis_errors: Array  # running counts of the unmatched words of the hypothesis
    reference_errors: Array


@kernel
def count_edits(hypothesis: Array, reference: Array) -> int:
    """Shifts plus word edits. The shift that saves most edits is applied until none saves any."""
    if len(reference) == 0 or len(hypothesis) == 0:
        return len(hypothesis) + len(reference)
    costs = np.full((len(hypothesis) + 1, len(reference) + 1), _UNREACHED, np.int32)
    words = hypothesis.copy()
    shifts = 0
    trials = 0
    while True:
        distance = _distance(words, reference, costs, 0)
        moves = _moves(words, reference, _align(words, reference, costs), _MAX_TRIALS - trials)
        best = (0, _UNREACHED, 0, 0)
        trials = trials + len(moves)
        if trials >= _MAX_TRIALS:
            return shifts + distance
        valid = len(words)  # the rows of `costs` that still describe `words`
        for start, length, target in moves:
            valid = min(valid, start, target)
            shifted = _shift(words, start, length, target)
            saved = distance - _distance(shifted, reference, costs, valid)
            if (saved, length, -start, -target) > best:
                best = saved, length, -start, -target
            valid = min(start, target)
        best_saved, best_length, minus_start, minus_target = best
        if best_saved == 0:
            return shifts + distance
        words = _shift(words, -minus_start, best_length, -minus_target)
        shifts = shifts + 1


@inline_kernel
def _distance(words: Array, reference: Array, costs: Array, known: int) -> int:
    """Levenshtein's table from row `known` on, within a band about the diagonal."""
    slope = len(reference) / len(words)
    last = len(reference)
    band = math.ceil(slope / 2 + _BAND) if slope / 2 > _BAND else _BAND
    for j in range(last + 1):
        costs[0, j] = j
    for i in range(known + 1, len(words) + 1):
        centre = math.floor(i * slope)
        end = last + 1 if i == len(words) else min(last + 1, centre + band)
        if centre <= band:
            costs[i, 0] = costs[i - 1, 0] + 1
        for j in range(max(1, centre - band), end):
            diagonal = costs[i - 1, j - 1] + (words[i - 1] != reference[j - 1])
            costs[i, j] = min(diagonal, costs[i - 1, j] + 1, costs[i, j - 1] + 1)
    return costs[len(words), last]


@kernel
def _align(words: Array, reference: Array, costs: Array) -> _Alignment:
    """Trace the table back. Of equal paths, a match or substitution wins, then a deletion."""
    i = len(words)
    j = len(reference)
    after = np.zeros(j + 1, np.int64)
    errors = np.ones(i + 1)
    ref_errors = np.ones(j + 1)
    while j > 0:
        differs = i > 0 and words[i - 1] != reference[j - 1]
        if i > 0 and costs[i, j] == costs[i - 1, j - 1] + differs:
            after[j] = i
            errors[i] = differs
            ref_errors[j] = differs
            i = i - 1
            j = j - 1
        elif i > 0 and costs[i, j] == costs[i - 1, j] + 1:
            i -= 1
        else:
            after[j] = i
            j = j - 1
    return _Alignment(after, np.cumsum(errors), np.cumsum(ref_errors))


@kernel
def _moves(
    words: Array, reference: Array, links: _Alignment, limit: int
) -> list[tuple[int, int, int]]:
    """(start, length, target) for blocks that match the reference elsewhere and hold an error."""
    moves = [(0, 0, 0)][:0]
    for i in range(len(words)):
        for j in range(max(0, i - _FURTHEST_MATCH), min(len(reference), i + _FURTHEST_MATCH + 1)):
            for length in range(1, min(_LONGEST_BLOCK, len(words) - i, len(reference) - j) + 1):
                if words[i + length - 1] != reference[j + length - 1] or len(moves) >= limit:
                    break
                if (
                    links.hypothesis_errors[i + length] > links.hypothesis_errors[i]
                    and links.reference_errors[j + length] > links.reference_errors[j]
                    and not i < links.after[j + 1] <= i + length
                ):
                    for k in range(j, j + length + 1):
                        if k == j or links.after[k] != links.after[k - 1]:
                            moves.append((i, length, links.after[k]))
    return moves


@kernel
def _shift(words: Array, start: int, length: int, target: int) -> Array:
    """Move a block. A `target` past it indexes `words`, any other the words without the block."""
    rest = np.concatenate((words[:start], words[start + length :]))
    place = target - length if target > start + length else target
    return np.concatenate((rest[:place], words[start : start + length], rest[place:]))
