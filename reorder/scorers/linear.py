"""The linear scorer. Its three weights for a feature share one integer, and add up together."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from mtcore.errors import log
from mtcore.io.checkpoint import Checkpoint
from mtcore.io.model_file import History, ModelFile
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.jit import inline_kernel, kernel
from reorder.lop.problem import PairScores
from reorder.scorers import linear_features as default
from reorder.scorers.feature_templates import LEFT, RIGHT, hash_sides, table_rows
from reorder.scorers.linear_adagrad import learn_pass, mix_shards, new_table
from reorder.scorers.linear_features import Features, compile_features, describe, gap_code
from reorder.scorers.pair_labels import FOLLOWS, KEEPS, OUTPUTS, PRECEDES, targets_of
from reorder.scorers.scorer_protocol import Examples, Text, Training, review
from reorder.scorers.token_attributes import IS_PUNCTUATION, Lexicon

_PASSES = (2, 8)  # the fewest and the most
_PAIRS_TO_SEE = 25_000_000
_FIRST_RATE = 0.15
_MOST_ROWS = 22
_FIELD_BITS, _UNIT = 21, 1024  # fixed point, with room for logits of ±1024


@dataclass(frozen=True)
class LinearScorer:
    lexicon: Lexicon
    templates: list[list[str]]
    weights: Array

    @classmethod
    def train(
        cls, train: Examples, dev: Examples, training: Training, checkpoint: Checkpoint
    ) -> tuple[Self, History]:
        """The rate falls to 0 over all the passes, which averages out the noise of the links."""
        lexicon = Lexicon.learn(train.text, default.CLASS_COUNTS)
        groups = default.PAIR_TEMPLATES, default.ONWARD_TEMPLATES, default.BACKWARD_TEMPLATES
        templates = [list(group) for group in groups]
        corpus, targets = describe(lexicon, train.text), targets_of(train)
        pairs = int((corpus.lengths**2).sum()) // 2 + 1
        passes = training.passes or int(np.clip(_PAIRS_TO_SEE // pairs, *_PASSES))
        table = new_table(table_rows(pairs, 12, _MOST_ROWS))
        random, features = np.random.default_rng(training.seed), compile_features(*templates)
        schedule = np.linspace(_FIRST_RATE, 0, passes * corpus.size)
        history: History = []
        if file := checkpoint.load():
            table, history = file.arrays["table"], file.header["history"]
        for number, rates in enumerate(schedule.reshape(-1, corpus.size), 1):
            sentences = random.permutation(corpus.size)
            if number <= len(history):
                continue
            learn = partial(learn_pass, features, corpus, targets)
            mix_shards(learn, sentences, table, rates, training.mixed_shards)
            history.append(review(cls(lexicon, templates, pack(table)), dev))
            log.info("Linear, pass %d: dev uncrossed %.1f", number, history[-1]["uncrossed"])
            if checkpoint.is_due:
                checkpoint.save({"history": history}, {"table": table})
        return cls(lexicon, templates, pack(table)), history

    @classmethod
    def load(cls, file: ModelFile) -> Self:
        weights = file.arrays["weights"].copy()  # NumPy's own memory is on huge pages
        return cls(Lexicon.load(file), file.header["templates"], weights)

    def dump(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header, arrays = self.lexicon.dump()
        return header | {"templates": self.templates}, arrays | {"weights": self.weights}

    def score(self, text: Text) -> PairScores:
        corpus = describe(self.lexicon, text)
        keep, follow = np.zeros((2, (corpus.lengths**2).sum()), np.float32)
        _score_all(self._features, corpus, self.weights, keep, follow)
        return PairScores(corpus.lengths, keep, follow, is_log_odds=True)

    @cached_property
    def _features(self) -> Features:
        return compile_features(*self.templates)


def pack(table: Array) -> Array:
    fields = np.round(table[:, :OUTPUTS] * _UNIT).astype(np.int64)
    return (fields << _FIELD_BITS * np.arange(OUTPUTS)).sum(axis=1)


@inline_kernel
def _unpack(packed: int, output: int) -> float:
    """With half the range added to each field, none is negative and borrows from the next."""
    half = 1 << (_FIELD_BITS - 1)
    shifted = packed + (half | half << _FIELD_BITS | half << 2 * _FIELD_BITS)
    return ((shifted >> _FIELD_BITS * output & (2 * half - 1)) - half) / _UNIT


@kernel
def _score_all(
    features: Features, corpus: Ragged, weights: Array, keep: Array, follow: Array
) -> None:
    """Features of the words between are running sums, so they cost O(1) for a pair."""
    at = 0
    for sentence in range(len(corpus.offsets) - 1):
        tokens = corpus.values[corpus.offsets[sentence] : corpus.offsets[sentence + 1]]
        size, sums = len(tokens), _sum_weights(features, tokens, weights)
        behind, pair = np.zeros(size, np.int64), 0
        for left in range(size - 2, -1, -1):
            ahead = 0
            for right in range(left + 1, size):
                ahead += sums[1, pair]
                behind[right] += sums[2, pair]
                total, pair = sums[0, pair] + ahead + behind[right], pair + 1
                keep[at + left * size + right] = _unpack(total, KEEPS)
                follow[at + left * size + right] = _unpack(total, FOLLOWS)
                follow[at + right * size + left] = _unpack(total, PRECEDES)
        at += size * size


@kernel
def _sum_weights(features: Features, tokens: Array, weights: Array) -> Array:
    """[group of templates, pair]. One long loop for each template keeps many loads in flight."""
    hashes, (lefts, rights, gaps) = hash_sides(features.templates, tokens), _list_pairs(tokens)
    sums, mask = np.zeros((3, len(gaps)), np.int64), len(weights) - 1
    for t in range(hashes.shape[1]):
        out = sums[(t >= features.pairs_end) + (t >= features.onward_end)]
        of_left, of_right, uses_gap = hashes[LEFT, t], hashes[RIGHT, t], features.uses_gap[t]
        for pair in range(len(gaps)):
            row = of_left[lefts[pair]] + of_right[rights[pair]] + gaps[pair] * uses_gap
            out[pair] += weights[np.uint64(row & mask)]  # unsigned, so not checked for wrapping
    return sums


@kernel
def _list_pairs(tokens: Array) -> tuple[Array, Array, Array]:
    """l, r and the gap code of each pair l < r, by falling l and then rising r."""
    size, pair = len(tokens), 0
    pairs = np.empty((3, size * (size - 1) // 2), np.uint16)
    for left in range(size - 2, -1, -1):
        marks = 0
        for right in range(left + 1, size):
            pairs[0, pair], pairs[1, pair] = left, right
            pairs[2, pair] = gap_code(right - left, marks)
            marks, pair = marks + tokens[right, IS_PUNCTUATION], pair + 1
    return pairs[0], pairs[1], pairs[2]
