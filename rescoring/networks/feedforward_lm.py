"""NPLM (Vaswani et al. 2013): two rectified layers over the last few words."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mtcore.engine.ngram.automaton import BEGIN
from mtcore.kernels.arrays import Array
from rescoring.networks.generator import Generator
from rescoring.networks.network import Tensors
from rescoring.settings import LmTraining


class Nplm(Generator):
    def __init__(self, training: LmTraining, unigrams: Array) -> None:
        super().__init__(training, unigrams)
        self.window = max(training.order - 1, 1)
        self.first = nn.Linear(self.window * training.embedding, training.width)
        self.second = nn.Linear(training.width, training.embedding)

    def blank(self, memory: Tensors) -> Tensors:
        window = torch.full((len(memory[0]), 1, self.window), BEGIN, device=self.unigrams.device)
        return window, window

    def step(self, memory: Tensors, state: Tensors, tokens: Tensor) -> Tensors:
        windows = torch.cat([state[1][..., 1:], tokens[..., None]], dim=-1)
        return self._query(windows), windows

    def read(self, memory: Tensors, inputs: Tensor) -> Tensor:
        padded = functional.pad(inputs, (self.window - 1, 0), value=BEGIN)
        return self._query(padded.unfold(1, self.window, 1))

    def _query(self, windows: Tensor) -> Tensor:
        embedded = self.dropout(self.embedding(windows).flatten(2))
        return self.second(self.first(embedded).relu()).relu()
