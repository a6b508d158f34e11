"""Word vectors, and noise-contrastive estimation of a language model over them."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from mtcore.arrays import Array
from rescoring.models.network import LockedDropout, Network
from rescoring.settings import LmTraining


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

    def _contrast(self, queries: Tensor, tokens: Tensor) -> Tensor:
        """Tell each token from noise, of which the whole batch shares one sample."""
        noise = (0.75 * self.unigrams).softmax(dim=0)  # flattened, so rare words are drawn too
        drawn = torch.cat([tokens, torch.multinomial(noise, self.noise, replacement=True)])
        sizes = [len(tokens), self.noise]
        vectors = self._vectors(drawn).split(sizes)
        offsets = self.bias.index_select(0, drawn) - noise[drawn].log() - math.log(self.noise)
        biases = offsets.split(sizes)
        real = (queries * vectors[0]).sum(dim=1) + biases[0]
        false = functional.linear(queries, vectors[1], biases[1])
        return -functional.logsigmoid(real).sum() - functional.logsigmoid(-false).sum()
