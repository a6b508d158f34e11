"""The default scorer: logistic regression on hashed features of a word pair.

It predicts three things from the same features: whether the pair keeps its order, and whether
either word comes directly after the other in the target.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from mtcore.arrays import Array, Ragged
from mtcore.errors import log
from mtcore.jit import kernel, leaf
from mtcore.modelfile import ModelFile
from reorder.labels import FOLLOWS, KEEPS, OUTPUTS, PRECEDES, Targets, pair_labels, targets_of
from reorder.lexicon import ENDING, IS_PUNCTUATION, TAG, WORD, Lexicon
from reorder.problem import Calibration, PairScores, Problems
from reorder.quality import order_quality
from reorder.scorer import Examples, History, Text, Training
from reorder.templates import (
    LEFT,
    RIGHT,
    Templates,
    compile_templates,
    distance_bin,
    hash_sides,
    table_rows,
)

CLASS_COUNTS = (64, 16, 256)
_OPENER, _SINCE, _UNTIL = range(TAG + 4, TAG + 7)
LETTERS = {
    "w": WORD,
    "e": ENDING,
    "t": TAG,
    "c": TAG + 2,  # a coarse and a fine class
    "f": TAG + 3,
    "o": _OPENER,  # the fine class of the first word since the last punctuation
    "s": _SINCE,  # binned distances to the punctuation on either side
    "u": _UNTIL,
}
# `gap` joins a template with the distance and the punctuation between the two words.
PAIR_TEMPLATES = (
    *("tl tr gap", "fl fr", "wl tr", "tl wr", "wl gap", "wr gap"),
    *("cl cl+1 cr-1 cr gap", "cl-1 cl cr cr+1 gap", "tl tr tr+1", "tl-1 tl tr"),
    *("tl-1 tl tl+1 gap", "tr-1 tr tr+1 gap", "wl+1 tr", "tl wr+1", "wl-1 gap", "wr-1 gap"),
    *("ol sl cr ur", "er ur sl gap", "fr ur gap", "ol sl cl gap"),
)
# These fire with their left atoms at l, and their right atoms at each position from l + 1 to r.
ONWARD_TEMPLATES = ("tl fr", "wr-1 tr")
# These fire with their right atoms at r, and their left atoms at each position from l to r - 1.
BACKWARD_TEMPLATES = ("fl tr", "tl wl+1")

_PASSES = 4
_RATE = 0.03
_START_SQUARES = 0.1


class _Features(NamedTuple):
    templates: Templates  # pair, onward and backward ones, in that order
    uses_gap: Array  # of each pair template
    onward_end: int


def _compile(pair: list[str], onward: list[str], backward: list[str]) -> _Features:
    names = [*pair, *(f"{name} >" for name in onward), *(f"{name} <" for name in backward)]
    uses_gap = np.array(["gap" in name for name in pair], np.int64)
    return _Features(compile_templates(names, LETTERS), uses_gap, len(pair) + len(onward))


@dataclass(frozen=True)
class LinearScorer:
    lexicon: Lexicon
    templates: list[list[str]]
    weights: Array  # [row, output]

    @classmethod
    def train(cls, train: Examples, dev: Examples, training: Training) -> tuple[Self, History]:
        """AdaGrad, one step for each sentence. The pass that is best on dev is kept."""
        lexicon = Lexicon.learn(train.text, CLASS_COUNTS)
        templates = [list(PAIR_TEMPLATES), list(ONWARD_TEMPLATES), list(BACKWARD_TEMPLATES)]
        corpus, targets = _describe(lexicon, train.text), targets_of(train)
        table = np.zeros((table_rows(int((corpus.lengths**2).sum()), 12, 21), 8), np.float32)
        table[:, 4:] = _START_SQUARES
        random, features = np.random.default_rng(training.seed), _compile(*templates)
        history: History = []
        for done in range(training.passes or _PASSES):
            _learn(features, corpus, targets, random.permutation(corpus.size), table, _RATE)
            scorer = cls(lexicon, templates, table[:, :4].copy())
            orders = Problems.of(scorer.score(dev.text), Calibration(0.5)).solve(steps=1)
            history.append(order_quality(orders, dev.links)._asdict())
            log.info("Linear scorer, pass %d: dev uncrossed %.1f", done + 1, history[-1]["uncrossed"])
            if history[-1]["uncrossed"] >= max(figures["uncrossed"] for figures in history):
                best = scorer
        return best, history

    @classmethod
    def load(cls, file: ModelFile) -> Self:
        return cls(Lexicon.load(file), file.header["templates"], file.arrays["weights"])

    def dump(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header, arrays = self.lexicon.dump()
        return header | {"templates": self.templates}, arrays | {"weights": self.weights}

    def score(self, text: Text) -> PairScores:
        corpus = _describe(self.lexicon, text)
        keep, follow = np.zeros((2, (corpus.lengths**2).sum()), np.float32)
        _score_all(_compile(*self.templates), corpus, self.weights, keep, follow)
        return PairScores(corpus.lengths, keep, follow, is_log_odds=True)


def _describe(lexicon: Lexicon, text: Text) -> Ragged:
    corpus = lexicon.describe(text)
    corpus = corpus.with_values(np.pad(corpus.values, ((0, 0), (0, 3))))
    _mark_clauses(corpus)
    return corpus


@kernel
def _mark_clauses(corpus: Ragged) -> None:
    tokens = corpus.values
    for sentence in range(len(corpus.offsets) - 1):
        start, end = corpus.offsets[sentence], corpus.offsets[sentence + 1]
        first, last = start, end - 1
        for token in range(start, end):
            tokens[token, _OPENER], tokens[token, _SINCE] = tokens[first, TAG + 3], distance_bin(token - first)
            if tokens[token, IS_PUNCTUATION]:
                first = token + 1
        for token in range(end - 1, start - 1, -1):
            tokens[token, _UNTIL] = distance_bin(last - token)
            if tokens[token, IS_PUNCTUATION]:
                last = token - 1


@kernel
def _pair_rows(features: _Features, tokens: Array, mask: int) -> Array:
    """[pair, template]: the table rows of each pair l < r, listed by l and then r."""
    hashes, size = hash_sides(features.templates, tokens), len(tokens)
    rows = np.empty((size * (size - 1) // 2, hashes.shape[2]), np.uint32)
    steps = np.zeros(hashes.shape[2], np.int64)
    for template in range(len(features.uses_gap)):
        steps[template] = features.uses_gap[template]
    pair = 0
    for left in range(size):
        marks = 0
        for right in range(left + 1, size):
            gap = 8 * min(marks, 2) + distance_bin(right - left)
            for t in range(len(steps)):
                rows[pair, t] = (hashes[LEFT, left, t] + hashes[RIGHT, right, t] + gap * steps[t]) & mask
            marks, pair = marks + tokens[right, IS_PUNCTUATION], pair + 1
    return rows


@leaf
def _sum_rows(table: Array, rows: Array, pair: int, first: int, end: int) -> tuple[float, float, float]:
    a = b = c = np.float32(0)
    for template in range(first, end):
        row = rows[pair, template]
        a, b, c = a + table[row, 0], b + table[row, 1], c + table[row, 2]
    return a, b, c  # type: ignore[return-value]


@kernel
def _logits(features: _Features, table: Array, rows: Array, size: int) -> Array:
    """[l, r, output]. Features of the words between are running sums, so they cost O(1) a pair."""
    logits, behind = np.zeros((size, size, OUTPUTS), np.float32), np.zeros((size, OUTPUTS), np.float32)
    pairs_end, pair = len(features.uses_gap), len(rows)
    for left in range(size - 2, -1, -1):
        pair -= size - 1 - left
        ahead = np.zeros(OUTPUTS, np.float32)
        for right in range(left + 1, size):
            at = pair + right - left - 1
            own = _sum_rows(table, rows, at, 0, pairs_end)
            onward = _sum_rows(table, rows, at, pairs_end, features.onward_end)
            backward = _sum_rows(table, rows, at, features.onward_end, rows.shape[1])
            for output in range(OUTPUTS):
                ahead[output] += onward[output]
                behind[right, output] += backward[output]
                logits[left, right, output] = own[output] + ahead[output] + behind[right, output]
    return logits


@kernel
def _score_all(features: _Features, corpus: Ragged, weights: Array, keep: Array, follow: Array) -> None:
    at = 0
    for sentence in range(len(corpus.offsets) - 1):
        tokens = corpus.values[corpus.offsets[sentence] : corpus.offsets[sentence + 1]]
        size = len(tokens)
        logits = _logits(features, weights, _pair_rows(features, tokens, len(weights) - 1), size)
        for left in range(size):
            for right in range(left + 1, size):
                keep[at + left * size + right] = logits[left, right, KEEPS]
                follow[at + left * size + right] = logits[left, right, FOLLOWS]
                follow[at + right * size + left] = logits[left, right, PRECEDES]
        at += size * size


@leaf
def _step_rows(table: Array, rows: Array, errors: Array, rate: float) -> None:
    """An AdaGrad step. Columns 4 to 6 of a row hold its weights' summed squared gradients."""
    for row in rows:
        for output in range(OUTPUTS):
            error = errors[output]
            if abs(error) > 1e-3:
                table[row, 4 + output] += error * error
                table[row, output] += np.float32(rate) * error / np.sqrt(table[row, 4 + output])


@kernel
def _learn(
    features: _Features, corpus: Ragged, targets: Targets, sentences: Array, table: Array, rate: float
) -> None:
    pairs_end = len(features.uses_gap)
    for sentence in sentences:
        start, end = corpus.offsets[sentence], corpus.offsets[sentence + 1]
        size, rows = end - start, _pair_rows(features, corpus.values[start:end], len(table) - 1)
        errors = _logits(features, table, rows, size)
        labels, importance = pair_labels(targets, start, end)
        behind, pair = np.zeros((size, OUTPUTS), np.float32), 0
        for left in range(size - 1):
            ahead = np.zeros(OUTPUTS, np.float32)
            for right in range(size - 1, left, -1):
                error, own = errors[left, right], rows[pair + right - left - 1]
                for k in range(OUTPUTS):
                    belief = 1 / (1 + math.exp(-error[k]))
                    error[k] = importance[left, right, k] * (labels[left, right, k] - belief)
                    ahead[k] += error[k]
                    behind[right, k] += error[k]
                _step_rows(table, own[:pairs_end], error, rate)
                _step_rows(table, own[pairs_end : features.onward_end], ahead, rate)
                _step_rows(table, own[features.onward_end :], behind[right], rate)
            pair += size - 1 - left
