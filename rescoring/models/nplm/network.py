"""NPLM (Vaswani et al. 2013): two rectified layers over the last few words."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mtcore.engine.ngram.automaton import BEGIN
from mtcore.kernels.arrays import Array
from rescoring.models.neural.network import Tensors
from rescoring.models.neural.settings import NeuralSettings
from rescoring.models.neural.word_vectors import Generator


class _State(NamedTuple):
    query: Tensor
    window: Tensor  # [row, prefix, order - 1]: the last words


class Nplm(Generator):
    def __init__(self, settings: NeuralSettings, unigrams: Array, window: int) -> None:
        super().__init__(settings, unigrams)
        self.window = window
        self.first = nn.Linear(self.window * settings.embedding, settings.width)
        self.second = nn.Linear(settings.width, settings.embedding)

    def initial_state(self, memory: Tensors) -> _State:
        (contexts,) = memory
        window = torch.full((len(contexts), 1, self.window), BEGIN, device=self.unigrams.device)
        return _State(window, window)

    def step(self, memory: Tensors, state: _State, tokens: Tensor) -> _State:
        window = torch.cat([state.window[..., 1:], tokens[..., None]], dim=-1)
        return _State(self._query(window), window)

    def read(self, memory: Tensors, inputs: Tensor) -> Tensor:
        padded = functional.pad(inputs, (self.window - 1, 0), value=BEGIN)
        return self._query(padded.unfold(1, self.window, 1))

    def _query(self, windows: Tensor) -> Tensor:
        embedded = self.dropout(self.embedding(windows).flatten(2))
        return self.second(self.first(embedded).relu()).relu()
