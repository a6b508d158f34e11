"""Word vectors, and noise-contrastive estimation of a language model over them."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mtcore.kernels.arrays import Array
from rescoring.networks.network import LockedDropout, Network
from rescoring.settings import LmTraining


class Words(NamedTuple):
    vectors: Tensor
    biases: Tensor


class Embedded(Network):
    """A word's score is a query times its vector, plus its bias."""

    unigrams: Tensor

    def __init__(self, training: LmTraining, unigrams: Array) -> None:
        super().__init__()
        self.noise = training.noise if training.softmax != "full" else 0
        self.embedding = nn.Embedding(len(unigrams), training.embedding)
        self.output = None if training.tied else nn.Embedding(len(unigrams), training.embedding)
        for table in filter(None, (self.embedding, self.output)):
            nn.init.normal_(table.weight, std=0.1)
        self.register_buffer("unigrams", torch.tensor(unigrams), persistent=False)
        self.offsets = nn.Parameter(torch.zeros(len(unigrams)))
        self.dropout = LockedDropout(training.dropout)

    @property
    def bias(self) -> Tensor:
        """Weight decay pulls it toward the unigram model, and not toward 0."""
        return self.unigrams + self.offsets

    def _vectors(self, tokens: Tensor) -> Tensor:
        return (self.output or self.embedding)(tokens)

    def _embed(self, tokens: Tensor) -> Tensor:
        return self.dropout(self.embedding(tokens.clamp(min=0)))

    def _with_noise(self, tokens: Tensor) -> tuple[Words, Words]:
        """The tokens, and one sample of noise for them all, with biases that give log-odds."""
        noise = (0.75 * self.unigrams).softmax(dim=0)  # flattened, so rare words are drawn too
        drawn = torch.cat([tokens, torch.multinomial(noise, self.noise, replacement=True)])
        sizes = [len(tokens), self.noise]
        offsets = self.bias.index_select(0, drawn) - noise[drawn].log() - math.log(self.noise)
        real, false = map(Words, self._vectors(drawn).split(sizes), offsets.split(sizes))
        return real, false

    def _contrast(self, queries: Tensor, tokens: Tensor) -> Tensor:
        real, false = self._with_noise(tokens)
        return contrast(
            (queries * real.vectors).sum(dim=1) + real.biases, functional.linear(queries, *false)
        )


def contrast(real: Tensor, false: Tensor) -> Tensor:
    """The loss of telling real tokens from noise, given the log-odds of each."""
    return -functional.logsigmoid(real).sum() - functional.logsigmoid(-false).sum()
