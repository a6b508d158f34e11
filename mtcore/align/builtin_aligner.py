"""IBM Model 2 with a diagonal prior: the model of `fast_align -d -o -v` (Dyer et al. 2013).

It keeps no table of word pairs, which in a large corpus would outweigh the text many times. A
link's posterior is its pair's probability, times its prior, times a scale that belongs to the
token. So if each token keeps its scale from each iteration, one word's probabilities can be worked
out afresh from the sentences that have it, used, and forgotten.
"""

import math
from typing import NamedTuple

import numpy as np

from mtcore.align.aligner_protocol import Aligner
from mtcore.align.hmm_lexicon import sentences_by_word
from mtcore.formats.links import links_from_choices, transpose
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.jit import inline_kernel, kernel, vector_kernel
from mtcore.kernels.prefetch import prefetch
from mtcore.progress import progress
from mtcore.variants import Job

_UPDATES = 4  # after which one more iteration chooses the links
_NULL_ODDS = 0.08 / 0.92
_DIRICHLET = 0.01
_START_TENSION = 4.0
_PATHS, _DISTANCES = range(2)
_SCALE = 1e20  # on all probabilities, to keep the smallest within float32's normal range
_AHEAD = 4
_STEPS = 4096  # in which the distance from the diagonal is measured


class _Model(NamedTuple):
    """What generates the target from the source."""

    source: Ragged
    target: Ragged
    sentences: Ragged  # for each source word, the sentence of each of its tokens
    priors: Array  # [distance, iteration]
    scales: Array  # [target token, iteration]: what makes the posteriors of its links sum to 1


class _Tallies(NamedTuple):
    """For each target token, what one iteration finds. A link's path is prior times probability."""

    sums: Array  # [token, 2]: of the paths, and of each times its distance from the diagonal
    choices: Array  # at the end, the source position of the best path, which replaces their sum


class _Row(NamedTuple):
    """For one source word at a time, an entry for each target word."""

    sums: Array  # [word, iteration]: of the priors times the scales, wherever the two meet
    probabilities: Array
    met: Array  # the words that it meets, in a list


class BuiltinAligner(Aligner):
    def align(self, source: Ragged, target: Ragged, job: Job) -> tuple[Ragged, Ragged]:
        choices = _likeliest_partners(source, target), _likeliest_partners(target, source)
        forward, reverse = map(links_from_choices, choices)
        return forward, transpose(reverse)


def _likeliest_partners(source: Ragged, target: Ragged) -> Ragged:
    """For each target token, a source position or -1."""
    size = len(target.values)
    priors, scales = (np.zeros((rows, _UPDATES), np.float32) for rows in (_STEPS + 1, size))
    model = _Model(source, target, sentences_by_word(source), priors, scales)
    tallies = _Tallies(np.zeros((size, 2), np.float32), np.empty(size, np.int16))
    lengths = np.column_stack([source.lengths, target.lengths])
    shapes, counts = np.unique(lengths, axis=0, return_counts=True)
    nulls = np.ones(target.values.max() + 1)
    tension = _START_TENSION
    for iteration in progress(range(_UPDATES + 1), "Aligning", _UPDATES + 1):
        prior = np.exp(-tension * np.linspace(0, 1, _STEPS + 1)).astype(np.float32)
        _tally_links(model, iteration, prior, tallies)
        if iteration < _UPDATES:
            priors[:, iteration] = prior
            distance = _update(model, iteration, tension, tallies, nulls)
            if iteration > 0:
                tension = _fit_tension(tension, distance / size, shapes, counts)
    _prefer_null(model, tension, tallies, nulls)
    return target.with_values(tallies.choices)


@kernel
def _tally_links(model: _Model, iteration: int, prior: Array, tallies: _Tallies) -> None:
    words = model.target.values.max() + 1
    sums = np.zeros((words, _UPDATES), np.float32)
    row = _Row(sums, np.ones(words, np.float32), np.empty(words + 1, np.int32))
    for word in range(len(model.sentences.offsets) - 1):
        tokens = _tokens_of(model, word)
        if iteration:
            _estimate(row, _gather(model, tokens, row), iteration)
        _spread(model, tokens, row.probabilities, prior, tallies, iteration == _UPDATES)


@kernel
def _tokens_of(model: _Model, word: int) -> Array:
    """[token, 2]: the sentence and the position of each token of a source word."""
    values, offsets = model.sentences
    sentences = values[offsets[word] : offsets[word + 1]]
    tokens = np.empty((len(sentences), 2), np.int32)
    position = 0
    for k, sentence in enumerate(sentences):
        position = position + 1 if k and sentence == sentences[k - 1] else 0
        while model.source.values[model.source.offsets[sentence] + position] != word:
            position += 1
        tokens[k, 0] = sentence
        tokens[k, 1] = position
    return tokens


@inline_kernel
def _beside(model: _Model, sentence: int, position: int) -> tuple[int, int, float, float]:
    """The first target token, their number, and the steps to the first and to each further one."""
    first = model.target.offsets[sentence]
    count = model.target.offsets[sentence + 1] - first
    length = model.source.offsets[sentence + 1] - model.source.offsets[sentence]
    return first, count, _STEPS * (1 / count - (position + 1) / length), _STEPS / count


