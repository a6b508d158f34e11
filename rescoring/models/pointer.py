"""The default bag2seq: self-attention over the bag, and a softmax over the words left in it.

With no softmax over the vocabulary and no loop in training, it learns in minutes on a CPU. A bag
offers few wrong words to learn from, so the decoder is also trained as a language model, whose
scores join in the choice.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mtcore import neural
from mtcore.arrays import Array, Ragged
from mtcore.ngram.model import BEGIN, END
from rescoring.models.embedded import Embedded
from rescoring.models.network import EXCLUDED, Tensors, lstm_step, take
from rescoring.settings import LmTraining

_HEADS = 4
_SCORING_TOKENS = 4096
_SMALLEST = 1e-30
_LM_LOSS_SHARE = 0.5


class PointerBag2seq(Embedded):
    """The memory is the bag, each slot's number among the copies of its word, annotations, keys
    and word vectors.

    A state is the LSTM's, and for each slot how often its word has been used.
    """

    def __init__(self, training: LmTraining, unigrams: Array) -> None:
        super().__init__(replace(training, embedding=training.width, tied=True), unigrams)
        width = training.width
        # With no positions, self-attention cannot tell one order of the bag from another.
        self.encoder = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, _HEADS, 2 * width, dropout=0.0, batch_first=True, norm_first=True
            )
            for _ in range(training.layers)
        )
        self.decoder = nn.LSTM(width, width, batch_first=True)
        self.probe, self.key = nn.Linear(width, width), nn.Linear(width, width)
        self.readout = nn.Linear(2 * width, width)

    def encode(self, contexts: Tensor) -> Tensors:
        annotations = vectors = self._embed(contexts)
        for layer in self.encoder:
            annotations = layer(annotations, src_key_padding_mask=contexts < 0)
        copies = (contexts[:, :, None] == contexts[:, None]).tril(-1).sum(dim=2)
        copies = copies.masked_fill((contexts < 0) | (contexts == END), -1)
        return contexts, copies, annotations, self.key(annotations), vectors

    def start(self, memory: Tensors, length: int) -> Tensors:
        zeros, used = torch.zeros_like(memory[2][:, None, :1]), torch.zeros_like(memory[0][:, None])
        return self.step(memory, (zeros, zeros, used), torch.full_like(used[..., 0], BEGIN))

    def step(self, memory: Tensors, state: Tensors, tokens: Tensor) -> Tensors:
        used = state[2] + (tokens[..., None] == memory[0][:, None])
        return *lstm_step(self.decoder, self._embed(tokens), *state[:2]), used

    def scores(self, memory: Tensors, state: Tensors, tokens: Tensor) -> Tensor:
        holds = (memory[0][..., None] == tokens[:, None]).float()  # [row, slot, token]
        chances = self._point(memory, state[0][:, :, 0], state[2]) @ holds
        return chances.clamp(min=_SMALLEST).log() * (tokens != END)[:, None]

    def loss(self, contexts: Tensor, tokens: Tensor) -> Tensor:
        hidden, real = self._read(tokens), tokens >= 0
        loss = -self._whole(self.encode(contexts), hidden, tokens).sum()
        return (
            loss + _LM_LOSS_SHARE * self._contrast(hidden[real], tokens[real])
            if self.training
            else loss
        )

    def score_rows(self, contexts: Ragged, context_of: Array, rows: Ragged) -> Array:
        """All positions at once, with each bag encoded once."""
        totals = np.zeros(rows.size)
        for batch in neural.batches_by_length(rows.lengths, _SCORING_TOKENS):
            bags, bag_of = np.unique(context_of[batch], return_inverse=True)
            memory = take(self.encode(neural.padded(contexts.take(bags), -1)), bag_of)
            tokens = neural.padded(rows.take(batch), -1)
            totals[batch] = self._whole(memory, self._read(tokens), tokens).cpu().numpy()
        return totals

    def _embed(self, tokens: Tensor) -> Tensor:
        return self.dropout(self.embedding(tokens.clamp(min=0)))

    def _point(self, memory: Tensors, hidden: Tensor, used: Tensor) -> Tensor:
        """[row, prefix, slot]: probabilities."""
        _, copies, annotations, keys, vectors = memory
        scale, bias = hidden.shape[-1] ** -0.5, torch.where(used <= copies[:, None], 0.0, EXCLUDED)
        attention = torch.baddbmm(bias, self.probe(hidden), annotations.mT, alpha=scale)
        context = attention.softmax(dim=-1) @ annotations
        wish = self.dropout(self.readout(torch.cat([hidden, context], dim=-1)).tanh())
        fluency = torch.baddbmm(bias, hidden, vectors.mT, alpha=0.5)
        return torch.baddbmm(fluency, wish, keys.mT, alpha=2 * scale).softmax(dim=-1)

    def _read(self, tokens: Tensor) -> Tensor:
        """The decoder's state before each token."""
        inputs = functional.pad(tokens[:, :-1], (1, 0), value=BEGIN)
        return self.dropout(self.decoder(self._embed(inputs))[0])

    def _whole(self, memory: Tensors, hidden: Tensor, tokens: Tensor) -> Tensor:
        """log P(order | bag) of each row."""
        holds = (tokens[..., None] == memory[0][:, None]).float()  # [row, position, slot]
        chances = (self._point(memory, hidden, holds.cumsum(dim=1) - holds) * holds).sum(dim=2)
        return (chances.clamp(min=_SMALLEST).log() * ((tokens >= 0) & (tokens != END))).sum(dim=1)
