"""The mixture network, as far as stored models need it: it scores and drafts, and never learns."""

from typing import NamedTuple

import torch
from torch import Tensor

from rescoring.models.neural.network import lstm_step, shift_right
from rescoring.models.seq2seq.lexical_network import Annotated, LexicalSeq2seq, Predictor


class _State(NamedTuple):
    hidden: Tensor  # [row, prefix, 1, width], as is `cell`
    cell: Tensor
    position: Tensor  # [row, prefix]: of the next word


class MixtureSeq2seq(LexicalSeq2seq):
    def encode(self, contexts: Tensor) -> Annotated:
        return self._annotate(self.source(contexts.clamp(min=0)), contexts >= 0)

    def initial_state(self, memory: Annotated) -> _State:
        zeros = torch.zeros_like(memory.annotations[:, None, :1])
        return _State(zeros, zeros, torch.full(zeros.shape[:2], -1, device=zeros.device))

    def step(self, memory: Annotated, state: _State, tokens: Tensor) -> _State:
        hidden, cell = lstm_step(self.decoder, self._embed(tokens), state.hidden, state.cell)
        return _State(hidden, cell, state.position + 1)

    def predict(self, memory: Annotated, state: _State) -> Predictor:
        return self._attend(memory, state.hidden[:, :, 0], state.position)

    def read(self, memory: Annotated, tokens: Tensor) -> Predictor:
        hidden, _ = self.decoder(self._embed(shift_right(tokens)))
        return self._attend(memory, hidden, torch.arange(tokens.shape[1], device=tokens.device))

    def _attend(self, memory: Annotated, hidden: Tensor, positions: Tensor) -> Predictor:
        bias = self.bias_toward(memory, positions)
        scale = 2 * hidden.shape[-1] ** -0.5
        attention = torch.baddbmm(bias, hidden, memory.keys.mT, alpha=scale).softmax(dim=-1)
        queries = self.readout(torch.cat([hidden, attention @ memory.annotations], dim=-1)).tanh()
        return Predictor(queries, attention, memory.tables)
