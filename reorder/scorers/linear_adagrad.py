"""Train the `linear` scorer: AdaGrad on the logistic loss, with one step for each sentence."""

import math
from collections.abc import Callable

import numpy as np

from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.jit import inline_kernel, kernel
from mtcore.kernels.threads import core_count, thread_map
from reorder.scorers.feature_templates import LEFT, RIGHT, hash_sides
from reorder.scorers.linear_features import Features, gap_code
from reorder.scorers.pair_labels import OUTPUTS, Targets, pair_labels
from reorder.scorers.token_attributes import IS_PUNCTUATION

_START_SQUARES = 5.0  # so that a rare feature cannot learn one sentence's noise


def new_table(rows: int) -> Array:
    """Each row has a weight for each output, and from column 4 their summed squared gradients."""
    table = np.zeros((rows, 8), np.float32)
    table[:, 4:] = _START_SQUARES
    return table


def mix_shards(
    learn: Callable[..., None], sentences: Array, rates: Array, table: Array, shards: int
) -> None:
    """Let shards of the sentences learn side by side on copies of the table, and mix the copies.

    A weight moves by the shards' steps, each weighted by the evidence that its shard has for it.
    """

    def learn_copy(shard: int) -> Array:
        copy = table if shards == 1 else table.copy()
        learn(sentences[shard::shards].copy(), copy, rates[shard::shards].copy())
        return copy

    copies = tuple(thread_map(learn_copy, range(shards), min(shards, core_count())))
    if shards > 1:
        _mix(table, np.stack(copies))


@kernel
def _mix(table: Array, copies: Array) -> None:
    for row in range(len(table)):
        for output in range(OUTPUTS):
            weight = table[row, output]
            squares = table[row, 4 + output]
            steps = 0.0
            evidence = squares
            for shard in range(len(copies)):
                seen = copies[shard, row, 4 + output]
                steps += (copies[shard, row, output] - weight) * math.sqrt(seen)
                evidence += seen - squares
            table[row, output] += steps / math.sqrt(evidence * math.sqrt(len(copies)))
            table[row, 4 + output] = evidence


@kernel
def _pair_rows(features: Features, tokens: Array, mask: int) -> Array:
    """[pair, template]: the table rows of each pair l < r, listed by l and then r."""
    hashes = hash_sides(features.templates, tokens)
    size = len(tokens)
    rows = np.empty((size * (size - 1) // 2, hashes.shape[1]), np.uint32)
    pair = 0
    for left in range(size):
        marks = 0
        for right in range(left + 1, size):
            gap = gap_code(right - left, marks)
            for t in range(hashes.shape[1]):
                row = hashes[LEFT, t, left] + hashes[RIGHT, t, right] + gap * features.uses_gap[t]
                rows[pair, t] = row & mask
            marks = marks + tokens[right, IS_PUNCTUATION]
            pair = pair + 1
    return rows


@inline_kernel
def _sum_rows(
    table: Array, rows: Array, pair: int, first: int, end: int
) -> tuple[float, float, float]:
    a = b = c = np.float32(0)
    for template in range(first, end):
        row = rows[pair, template]
        a = a + table[row, 0]
        b = b + table[row, 1]
        c = c + table[row, 2]
    return a, b, c  # type: ignore[return-value]


@kernel
def _logits(features: Features, table: Array, rows: Array, size: int) -> Array:
    """[l, r, output]. Features of the words between are running sums, so they cost O(1) a pair."""
    logits = np.zeros((size, size, OUTPUTS), np.float32)
    behind = np.zeros((size, OUTPUTS), np.float32)
    pairs_end = features.pairs_end
    pair = len(rows)
    for left in range(size - 2, -1, -1):
        pair -= size - 1 - left
        ahead = np.zeros(OUTPUTS, np.float32)
        for right in range(left + 1, size):
            at = pair + right - left - 1
            direct = _sum_rows(table, rows, at, 0, pairs_end)
            onward = _sum_rows(table, rows, at, pairs_end, features.onward_end)
            backward = _sum_rows(table, rows, at, features.onward_end, rows.shape[1])
            for output in range(OUTPUTS):
                ahead[output] += onward[output]
                behind[right, output] += backward[output]
                logits[left, right, output] = direct[output] + ahead[output] + behind[right, output]
    return logits


@inline_kernel
def _step_rows(table: Array, rows: Array, errors: Array, rate: float) -> None:
    for output in range(OUTPUTS):
        error = errors[output]
        if abs(error) > 1e-3:
            square = error * error
            step = np.float32(rate) * error
            for row in rows:
                table[row, 4 + output] += square
                table[row, output] += step / np.sqrt(table[row, 4 + output])


@kernel
def learn_pass(
    features: Features,
    corpus: Ragged,
    targets: Targets,
    sentences: Array,
    table: Array,
    rates: Array,
) -> None:
    for step, sentence in enumerate(sentences):
        start = corpus.offsets[sentence]
        end = corpus.offsets[sentence + 1]
        rows = _pair_rows(features, corpus.values[start:end], len(table) - 1)
        errors = _logits(features, table, rows, end - start)
        labels, importance = pair_labels(targets, start, end)
        _to_errors(errors, labels, importance)
        sums = np.zeros((2, end - start, OUTPUTS), np.float32)
        _update(features, table, rows, errors, sums, rates[step])


@inline_kernel
def _to_errors(logits: Array, labels: Array, importance: Array) -> None:
    for left in range(len(logits)):
        for right in range(left + 1, len(logits)):
            for k in range(OUTPUTS):
                belief = 1 / (1 + math.exp(-logits[left, right, k]))
                error = labels[left, right, k] - belief
                logits[left, right, k] = importance[left, right, k] * error


@inline_kernel
def _update(
    features: Features, table: Array, rows: Array, errors: Array, sums: Array, rate: float
) -> None:
    """Take one AdaGrad step for a sentence.

    A feature of a word between takes the errors of all the pairs around it, from `sums`.
    """
    size = len(errors)
    pair = 0
    pairs_end = features.pairs_end
    for left in range(size - 1):
        for right in range(size - 1, left, -1):
            error = errors[left, right]
            fired = rows[pair + right - left - 1]
            ahead = sums[0, left]
            behind = sums[1, right]
            for k in range(OUTPUTS):
                ahead[k] += error[k]
                behind[k] += error[k]
            _step_rows(table, fired[:pairs_end], error, rate)
            _step_rows(table, fired[pairs_end : features.onward_end], ahead, rate)
            _step_rows(table, fired[features.onward_end :], behind, rate)
        pair += size - 1 - left
