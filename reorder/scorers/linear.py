"""The default scorer: logistic regression on hashed features of a word pair.

It predicts whether the pair keeps its order, and whether either word comes directly after the
other in the target. A feature's three weights are a byte each, and add up together in one integer.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from mtcore.io.checkpoint import Checkpoint
from mtcore.io.model_file import ModelFile
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.jit import inline_kernel, kernel
from mtcore.kernels.quantisation import narrowest
from mtcore.kernels.threads import slices
from mtcore.settings import setting
from mtcore.training.loop import Arrays, Learner, Schedule, run_passes
from reorder.examples import Examples, Text
from reorder.lop.problem import PairScores
from reorder.scorers import linear_features as default
from reorder.scorers.feature_templates import LEFT, RIGHT, hash_sides, table_rows
from reorder.scorers.linear_adagrad import learn_pass, mix_shards, new_table
from reorder.scorers.linear_features import Features, compile_features, describe, gap_code
from reorder.scorers.pair_labels import FOLLOWS, KEEPS, OUTPUTS, PRECEDES, targets_of
from reorder.scorers.scorer_protocol import PairScorer, ScorerTrainer, Trained, uncalibrated_quality
from reorder.scorers.token_attributes import IS_PUNCTUATION, Lexicon

_GROUPS = default.PAIR_TEMPLATES, default.ONWARD_TEMPLATES, default.BACKWARD_TEMPLATES
_TEMPLATES = [list(group) for group in _GROUPS]
_SENTENCES_PER_MIX = 5000
_PASSES = (2, 8)  # the fewest and the most
_PAIRS_TO_SEE = 25_000_000
_FIRST_RATE = 0.15
_MOST_ROWS = 22
_FIELD_BITS = 21
_UNIT = 1024  # fixed point, with room for logits of ±1024
_STEP = 32
_FAINT = 1


class LinearTrainer(ScorerTrainer):
    mixed_shards: int = setting(
        1, "parts of the corpus that `linear` learns from at once", low=1, high=32
    )

    @property
    def uses_threads(self) -> bool:
        return self.mixed_shards > 1

    def train(self, train: Examples, dev: Examples, checkpoint: Checkpoint) -> Trained:
        """The rate falls to 0 over all the passes, which averages out the noise of the links."""
        learner = _Learner(train, dev, self.mixed_shards)
        size = train.links.size
        random = np.random.default_rng(self.seed)
        count = self.passes or int(np.clip(_PAIRS_TO_SEE // learner.pairs, *_PASSES))
        rates = np.linspace(_FIRST_RATE, 0, count * size).reshape(count, size)
        rounds = slices(size, self.mixed_shards * _SENTENCES_PER_MIX)
        shuffled = ((random.permutation(size), row) for row in rates)
        passes = ([(order[part], row[part]) for part in rounds] for order, row in shuffled)
        schedule = Schedule("Linear", passes, lambda new, best: True)
        best, history = run_passes(learner, schedule, checkpoint)
        return LinearScorer(learner.lexicon, _TEMPLATES, best["weights"]), history

    def load(self, file: ModelFile) -> PairScorer:
        return LinearScorer(Lexicon.load(file), file.header["templates"], *_weights_in(file.arrays))


class _Learner(Learner):
    def __init__(self, train: Examples, dev: Examples, shards: int) -> None:
        self.lexicon = Lexicon.learn(
            Text([*train.text.words, *train.unlabelled]), default.CLASS_COUNTS
        )
        self._dev = dev
        self._shards = shards
        corpus = describe(self.lexicon, train.text)
        self.pairs = int((corpus.lengths**2).sum()) // 2 + 1
        self._table = new_table(table_rows(self.pairs, 12, _MOST_ROWS))
        self._update = partial(learn_pass, compile_features(*_TEMPLATES), corpus, targets_of(train))

    def learn(self, batch: tuple[Array, Array]) -> None:
        mix_shards(self._update, *batch, self._table, self._shards)

    def weights(self) -> Arrays:
        return {"weights": coarse(self._table)}

    def evaluate(self, weights: Arrays) -> dict[str, float]:
        return uncalibrated_quality(
            LinearScorer(self.lexicon, _TEMPLATES, weights["weights"]), self._dev
        )

    def state(self) -> Arrays:
        return {"table": self._table}


@dataclass(frozen=True)
class LinearScorer:
    lexicon: Lexicon
    templates: list[list[str]]
    weights: Array  # [row, output], in `step`s
    step: int = _STEP

    def dump(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header, arrays = self.lexicon.dump()
        is_used = self.weights.any(axis=1)
        arrays |= {"rows": np.packbits(is_used), "steps": self.weights[is_used]}
        return header | {"templates": self.templates}, arrays | {"step": np.array([self.step])}

    def score(self, text: Text) -> PairScores:
        corpus = describe(self.lexicon, text)
        keep, follow = np.zeros((2, (corpus.lengths**2).sum()), np.float32)
        _score_all(self._features, corpus, self.weights, self.step, keep, follow)
        return PairScores(corpus.lengths, keep, follow, is_log_odds=True)

    @cached_property
    def _features(self) -> Features:
        return compile_features(*self.templates)


def coarse(table: Array) -> Array:
    """Each row's weights in steps. They are 0 if all are faint, to store well."""
    steps = np.round(table[:, :OUTPUTS] * (_UNIT / _STEP)).clip(-127, 127).astype(np.int8)
    steps[np.abs(steps).max(axis=1) <= _FAINT] = 0
    return steps


