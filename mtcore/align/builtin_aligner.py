"""IBM Model 2 with a diagonal prior: the model of `fast_align -d -o -v` (Dyer et al. 2013).

Each word pair of each sentence pair is looked up once, and EM then runs over flat arrays. Both
directions share one table row for a pair, so one cache miss serves the two.
"""

import math
from typing import NamedTuple

import numpy as np

from mtcore.align.aligner_protocol import Aligner
from mtcore.formats.links import links_from_choices, transpose
from mtcore.kernels.arrays import Array, Ragged, offsets_of
from mtcore.kernels.jit import inline_kernel, kernel
from mtcore.progress import progress
from mtcore.variants import Job

_ITERATIONS = 5
_NULL_PRIOR = 0.08
_DIRICHLET = 0.01
_START_TENSION = 4.0
_SCALE = 1e20  # on all probabilities, to keep the smallest within float32's normal range
# Columns of the table. Add 1 for the reverse direction.
_PROBABILITY = 0
_COUNT = 2


class _Table(NamedTuple):
    cells: Ragged  # for each sentence pair, the row of each (source token, target token)
    words: Array  # [row, 2]: the source and the target word
    values: Array  # [row, 4]


class _Direction(NamedTuple):
    """What belongs to generating one side from the other."""

    side: Ragged
    tension: float
    null_probabilities: Array
    null_counts: Array
    choices: Array  # each token's likeliest partner, or -1


class BuiltinAligner(Aligner):
    def align(self, source: Ragged, target: Ragged, job: Job) -> tuple[Ragged, Ragged]:
        table = _build_table(source, target)
        directions = [_start(target), _start(source)]
        lengths = np.column_stack([source.lengths, target.lengths])
        shapes, counts = np.unique(lengths, axis=0, return_counts=True)
        for iteration in progress(range(_ITERATIONS - 1), "Aligning", _ITERATIONS):
            distances = _expect(table, directions[0], directions[1])
            for k, direction in enumerate(directions):
                _maximise(table, k, direction)
                if iteration > 0:
                    seen = distances[k] / len(direction.choices)
                    ns = shapes[:, k]
                    ms = shapes[:, 1 - k]
                    tension = _fit_tension(direction.tension, seen, ns, ms, counts)
                    directions[k] = direction._replace(tension=tension)
        _expect(table, directions[0], directions[1])
        forward, reverse = (links_from_choices(d.side.with_values(d.choices)) for d in directions)
        return forward, transpose(reverse)


def _start(side: Ragged) -> _Direction:
    types = side.values.max() + 1
    choices = np.empty(len(side.values), np.int32)
    return _Direction(side, _START_TENSION, np.ones(types), np.zeros(types), choices)


def _build_table(source: Ragged, target: Ragged) -> _Table:
    sizes = source.lengths * target.lengths
    cells = Ragged(np.empty(sizes.sum(), np.uint32), offsets_of(sizes))
    by_word = np.argsort(source.values, kind="stable")
    words = _number_pairs(source, target, by_word, source.row_numbers()[by_word], cells)
    values = np.zeros((len(words), 4), np.float32)
    values[:, :_COUNT] = 1
    return _Table(cells, words, values)


@kernel
def _number_pairs(
    source: Ragged, target: Ragged, tokens: Array, sentences: Array, cells: Ragged
) -> Array:
    """Fill `cells` one source word at a time, so that a plain array can stand for a hash table."""
    row_of = np.full(target.values.max() + 1, -1, np.int64)
    words = np.empty((len(cells.values), 2), np.int32)  # only the pages used take memory
    count = first = 0
    for k, token in enumerate(tokens):
        if k and source.values[token] != source.values[tokens[k - 1]]:
            first = count
        start = target.offsets[sentences[k]]
        end = target.offsets[sentences[k] + 1]
        cell = cells.offsets[sentences[k]] + (token - source.offsets[sentences[k]]) * (end - start)
        for j, word in enumerate(target.values[start:end]):
            if row_of[word] < first:
                words[count, 0] = source.values[token]
                words[count, 1] = word
                row_of[word] = count
                count += 1
            cells.values[cell + j] = row_of[word]
    return words[:count]


@kernel
def _expect(table: _Table, forward: _Direction, reverse: _Direction) -> Array:
    """Add up expected counts. Returns each direction's summed distance from the diagonal."""
    distances = np.zeros(2)
    for sentence in range(len(table.cells.offsets) - 1):
        rows = table.cells.values[table.cells.offsets[sentence] : table.cells.offsets[sentence + 1]]
        m = forward.side.offsets[sentence + 1] - forward.side.offsets[sentence]
        n = len(rows) // m
        ahead = np.empty((n, m))
        back = np.empty((m, n))
        for i in range(n):
            for j in range(m):
                ahead[i, j] = table.values[rows[i * m + j], _PROBABILITY]
                back[j, i] = table.values[rows[i * m + j], _PROBABILITY + 1]
        distances[0] += _posteriors(ahead, forward, sentence)
        distances[1] += _posteriors(back, reverse, sentence)
        for i in range(n):
            for j in range(m):
                table.values[rows[i * m + j], _COUNT] += ahead[i, j]
                table.values[rows[i * m + j], _COUNT + 1] += back[j, i]
    return distances


