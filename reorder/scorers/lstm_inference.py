"""The `lstm` scorer's network as kernels, which start sooner and run faster than torch's.

They take one sentence at a time, so its scores do not depend on the others in its batch.
"""

from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.jit import inline_kernel, kernel, vector_kernel
from mtcore.training.loop import Arrays

LAYERS = 2
_CACHE_LINE = 64
_STRIP = 8  # rows of a matrix, of which every width must be a multiple


class Weights(NamedTuple):
    """The network's weights. Matrices are [input, output], and gates have both directions."""

    first_gates: Array  # what each embedding adds to the first layer's gates
    second_inputs: Array
    gate_biases: Array  # [layer, gate]
    recurrent: Array  # [layer, direction, input, output]
    sides: Array
    side_biases: Array
    distances: Array
    output: Array  # [output, input]
    output_biases: Array

    @classmethod
    def from_torch(cls, arrays: Arrays) -> "Weights":
        def layers(name: str) -> list[list[Array]]:
            directions = "onward", "backward"
            return [[arrays[f"{d}.{k}.{name}_l0"].T for d in directions] for k in range(LAYERS)]

        first, second = map(np.hstack, layers("weight_ih"))
        biases = np.add(layers("bias_ih"), layers("bias_hh")).reshape(LAYERS, -1)
        lstm = arrays["vectors.weight"] @ first, second, biases, layers("weight_hh")
        sides = arrays["head.words.weight"].T, arrays["head.words.bias"]
        rest = (arrays[f"head.{x}"] for x in ("distance.weight", "output.weight", "output.bias"))
        return cls(*map(_aligned, map(np.asarray, (*lstm, *sides, *rest))))


def _aligned(array: Array) -> Array:
    """A copy that starts a cache line. Loads that span two lines would cost half as much again."""
    memory = np.empty(array.nbytes + _CACHE_LINE, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, memory, -memory.ctypes.data % _CACHE_LINE)
    copy[...] = array
    return copy


@kernel
def score_sentences(weights: Weights, corpus: Ragged, keep: Array, follow: Array) -> None:
    at = 0
    biases = weights.gate_biases
    for sentence in range(len(corpus.offsets) - 1):
        tokens = corpus.values[corpus.offsets[sentence] : corpus.offsets[sentence + 1]]
        gates = _repeated(biases[0], len(tokens))
        _add_embeddings(gates, tokens, weights.first_gates)
        states = _run_layer(gates, weights.recurrent[0])
        states = _run_layer(_affine(states, weights.second_inputs, biases[1]), weights.recurrent[1])
        sides = _affine(states, weights.sides, weights.side_biases)
        _score_pairs(weights, sides, keep[at:], follow[at:])
        at += len(tokens) ** 2


@inline_kernel
def _add_embeddings(sums: Array, tokens: Array, table: Array) -> None:
    for position in range(len(tokens)):
        for row in tokens[position]:
            for unit in range(sums.shape[1]):
                sums[position, unit] += table[row, unit]


@kernel
def _run_layer(gates: Array, recurrent: Array) -> Array:
    """Both directions' states, from what the layer's inputs add to the gates."""
    size = len(gates)
    width = recurrent.shape[1]
    states = np.empty((size, 2 * width), np.float32)
    for side in range(2):
        state = np.zeros(width, np.float32)
        cell = np.zeros(width, np.float32)
        for step in range(size):
            position = size - 1 - step if side else step
            sums = gates[position, 4 * width * side : 4 * width * (side + 1)]
            _add_products(sums.reshape(1, -1), state.reshape(1, -1), recurrent[side])
            _advance(sums, cell, state)
            for unit in range(width):
                states[position, side * width + unit] = state[unit]
    return states


@kernel
def _repeated(row: Array, times: int) -> Array:
    rows = np.empty((times, len(row)), np.float32)
    for time in range(times):
        for unit in range(len(row)):
            rows[time, unit] = row[unit]
    return rows


@kernel
def _affine(inputs: Array, matrix: Array, biases: Array) -> Array:
    outputs = _repeated(biases, len(inputs))
    _add_products(outputs, inputs, matrix)
    return outputs


@vector_kernel
def _add_products(sums: Array, inputs: Array, matrix: Array) -> None:
    """sums += inputs @ matrix. A strip of the matrix serves every row while it is in the cache."""
    for strip in range(len(matrix) // _STRIP):
        for row in range(len(inputs)):
            x = inputs[row, _STRIP * strip :]
            in_registers = x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7]
            for unit in range(matrix.shape[1]):
                total = sums[row, unit]
                for k in range(_STRIP):
                    total += in_registers[k] * matrix[_STRIP * strip + k, unit]
                sums[row, unit] = total


@vector_kernel
def _advance(gates: Array, cell: Array, state: Array) -> None:
    """One LSTM step, with the gates in torch's order."""
    n = len(cell)
    entry = gates[:n]
    forget = gates[n:]
    news = gates[2 * n :]
    out = gates[3 * n :]
    for k in range(n):
        cell[k] = _sigmoid(forget[k]) * cell[k] + _sigmoid(entry[k]) * _tanh(news[k])
    for k in range(n):
        state[k] = _sigmoid(out[k]) * _tanh(cell[k])


@inline_kernel
def _tanh(x: np.float32) -> np.float32:
    """A Padé approximant, within 1e-4. A call to the C library would prevent SIMD."""
    f = np.float32
    x = min(max(x, f(-4.97)), f(4.97))
    y = x * x
    above = f(135135) + y * (f(17325) + y * (f(378) + y))
    return x * above / (f(135135) + y * (f(62370) + y * (f(3150) + y * f(28))))


@inline_kernel
def _sigmoid(x: np.float32) -> np.float32:
    half = np.float32(0.5)
    return half + half * _tanh(half * x)


@vector_kernel
def _score_pairs(weights: Weights, sides: Array, keep: Array, follow: Array) -> None:
    """`PairHead`. Each row of `sides` has a word's share as left, as right and as between."""
    size = len(sides)
    width = weights.distances.shape[1]
    for position in range(size):
        for unit in range(width):
            passed = sides[position, 2 * width + unit] * np.float32(0.25)
            passed += sides[position - 1, 2 * width + unit] if position else np.float32(0)
            sides[position, 2 * width + unit] = passed
            sides[position, unit] -= passed
            sides[position, width + unit] += passed
    for left in range(size):
        for right in range(left + 1, size):
            distance = weights.distances[min(right - left, len(weights.distances) - 1)]
            lefts = sides[left]
            rights = sides[right, width:]
            biases = weights.output_biases
            keeps = biases[0]
            follows = biases[1]
            precedes = biases[2]
            for unit in range(width):
                hidden = max(lefts[unit] + rights[unit] + distance[unit], np.float32(0))
                keeps += hidden * weights.output[0, unit]
                follows += hidden * weights.output[1, unit]
                precedes += hidden * weights.output[2, unit]
            keep[left * size + right] = keeps
            follow[left * size + right] = follows
            follow[right * size + left] = precedes
