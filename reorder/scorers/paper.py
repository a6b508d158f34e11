"""The scorer of Tromble and Eisner (2009): a log-odds start, then an averaged perceptron."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mtcore.errors import log
from mtcore.io.checkpoint import Checkpoint
from mtcore.io.model_file import History, ModelFile
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.hashing import mix
from mtcore.kernels.jit import inline_kernel, kernel
from mtcore.text.tokens import normal_form
from mtcore.text.vocabulary import encode
from reorder.lop.local_search import UNTIL_STABLE, local_search
from reorder.lop.problem import Calibration, PairScores, Problems
from reorder.oracle import oracle_orders
from reorder.permutations import invert
from reorder.quality import order_bleu, order_quality
from reorder.scorers.feature_templates import (
    LEFT,
    RIGHT,
    Templates,
    compile_templates,
    distance_bin,
    hash_sides,
    table_rows,
)
from reorder.scorers.scorer_protocol import Examples, Text, Training
from reorder.scorers.token_attributes import TAG, WORD, Lexicon

TEMPLATES = (
    *("wl tl wr tr", "wl tl wr", "wl wr tr", "wl tl tr", "tl wr tr", "wl wr", "tl tr"),
    *("wl tl", "wr tr", "wl", "wr", "tl", "tr"),
    *("tl tl+1 tr-1 tr", "tl tl+1 tr", "tl tl+1 tr tr+1", "tl tr tr+1"),
    *("tl-1 tl tr tr+1", "tl-1 tl tr", "tl-1 tl tr-1 tr", "tl tr-1 tr"),
    "tl tb tr",  # last, because it fires once for each position b between l and r
)
_TEMPLATES = compile_templates(TEMPLATES, {"w": WORD, "t": TAG})
_CLASSES = 50
_ALONE, _COLUMNS = 0, 8  # a row has a weight for its feature alone, and one for each distance bin
_MAX_PASSES, _PATIENCE = 30, 2


@dataclass(frozen=True)
class PaperScorer:
    lexicon: Lexicon
    weights: Array

    @classmethod
    def train(
        cls, train: Examples, dev: Examples, training: Training, checkpoint: Checkpoint
    ) -> tuple[Self, History]:
        """Stop when dev BLEU against German′ has not risen for two passes."""
        lexicon = Lexicon.learn(train.text, [_CLASSES])
        corpus = lexicon.describe(train.text)
        places = invert(oracle_orders(corpus.lengths, train.links, training.rule)).values
        weights = _log_odds(corpus, places)
        lagged = np.zeros_like(weights)  # updates, each times the number of sentences before it
        random = np.random.default_rng(training.seed)
        best = cls(lexicon, weights.copy())
        history = [best._judge(dev, training.rule)]
        if file := checkpoint.load():
            weights, lagged, kept = (file.arrays[name] for name in ("weights", "lagged", "best"))
            best, history = cls(lexicon, kept), file.header["history"]
        for done in range(training.passes or _MAX_PASSES):
            order = random.permutation(corpus.size)
            if done + 1 < len(history):
                continue
            _perceptron_pass(_TEMPLATES, corpus, places, order, weights, lagged, done * corpus.size)
            averaged = cls(lexicon, weights - lagged / np.float32((done + 1) * corpus.size))
            history.append(averaged._judge(dev, training.rule))
            log.info(
                "Perceptron, pass %d: dev BLEU against German′ %.2f", done + 1, history[-1]["bleu"]
            )
            idle = len(history) - 1 - np.argmax([figures["bleu"] for figures in history])
            if idle == 0:
                best = averaged
            elif idle >= _PATIENCE:
                break
            if checkpoint.is_due:
                arrays = {"weights": weights, "lagged": lagged, "best": best.weights}
                checkpoint.save({"history": history}, arrays)
        return best, history

    @classmethod
    def load(cls, file: ModelFile) -> Self:
        return cls(Lexicon.load(file), file.arrays["weights"])

    def dump(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header, arrays = self.lexicon.dump()
        return header, arrays | {"weights": self.weights}

    def score(self, text: Text) -> PairScores:
        corpus = self.lexicon.describe(text)
        keep = np.zeros((corpus.lengths**2).sum(), np.float32)
        _score_all(_TEMPLATES, corpus, self.weights, keep)
        return PairScores(corpus.lengths, keep, keep[:0], is_log_odds=False)

    def _judge(self, dev: Examples, rule: str) -> dict[str, float]:
        orders = Problems.of(self.score(dev.text), Calibration()).solve(steps=1)
        bleu = order_bleu(encode(dev.text.words, normal_form)[0], orders, dev.links, rule)
        return {"bleu": bleu, **order_quality(orders, dev.links)._asdict()}


def _log_odds(corpus: Ragged, places: Array) -> Array:
    rows = table_rows(int((corpus.lengths**2).sum()), 12, 22)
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
            column, total = distance_bin(right - left), 0.0
            for feature in range(hashes.shape[1] + right - left - 2):
                row = _row(hashes, tokens, left, right, feature) & (len(weights) - 1)
                total += weights[row, _ALONE] + weights[row, column]
            matrix[left, right] = total


@kernel
def _score_all(templates: Templates, corpus: Ragged, weights: Array, out: Array) -> None:
    for sentence in range(len(corpus.offsets) - 1):
        tokens = corpus.values[corpus.offsets[sentence] : corpus.offsets[sentence + 1]]
        size = len(tokens)
        _fill(
            out[: size * size].reshape(size, size), weights, hash_sides(templates, tokens), tokens
        )
        out = out[size * size :]


@kernel
def _count_outcomes(templates: Templates, corpus: Ragged, places: Array, counts: Array) -> None:
    """Count each feature in counts[0] where German′ keeps its pair, else in counts[1]."""
    for sentence in range(len(corpus.offsets) - 1):
        start, end = corpus.offsets[sentence], corpus.offsets[sentence + 1]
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
        start, end = corpus.offsets[sentence], corpus.offsets[sentence + 1]
        tokens, wanted = corpus.values[start:end], places[start:end]
        hashes = hash_sides(templates, tokens)
        matrix = np.zeros((end - start, end - start), np.float32)
        _fill(matrix, weights, hashes, tokens)
        order = np.arange(len(tokens)).astype(np.int32)
        local_search(matrix, order, UNTIL_STABLE)
        for second in range(len(order)):
            for first in range(second):
                a, b = order[first], order[second]
                if wanted[a] > wanted[b]:
                    amount = -1.0 if a < b else 1.0
                    _add(weights, hashes, tokens, min(a, b), max(a, b), amount)
                    _add(lagged, hashes, tokens, min(a, b), max(a, b), amount * (seen + step))