@inline_kernel
def _expect(model: _Model, tokens: Array, k: int, by_token: Array) -> None:
    """Start to load what a later token needs, since the sentences lie far apart."""
    prefetch(model.target.offsets, tokens[min(k + 2 * _AHEAD, len(tokens) - 1), 0])
    sentence = tokens[min(k + _AHEAD, len(tokens) - 1), 0]
    for token in range(model.target.offsets[sentence], model.target.offsets[sentence + 1], 4):
        prefetch(model.target.values, token)
        prefetch(by_token[token], 0)


@vector_kernel
def _gather(model: _Model, tokens: Array, row: _Row) -> int:
    """Fill a source word's `sums` and `met`, and return how many words it meets."""
    partners = 0
    for k in range(len(tokens)):
        _expect(model, tokens, k, model.scales)
        first, count, start, stride = _beside(model, tokens[k, 0], tokens[k, 1])
        for j in range(count):
            token = np.uint64(first + j)  # unsigned, so not checked for wrapping
            word = np.uint64(model.target.values[token])
            distance = np.uint64(np.int64(abs(start + j * stride) + 0.5))
            row.met[np.uint64(partners)] = word
            partners += row.sums[word, 0] == 0
            for done in range(_UPDATES):
                row.sums[word, done] += model.priors[distance, done] * model.scales[token, done]
    return partners


@inline_kernel
def _estimate(row: _Row, partners: int, iterations: int) -> None:
    """Repeat the updates so far: variational Bayes under a sparse Dirichlet prior."""
    met = row.met[:partners]
    for word in met:
        row.probabilities[word] = 1
    for done in range(iterations):
        total = 0.0
        for word in met:
            count = row.probabilities[word] * row.sums[word, done] + _DIRICHLET
            row.probabilities[word] = count
            total += count
        scale = _SCALE / _exp_digamma(total) if partners else 0.0
        for word in met:
            row.probabilities[word] = min(_exp_digamma(row.probabilities[word]) * scale, _SCALE)
    for word in met:
        for done in range(_UPDATES):
            row.sums[word, done] = 0


@vector_kernel
def _spread(
    model: _Model,
    tokens: Array,
    probabilities: Array,
    prior: Array,
    tallies: _Tallies,
    is_last: bool,
) -> None:
    """Add a source word's links to the tallies."""
    for k in range(len(tokens)):
        _expect(model, tokens, k, tallies.sums)
        first, count, start, stride = _beside(model, tokens[k, 0], tokens[k, 1])
        for j in range(count):
            token = np.uint64(first + j)
            path = probabilities[np.uint64(model.target.values[token])]
            path *= prior[np.uint64(np.int64(abs(start + j * stride) + 0.5))]
            if not is_last:
                tallies.sums[token, _PATHS] += path
                # fast_align measures this with j counted from 0.
                tallies.sums[token, _DISTANCES] += path * np.float32(abs(start + (j - 1) * stride))
            elif path > tallies.sums[token, _PATHS]:
                tallies.sums[token, _PATHS] = path
                tallies.choices[token] = tokens[k, 1]


@kernel
def _null_paths(model: _Model, sentence: int, tension: float, nulls: Array) -> Array:
    """For each target token, the path that leaves it unaligned, on the scale of the others."""
    words = model.target.values[model.target.offsets[sentence] : model.target.offsets[sentence + 1]]
    length = model.source.offsets[sentence + 1] - model.source.offsets[sentence]
    paths = np.empty(len(words))
    for j, word in enumerate(words):
        paths[j] = _NULL_ODDS * nulls[word] * _partition((j + 1) / len(words), length, tension)
    return paths


@kernel
def _update(
    model: _Model, iteration: int, tension: float, tallies: _Tallies, nulls: Array
) -> float:
    """Turn the tallies into scales and `nulls`. Returns the summed distance from the diagonal."""
    counts = np.full(len(nulls), _DIRICHLET)
    distance = 0.0
    for sentence, first in enumerate(model.target.offsets[:-1]):
        for token, null in enumerate(_null_paths(model, sentence, tension, nulls), first):
            scale = model.scales[token, iteration] = 1 / (tallies.sums[token, _PATHS] + null)
            counts[model.target.values[token]] += null * scale
            distance += tallies.sums[token, _DISTANCES] * scale / _STEPS
            tallies.sums[token, _PATHS] = tallies.sums[token, _DISTANCES] = 0
    scale = _SCALE / _exp_digamma(counts.sum())
    for word, count in enumerate(counts):
        nulls[word] = _exp_digamma(count) * scale
    return distance


@kernel
def _prefer_null(model: _Model, tension: float, tallies: _Tallies, nulls: Array) -> None:
    for sentence, first in enumerate(model.target.offsets[:-1]):
        for token, null in enumerate(_null_paths(model, sentence, tension, nulls), first):
            if null >= tallies.sums[token, _PATHS]:
                tallies.choices[token] = -1


@inline_kernel
def _exp_digamma(x: float) -> float:
    """exp ψ(x), by ψ(x) = ψ(x + 2) - 1/x - 1/(x + 1) and the asymptotic series of exp ψ."""
    y = x + 1.5
    return (y + (1 / 24 - 37 / 5760 / (y * y)) / y) * math.exp(-(2 * x + 1) / (x * (x + 1)))


@kernel
def _fit_tension(tension: float, seen: float, shapes: Array, counts: Array) -> float:
    """Step toward the tension whose links lie as far off the diagonal as they were seen to."""
    for _ in range(8):
        distance = tokens = 0.0
        for shape in range(len(counts)):
            n, m = shapes[shape]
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
