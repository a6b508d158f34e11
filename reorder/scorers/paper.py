"""The scorer of Tromble and Eisner (2009): a log-odds start, then an averaged perceptron."""

import operator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from mtcore.io.checkpoint import Checkpoint
from mtcore.io.model_file import ModelFile
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.hashing import mix
from mtcore.kernels.jit import inline_kernel, kernel
from mtcore.settings import setting
from mtcore.text.tokens import normal_form
from mtcore.text.vocabulary import encode
from mtcore.training.loop import Arrays, Learner, Schedule, run_passes
from reorder.examples import Examples, Text
from reorder.lop.local_search import UNTIL_STABLE, local_search
from reorder.lop.problem import Calibration, PairScores, Problems
from reorder.oracle import RULES, oracle_orders
from reorder.permutations import invert
from reorder.quality import order_bleu, order_quality
from reorder.scorers import feature_templates
from reorder.scorers.feature_templates import LEFT, RIGHT, Templates, distance_bin, hash_sides
from reorder.scorers.scorer_protocol import PairScorer, ScorerTrainer, Trained
from reorder.scorers.token_attributes import TAG, WORD, Lexicon

TEMPLATES = (
    *("wl tl wr tr", "wl tl wr", "wl wr tr", "wl tl tr", "tl wr tr", "wl wr", "tl tr"),
    *("wl tl", "wr tr", "wl", "wr", "tl", "tr"),
    *("tl tl+1 tr-1 tr", "tl tl+1 tr", "tl tl+1 tr tr+1", "tl tr tr+1"),
    *("tl-1 tl tr tr+1", "tl-1 tl tr", "tl-1 tl tr-1 tr", "tl tr-1 tr"),
    "tl tb tr",  # last, because it fires once for each position b between l and r
)
_TEMPLATES = feature_templates.compile_templates(TEMPLATES, {"w": WORD, "t": TAG})
_CLASSES = 50
_ALONE = 0
_COLUMNS = 8  # a row has a weight for its feature alone, and one for each distance bin
_MAX_PASSES = 30
_PATIENCE = 2


class PaperTrainer(ScorerTrainer):
    rule: str = setting(
        "paper", "German′ sends unlinked words to the front, or to a neighbour", choices=RULES
    )

    first_pass = 0

    def train(self, train: Examples, dev: Examples, checkpoint: Checkpoint) -> Trained:
        """Stop when dev BLEU against German′ has not risen for two passes."""
        learner = _Perceptron(train, dev, self.rule)
        random = np.random.default_rng(self.seed)
        passes = ([random.permutation(train.links.size)] for _ in range(self.passes or _MAX_PASSES))
        batches = chain([[]], passes)  # pass 0 scores the log-odds start
        schedule = Schedule("Perceptron", batches, operator.gt, _PATIENCE, self.first_pass)
        best, history = run_passes(learner, schedule, checkpoint)
        return PaperScorer(learner.lexicon, **best), history

    def load(self, file: ModelFile) -> PairScorer:
        return PaperScorer(Lexicon.load(file), file.arrays["weights"])


class _Perceptron(Learner):
    """Tromble and Eisner's perceptron. A batch is a whole pass over the sentences."""

    def __init__(self, train: Examples, dev: Examples, rule: str) -> None:
        self.lexicon = Lexicon.learn(train.text, [_CLASSES])
        self._dev = dev
        self._rule = rule
        self._corpus = self.lexicon.describe(train.text)
        self._places = invert(oracle_orders(self._corpus.lengths, train.links, rule)).values
        self._weights = _log_odds(self._corpus, self._places)
        self._lagged = np.zeros_like(self._weights)  # each update times the sentences before it

    def learn(self, batch: Array) -> None:
        tables = (self._weights, self._lagged)
        seen = self.steps * len(batch)
        _perceptron_pass(_TEMPLATES, self._corpus, self._places, batch, *tables, seen)

    def weights(self) -> Arrays:
        seen = np.float32(max(self.steps * self._corpus.size, 1))
        return {"weights": self._weights - self._lagged / seen}

    def evaluate(self, weights: Arrays) -> dict[str, float]:
        text = self._dev.text
        links = self._dev.links
        scores = PaperScorer(self.lexicon, **weights).score(text)
        orders = Problems.of(scores, Calibration()).solve(steps=1)
        bleu = order_bleu(encode(text.words, normal_form)[0], orders, links, self._rule)
        return {"bleu": bleu, **order_quality(orders, links)._asdict()}

    def state(self) -> Arrays:
        return {"weights": self._weights, "lagged": self._lagged}


