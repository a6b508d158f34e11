"""The `lstm` scorer: a pair head on a small bidirectional LSTM, trained from scratch.

A word's vector is the sum of vectors for the word, its ending, its tag and its induced class.
Only training needs torch.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mtcore.io.checkpoint import Checkpoint
from mtcore.io.model_file import ModelFile
from mtcore.kernels.arrays import Array, Ragged
from mtcore.training.loop import Arrays
from reorder.examples import Examples, Text
from reorder.lop.problem import PairScores
from reorder.scorers.lstm_inference import Weights, score_sentences
from reorder.scorers.scorer_protocol import PairScorer, ScorerTrainer, Trained, uncalibrated_quality
from reorder.scorers.token_attributes import ENDING, TAG, WORD, Lexicon

_CLASS_COUNTS = (64, 256)
_SHARED = [ENDING, TAG, TAG + 2]  # the attributes that many words have in common
_BUCKETS = 1024  # vectors for each of those
_NETWORK = "network "


class LstmTrainer(ScorerTrainer):
    uses_gpu = True

    def train(self, train: Examples, dev: Examples, checkpoint: Checkpoint) -> Trained:
        from reorder.scorers.lstm_network import train_network

        lexicon = Lexicon.learn(Text([*train.text.words, *train.unlabelled]), _CLASS_COUNTS)
        weights, history = train_network(
            vector_numbers(lexicon, train.text),
            len(_SHARED) * _BUCKETS + len(lexicon),
            train,
            lambda weights: uncalibrated_quality(LstmScorer(lexicon, weights), dev),
            self,
            checkpoint,
        )
        return LstmScorer(lexicon, weights), history

    def load(self, file: ModelFile) -> PairScorer:
        names = (name for name in file.arrays if name.startswith(_NETWORK))
        weights = {name.removeprefix(_NETWORK): file.arrays[name] for name in names}
        return LstmScorer(Lexicon.load(file), weights)


@dataclass(frozen=True)
class LstmScorer:
    lexicon: Lexicon
    weights: Arrays  # as torch names them

    def dump(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header, arrays = self.lexicon.dump()
        return header, arrays | {_NETWORK + name: array for name, array in self.weights.items()}

    def score(self, text: Text) -> PairScores:
        corpus = vector_numbers(self.lexicon, text)
        keep, follow = np.zeros((2, (corpus.lengths**2).sum()), np.float32)
        score_sentences(self._arranged, corpus, keep, follow)
        return PairScores(corpus.lengths, keep, follow, is_log_odds=True)

    @cached_property
    def _arranged(self) -> Weights:
        return Weights.from_torch(self.weights)


def vector_numbers(lexicon: Lexicon, text: Text) -> Ragged:
    """[token, 4]: the rows of the embedding table that it sums. The word's own comes first."""
    corpus = lexicon.describe(text)
    shared = corpus.values[:, _SHARED] % _BUCKETS + _BUCKETS * np.arange(len(_SHARED))
    return corpus.with_values(np.column_stack([corpus.values[:, WORD], len(lexicon) + shared]))
