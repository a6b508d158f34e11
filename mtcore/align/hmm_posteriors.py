"""Link posteriors of sentence pairs, by forward-backward in both directions (Vogel et al. 1996).

An unaligned word leaves the HMM where it was (Och and Ney 2003). States with almost no forward
probability are skipped, so a step costs far less than the square of the sentence's length.
"""

import math
from typing import NamedTuple

import numpy as np

from mtcore.align.hmm_lexicon import Lexicon, look_up, table_of
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.jit import inline_kernel, kernel, vector_kernel

TOKEN = np.dtype(
    [
        ("word", "i4"),
        ("stem", "i4"),  # numbered alike in both languages
        ("jumps", "i4"),  # the row of the jump table that holds after this word
        ("trust", "f4"),  # the share of a score that comes from the word, and not from its stem
        ("null", "f4"),  # the score of leaving it unaligned
    ]
)
LINK = np.dtype([("source", "i4"), ("target", "i4"), ("forward", "f4"), ("reverse", "f4")])
START_ROW = 0
PRIOR_UNIT = 0.1

FLOOR = np.float32(0.01)
"""The score of two words that have never been linked."""
SAME_STEM = np.float32(5)
"""What a shared spelling multiplies a score by: names, numbers and cognates."""
BEAM = 5e-3
LEAST_PRODUCT = 1e-3
LEAST_POSTERIOR = 0.2
"""A link is listed if its two posteriors' product, or either of them, is above this."""

_MOST_LINKS_PER_TOKEN = 24  # follows from those two limits, as a word's posteriors sum to 1
_LEAST_JUMP_COUNT = 0.05


class Parameters(NamedTuple):
    """The HMM's parameters, as kernels take them.

    A lexicon's score is p(source, target) / (p(source) p(target)), which serves both ways.
    """

    words: Lexicon
    stems: Lexicon
    jumps: Array  # [direction, row, distance + width // 2]. With no columns, the model is IBM 1


class Prior(NamedTuple):
    """Outside evidence for each link of some sentence pairs, which multiplies its score."""

    log_odds: Ragged  # int8 in `PRIOR_UNIT`s: a flat [source, target] grid, or an empty row
    lexicon_power: float = 1.0  # of the model's own scores, where there is a grid

    @classmethod
    def none(cls, pairs: int) -> "Prior":
        return cls(Ragged(np.zeros(0, np.int8), np.zeros(pairs + 1, np.int64)))


class _Trellis(NamedTuple):
    """The HMM's states and scores for one pair. State s is position s - 1, and 0 the start."""

    scores: Array  # [word, position]
    posteriors: Array  # [word, position]
    forward: Array  # [word + 1, state]
    scales: Array  # [word]: what makes a row of `forward` sum to 1
    backward: Array  # [state]
    arrivals: Array  # [position]: the backward probability of a word linked there
    norms: Array  # [state]: what makes the jumps from it sum to 1


@kernel
def link_posteriors(
    model: Parameters, source: Ragged, target: Ragged, prior: Prior, jump_counts: Array
) -> Array:
    """The likely `LINK`s between rows of `TOKEN`s, by place in the batch. Adds to `jump_counts`."""
    links = np.empty(_MOST_LINKS_PER_TOKEN * (len(source.values) + len(target.values)), LINK)
    count = 0
    for sentence in range(len(source.offsets) - 1):
        starts = source.offsets[sentence], target.offsets[sentence]
        f = source.values[starts[0] : source.offsets[sentence + 1]]
        e = target.values[starts[1] : target.offsets[sentence + 1]]
        forward = _new_trellis(len(e), len(f))
        reverse = _new_trellis(len(f), len(e))
        _score_pairs(model, f, e, forward.scores, reverse.scores)
        _apply_prior(prior, sentence, forward.scores, reverse.scores)
        _infer(forward, f, e, model.jumps[0], jump_counts[0])
        _infer(reverse, e, f, model.jumps[1], jump_counts[1])
        count += _list_links(forward.posteriors, reverse.posteriors, starts, links[count:])
    return links[:count].copy()


@kernel
def _new_trellis(words: int, positions: int) -> _Trellis:
    grids = np.zeros((2, words, positions), np.float32)
    rows = np.zeros((3, positions + 1), np.float32)
    forward = np.zeros((words + 1, positions + 1), np.float32)
    scales = np.empty(words, np.float32)
    return _Trellis(grids[0], grids[1], forward, scales, rows[0], rows[1], rows[2])


@vector_kernel
def _score_pairs(
    model: Parameters, source: Array, target: Array, forward: Array, reverse: Array
) -> None:
    for i in range(len(source)):
        f = source[i]
        words = table_of(model.words, f["word"])
        stems = table_of(model.stems, f["stem"])
        for j in range(len(target)):
            e = target[j]
            by_word = look_up(model.words.slots, words, e["word"])
            by_stem = look_up(model.stems.slots, stems, e["stem"])
            score = by_stem + min(f["trust"], e["trust"]) * (by_word - by_stem) + FLOOR
            if f["stem"] == e["stem"]:
                score = SAME_STEM * score + SAME_STEM
            forward[j, i] = reverse[i, j] = score