def _weights_in(arrays: dict[str, Array]) -> tuple[Array, int]:
    """The weights and their step, from a bit for each row that is not 0, and those rows."""
    if "weights" in arrays:  # model formats 1 and 2 have each row packed
        fields = (_unpack_all(arrays["weights"], output) for output in range(OUTPUTS))
        return np.column_stack([narrowest(field) for field in fields]), 1
    is_used = np.unpackbits(arrays["rows"]).view(bool)
    weights = np.zeros((len(is_used), OUTPUTS), arrays["steps"].dtype)
    whole_rows = f"V{weights.strides[0]}"  # a mask of these needs no array of indices
    weights.view(whole_rows)[:, 0][is_used] = arrays["steps"].view(whole_rows)[:, 0]
    return weights, arrays["step"].item()


@inline_kernel
def _unpack(packed: int, output: int) -> int:
    """The fields of a packed sum.

    With half the range added to each field, none is negative and borrows from the next.
    """
    half = 1 << (_FIELD_BITS - 1)
    shifted = packed + (half | half << _FIELD_BITS | half << 2 * _FIELD_BITS)
    return (shifted >> _FIELD_BITS * output & (2 * half - 1)) - half


@kernel
def _unpack_all(packed: Array, output: int) -> Array:
    return np.array([_unpack(row, output) for row in packed])


@kernel
def _score_all(
    features: Features, corpus: Ragged, weights: Array, step: int, keep: Array, follow: Array
) -> None:
    """Score all the pairs of some sentences.

    Features of the words between are running sums, so they cost O(1) for a pair.
    """
    at = 0
    scale = step / _UNIT
    for sentence in range(len(corpus.offsets) - 1):
        tokens = corpus.values[corpus.offsets[sentence] : corpus.offsets[sentence + 1]]
        size = len(tokens)
        sums = _sum_weights(features, tokens, weights)
        behind = np.zeros(size, np.int64)
        pair = 0
        for left in range(size - 2, -1, -1):
            ahead = 0
            for right in range(left + 1, size):
                ahead += sums[1, pair]
                behind[right] += sums[2, pair]
                total = sums[0, pair] + ahead + behind[right]
                pair = pair + 1
                keep[at + left * size + right] = scale * _unpack(total, KEEPS)
                follow[at + left * size + right] = scale * _unpack(total, FOLLOWS)
                follow[at + right * size + left] = scale * _unpack(total, PRECEDES)
        at += size * size


@kernel
def _sum_weights(features: Features, tokens: Array, weights: Array) -> Array:
    """[group of templates, pair]. One long loop for each template keeps many loads in flight."""
    hashes = hash_sides(features.templates, tokens)
    lefts, rights, gaps = _list_pairs(tokens)
    sums = np.zeros((3, len(gaps)), np.int64)
    mask = len(weights) - 1
    for t in range(hashes.shape[1]):
        out = sums[(t >= features.pairs_end) + (t >= features.onward_end)]
        of_left = hashes[LEFT, t]
        of_right = hashes[RIGHT, t]
        uses_gap = features.uses_gap[t]
        for pair in range(len(gaps)):
            row = of_left[lefts[pair]] + of_right[rights[pair]] + gaps[pair] * uses_gap
            own = weights[np.uint64(row & mask)]  # unsigned, so not checked for wrapping
            out[pair] += own[0] + (own[1] << _FIELD_BITS) + (own[2] << 2 * _FIELD_BITS)
    return sums


@kernel
def _list_pairs(tokens: Array) -> tuple[Array, Array, Array]:
    """l, r and the gap code of each pair l < r, by falling l and then rising r."""
    size = len(tokens)
    pair = 0
    pairs = np.empty((3, size * (size - 1) // 2), np.uint16)
    for left in range(size - 2, -1, -1):
        marks = 0
        for right in range(left + 1, size):
            pairs[0, pair] = left
            pairs[1, pair] = right
            pairs[2, pair] = gap_code(right - left, marks)
            marks = marks + tokens[right, IS_PUNCTUATION]
            pair = pair + 1
    return pairs[0], pairs[1], pairs[2]