@dataclass(frozen=True)
class PaperScorer:
    lexicon: Lexicon
    weights: Array

    def dump(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header, arrays = self.lexicon.dump()
        return header, arrays | {"weights": self.weights}

    def score(self, text: Text) -> PairScores:
        corpus = self.lexicon.describe(text)
        keep = np.zeros((corpus.lengths**2).sum(), np.float32)
        _score_all(_TEMPLATES, corpus, self.weights, keep)
        return PairScores(corpus.lengths, keep, keep[:0], is_log_odds=False)


def _log_odds(corpus: Ragged, places: Array) -> Array:
    rows = feature_templates.table_rows(int((corpus.lengths**2).sum()), 12, 22)
    counts = np.zeros((2, rows, _COLUMNS))  # float32 would stop counting at 2²⁴
    _count_outcomes(_TEMPLATES, corpus, places, counts)
    return np.log((counts[0] + 0.5) / (counts[1] + 0.5)).astype(np.float32)


@inline_kernel
def _row(hashes: Array, tokens: Array, left: int, right: int, feature: int) -> int:
    """The unmasked row of one of a pair's 21 + (right - left - 1) features."""
    template = min(feature, hashes.shape[1] - 1)
    row = hashes[LEFT, template, left] + hashes[RIGHT, template, right]
    if template < hashes.shape[1] - 1:
        return row
    return mix(row, tokens[left + 1 + feature - template, TAG])


@inline_kernel
def _add(table: Array, hashes: Array, tokens: Array, left: int, right: int, amount: float) -> None:
    column = distance_bin(right - left)
    for feature in range(hashes.shape[1] + right - left - 2):
        row = _row(hashes, tokens, left, right, feature) & (len(table) - 1)
        table[row, _ALONE] += amount
        table[row, column] += amount


@inline_kernel
def _fill(matrix: Array, weights: Array, hashes: Array, tokens: Array) -> None:
    for left in range(len(tokens)):
        for right in range(left + 1, len(tokens)):
            column = distance_bin(right - left)
            total = 0.0
            for feature in range(hashes.shape[1] + right - left - 2):
                row = _row(hashes, tokens, left, right, feature) & (len(weights) - 1)
                total += weights[row, _ALONE] + weights[row, column]
            matrix[left, right] = total


@kernel
def _score_all(templates: Templates, corpus: Ragged, weights: Array, out: Array) -> None:
    for sentence in range(len(corpus.offsets) - 1):
        tokens = corpus.values[corpus.offsets[sentence] : corpus.offsets[sentence + 1]]
        size = len(tokens)
        hashes = hash_sides(templates, tokens)
        _fill(out[: size * size].reshape(size, size), weights, hashes, tokens)
        out = out[size * size :]


@kernel
def _count_outcomes(templates: Templates, corpus: Ragged, places: Array, counts: Array) -> None:
    """Count each feature in counts[0] where German′ keeps its pair, else in counts[1]."""
    for sentence in range(len(corpus.offsets) - 1):
        start = corpus.offsets[sentence]
        end = corpus.offsets[sentence + 1]
        tokens = corpus.values[start:end]
        hashes = hash_sides(templates, tokens)
        for left in range(len(tokens)):
            for right in range(left + 1, len(tokens)):
                swapped = int(places[start + left] > places[start + right])
                _add(counts[swapped], hashes, tokens, left, right, 1.0)


@kernel
def _perceptron_pass(
    templates: Templates,
    corpus: Ragged,
    places: Array,
    sentences: Array,
    weights: Array,
    lagged: Array,
    seen: int,
) -> None:
    """One update for each sentence: toward German′, and away from the model's local maximum."""
    for step, sentence in enumerate(sentences):
        start = corpus.offsets[sentence]
        end = corpus.offsets[sentence + 1]
        tokens = corpus.values[start:end]
        wanted = places[start:end]
        hashes = hash_sides(templates, tokens)
        matrix = np.zeros((end - start, end - start), np.float32)
        _fill(matrix, weights, hashes, tokens)
        order = np.arange(len(tokens)).astype(np.int32)
        local_search(matrix, order, UNTIL_STABLE)
        for second in range(len(order)):
            for first in range(second):
                a = order[first]
                b = order[second]
                if wanted[a] > wanted[b]:
                    amount = -1.0 if a < b else 1.0
                    _add(weights, hashes, tokens, min(a, b), max(a, b), amount)
                    _add(lagged, hashes, tokens, min(a, b), max(a, b), amount * (seen + step))
