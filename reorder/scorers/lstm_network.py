"""The torch network of the `lstm` scorer, and its training."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mtcore.io.checkpoint import Checkpoint
from mtcore.io.model_file import History
from mtcore.kernels.arrays import Array, Ragged
from mtcore.training import tensors
from mtcore.training.loop import Arrays, Schedule
from mtcore.training.tensors import LSTM
from mtcore.training.torch_learner import TorchLearner
from reorder.examples import Examples
from reorder.scorers.lstm_inference import LAYERS
from reorder.scorers.pair_head import PairHead, pair_loss
from reorder.scorers.pair_labels import targets_of
from reorder.scorers.scorer_protocol import ScorerTrainer

_WIDTH = 96  # of a word's vector, and of both directions' states together
_WORD_DROPOUT = 0.2
_DROPOUT = 0.1
_BATCH_WORDS = 1000
_RATE = 6e-3
_DECAY = 0.05
_WORDS_TO_SEE = 12_000_000
_PASSES = (2, 10)  # the fewest and the most


class Network(nn.Module):
    def __init__(self, vectors: int) -> None:
        super().__init__()
        self.vectors = nn.EmbeddingBag(vectors, _WIDTH, mode="sum")
        self.onward, self.backward = (
            nn.ModuleList(LSTM(_WIDTH, _WIDTH // 2, batch_first=True) for _ in range(LAYERS))
            for _ in range(2)
        )
        self.head = PairHead(_WIDTH)
        nn.init.normal_(self.vectors.weight, std=0.1)
        nn.init.normal_(self.head.distance.weight, std=0.2)

    def forward(self, sentences: Ragged) -> Tensor:
        """The logits of `PairHead`. Both directions read the padding last, so it has no effect."""
        steps = np.arange(sentences.lengths.max())
        lengths = sentences.lengths[:, None]
        tokens = sentences.offsets[:-1, None] + np.minimum(steps, lengths - 1)
        numbers = tensors.tensor(sentences.values[tokens.ravel()])
        shares = torch.ones(numbers.shape, device=numbers.device)
        if self.training:  # so that it learns to do with a word's ending and class alone
            shares[:, 0].bernoulli_(1 - _WORD_DROPOUT)
        states = self.vectors(numbers, per_sample_weights=shares).unflatten(0, tokens.shape)
        starts = len(steps) * np.arange(len(lengths))[:, None]
        mirror = tensors.tensor(starts + (lengths - 1 - steps) % len(steps))

        def reverse(states: Tensor) -> Tensor:
            return functional.embedding(mirror, states.flatten(0, 1))

        for onward, backward in zip(self.onward, self.backward, strict=True):
            states = functional.dropout(states, _DROPOUT, self.training)
            states = torch.cat([onward(states)[0], reverse(backward(reverse(states))[0])], dim=-1)
        return self.head(states)


def train_network(
    corpus: Ragged,
    vectors: int,
    examples: Examples,
    dev_figures: Callable[[Arrays], dict[str, float]],
    trainer: ScorerTrainer,
    checkpoint: Checkpoint,
) -> tuple[Arrays, History]:
    """`corpus` has each token's vector numbers. The last pass is kept: its rate has fallen to 0."""
    torch.manual_seed(trainer.seed)
    network = Network(vectors).to(tensors.device())
    targets = targets_of(examples)

    def loss(rows: Array) -> Tensor:
        with tensors.mixed_precision():
            logits = network(corpus.take(rows))
        return pair_loss(logits, targets, corpus.offsets[rows], corpus.offsets[rows + 1])

    random = np.random.default_rng(trainer.seed)
    passes = range(trainer.passes or np.clip(_WORDS_TO_SEE // len(corpus.values), *_PASSES))
    batches = [tensors.batches_by_length(corpus.lengths, _BATCH_WORDS, random) for _ in passes]
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=_DECAY, fused=True)
    learner = TorchLearner(
        network, optimiser, loss, lambda: dev_figures(tensors.weights_of(network)), trainer.seed
    )
    history = learner.fit(Schedule("LSTM", batches, lambda new, best: True), checkpoint)
    return tensors.weights_of(network), history
