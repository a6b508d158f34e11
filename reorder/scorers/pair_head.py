"""What the neural scorers share: the layer that scores pairs of word vectors, and its loss."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mtcore.kernels.arrays import Array
from mtcore.training import tensors
from reorder.scorers.pair_labels import OUTPUTS, Targets, pair_labels

_WIDTH = 64
_DISTANCES = 32


class PairHead(nn.Module):
    """One hidden layer over a pair's two words, the words between them, and their distance."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.words = nn.Linear(inputs, 3 * _WIDTH)
        self.distance = nn.Embedding(_DISTANCES, _WIDTH)
        self.output = nn.Linear(_WIDTH, OUTPUTS)

    def forward(self, states: Tensor) -> Tensor:
        """Logits [sentence, pair, output] for the pairs l < r, from [sentence, word, input]."""
        left, right, between = self.words(states).float().chunk(3, dim=-1)
        passed = between.cumsum(dim=1) / 4  # differences of this sum up the words of a span
        ls, rs = torch.triu_indices(states.shape[1], states.shape[1], 1, device=states.device)
        hidden = (left - passed).index_select(1, ls) + (right + passed).index_select(1, rs)
        hidden = hidden + self.distance((rs - ls).clamp(max=_DISTANCES - 1))
        return self.output(hidden.relu()).float()


def pair_loss(logits: Tensor, targets: Targets, starts: Array, ends: Array) -> Tensor:
    """The logistic loss of the sentences that span those tokens of the corpus."""
    size = (ends - starts).max()
    wanted = np.zeros((2, len(starts), size, size, OUTPUTS), np.float32)
    for k, (start, end) in enumerate(zip(starts, ends, strict=True)):
        wanted[:, k, : end - start, : end - start] = pair_labels(targets, start, end)
    ls, rs = np.triu_indices(size, 1)
    labels, importance = tensors.tensor(wanted[:, :, ls, rs])
    loss = functional.binary_cross_entropy_with_logits(logits, labels, importance, reduction="sum")
    return loss / (len(starts) * size * math.sqrt(size))