@inline_kernel
def _apply_prior(prior: Prior, sentence: int, forward: Array, reverse: Array) -> None:
    values, offsets = prior.log_odds
    width = len(forward)
    for cell in range(offsets[sentence + 1] - offsets[sentence]):
        i, j = divmod(cell, width)
        odds = math.exp(PRIOR_UNIT * values[offsets[sentence] + cell])
        forward[j, i] = reverse[i, j] = odds * reverse[i, j] ** prior.lexicon_power


@inline_kernel
def _list_links(forward: Array, reverse: Array, starts: tuple[int, int], out: Array) -> int:
    count = 0
    for j in range(forward.shape[0]):
        for i in range(forward.shape[1]):
            ahead = float(forward[j, i])
            back = float(reverse[i, j])
            if ahead * back > LEAST_PRODUCT or max(ahead, back) > LEAST_POSTERIOR:
                link = out[count]
                count = count + 1
                link["source"] = starts[0] + i
                link["target"] = starts[1] + j
                link["forward"] = ahead
                link["reverse"] = back
    return count


@vector_kernel
def _infer(trellis: _Trellis, positions: Array, words: Array, jumps: Array, counts: Array) -> None:
    if jumps.shape[1]:
        _forward(trellis, positions, words, jumps)
        _backward(trellis, positions, words, jumps, counts)
        return
    for j in range(len(words)):
        total = words[j]["null"] * np.float32(len(positions))
        for i in range(len(positions)):
            total += trellis.scores[j, i]
        for i in range(len(positions)):
            trellis.posteriors[j, i] = trellis.scores[j, i] / total


@inline_kernel
def _locate(jumps: Array, positions: Array, state: int) -> tuple[int, int]:
    """The row and column at which a state's jumps begin: to each position, and then to the end."""
    return positions[state - 1]["jumps"] if state else START_ROW, jumps.shape[1] // 2 + 1 - state


@vector_kernel
def _forward(trellis: _Trellis, positions: Array, words: Array, jumps: Array) -> None:
    """Fill `posteriors` with the forward probability of each word's link to each position."""
    size = len(positions)
    forward = trellis.forward
    for state in range(size + 1):
        row, column = _locate(jumps, positions, state)
        trellis.norms[state] = 1 / _total(jumps[row, column : column + size + 1])
    forward[0, 0] = 1
    for j in range(len(words)):
        linked = trellis.posteriors[j]
        scores = trellis.scores[j]
        null = words[j]["null"]
        for state in range(size + 1):
            if forward[j, state] > BEAM:
                row, column = _locate(jumps, positions, state)
                mass = forward[j, state] * trellis.norms[state]
                onward = jumps[row, column:]
                for i in range(size):
                    linked[i] += mass * onward[i]
        for i in range(size):
            linked[i] *= scores[i]
        scale = trellis.scales[j] = np.float32(1) / (null + _total(linked))
        forward[j + 1, 0] = forward[j, 0] * null * scale if forward[j, 0] > BEAM else 0
        for i in range(size):
            linked[i] *= scale
            forward[j + 1, i + 1] = linked[i] + forward[j, i + 1] * null * scale


@vector_kernel
def _backward(
    trellis: _Trellis, positions: Array, words: Array, jumps: Array, counts: Array
) -> None:
    size = len(positions)
    backward = trellis.backward
    arrivals = trellis.arrivals
    total = 0.0
    for state in range(size + 1):
        row, column = _locate(jumps, positions, state)
        backward[state] = jumps[row, column + size] * trellis.norms[state]
        total += backward[state] * trellis.forward[len(words), state]
    for state in range(size + 1):
        row, column = _locate(jumps, positions, state)
        backward[state] /= total
        counts[row, column + size] += backward[state] * trellis.forward[len(words), state]
    for j in range(len(words) - 1, -1, -1):
        posteriors = trellis.posteriors[j]
        scores = trellis.scores[j]
        scale = trellis.scales[j]
        for i in range(size):
            posteriors[i] *= backward[i + 1]
            arrivals[i] = backward[i + 1] * scores[i] * scale
        for state in range(size + 1):
            if trellis.forward[j, state] <= BEAM:
                backward[state] = 0
                continue
            row, column = _locate(jumps, positions, state)
            onward = jumps[row, column:]
            linked = np.float32(0)
            for i in range(size):
                linked += onward[i] * arrivals[i]
            mass = trellis.forward[j, state] * trellis.norms[state]
            unlinked = words[j]["null"] * scale
            backward[state] = backward[state] * unlinked + linked * trellis.norms[state]
            if mass * linked > _LEAST_JUMP_COUNT:
                seen = counts[row, column:]
                for i in range(size):
                    seen[i] += mass * onward[i] * arrivals[i]


@vector_kernel
def _total(values: Array) -> np.float32:
    total = np.float32(0)
    for k in range(len(values)):
        total += values[k]
    return total