@kernel
def _posteriors(paths: Array, direction: _Direction, sentence: int) -> float:
    """Turn [partner, token] translation probabilities into posteriors, in place."""
    n, m = paths.shape
    place = np.arange(1, m + 1) / m
    rise = _powers(direction.tension, m)
    fall = _powers(-direction.tension, m)
    partner_rise = _powers(direction.tension, n)
    priors = np.zeros(m)
    totals = np.zeros(m)
    best = np.zeros(m)
    offsets = np.zeros(m)
    partners = np.zeros(m, np.int64)
    for i in range(n):
        up = partner_rise[i]
        down = 1 / partner_rise[i]
        centre = (i + 1) / n + 1 / m  # fast_align measures this with j counted from 0
        for j in range(m):
            prior = min(up * fall[j], down * rise[j])  # exp(-tension · |i/n - j/m|)
            path = paths[i, j] = prior * paths[i, j]
            priors[j] += prior
            totals[j] += path
            offsets[j] += path * abs(centre - place[j])
        for j in range(m):
            partners[j] = i if paths[i, j] > best[j] else partners[j]
            best[j] = max(best[j], paths[i, j])
    for j in range(m):
        token = direction.side.offsets[sentence] + j
        word = direction.side.values[token]
        null = direction.null_probabilities[word] * priors[j] * _NULL_PRIOR / (1 - _NULL_PRIOR)
        totals[j] = 1 / (totals[j] + null)
        direction.null_counts[word] += null * totals[j]
        direction.choices[token] = partners[j] if best[j] > null else -1
    distance = 0.0
    for j in range(m):
        distance += offsets[j] * totals[j]
    for i in range(n):
        for j in range(m):
            paths[i, j] *= totals[j]
    return distance


@kernel
def _powers(tension: float, length: int) -> Array:
    """exp(tension · k / length) for k from 1 to length."""
    powers = np.full(length, math.exp(tension / length))
    for k in range(1, length):
        powers[k] = powers[k - 1] * powers[0]
    return powers


@kernel
def _maximise(table: _Table, k: int, direction: _Direction) -> None:
    """Counts to probabilities, by variational Bayes under a sparse Dirichlet prior."""
    conditions = table.words[:, k]
    totals = np.zeros(table.words[:, k].max() + 1)
    for row in range(len(conditions)):
        totals[conditions[row]] += table.values[row, _COUNT + k] + _DIRICHLET
    for word in range(len(totals)):
        totals[word] = _SCALE / _exp_digamma(totals[word])
    for row in range(len(conditions)):
        weight = _exp_digamma(table.values[row, _COUNT + k] + _DIRICHLET) * totals[conditions[row]]
        table.values[row, _PROBABILITY + k] = min(weight, _SCALE)
        table.values[row, _COUNT + k] = 0
    null_total = direction.null_counts.sum() + _DIRICHLET * len(direction.null_counts)
    scale = _SCALE / _exp_digamma(null_total)
    for word, count in enumerate(direction.null_counts):
        direction.null_probabilities[word] = _exp_digamma(count + _DIRICHLET) * scale
        direction.null_counts[word] = 0


@inline_kernel
def _exp_digamma(x: float) -> float:
    """exp ψ(x), by ψ(x) = ψ(x + 2) - 1/x - 1/(x + 1) and the asymptotic series of exp ψ."""
    y = x + 1.5
    return (y + (1 / 24 - 37 / 5760 / (y * y)) / y) * math.exp(-(2 * x + 1) / (x * (x + 1)))


@kernel
def _fit_tension(tension: float, seen: float, ns: Array, ms: Array, counts: Array) -> float:
    """Step toward the tension whose links lie as far off the diagonal as they were seen to."""
    for _ in range(8):
        distance = tokens = 0.0
        for shape in range(len(counts)):
            n = ns[shape]
            m = ms[shape]
            for j in range(1, m + 1):
                slope = _partition(j / m, n, tension - 1e-4) / _partition(j / m, n, tension + 1e-4)
                distance += counts[shape] * (slope - 1) / 2e-4
            tokens += counts[shape] * m
        tension = min(max(tension + 20 * (distance / tokens - seen), 0.1), 14.0)
    return tension


@inline_kernel
def _partition(place: float, n: int, tension: float) -> float:
    """Σ exp(-tension · |i/n - place|) over i from 1 to n, as two geometric series."""
    ratio = math.exp(-tension / n)
    near = math.exp(-tension * (place - int(place * n) / n))
    ends = math.exp(-tension * place) + ratio * math.exp(-tension * (1 - place))
    return (near + ratio / near - ends) / (1 - ratio)
