"""The default bag2seq: self-attention over the bag, and a softmax over the words left in it.

With no softmax over the vocabulary and no loop in training, it learns in minutes on a CPU. A bag
offers few wrong words to learn from, so the decoder is also trained as a language model, whose
scores join in the choice.
"""

from dataclasses import replace

import torch
from torch import Tensor, nn

from mtcore.engine.ngram.automaton import BEGIN, END
from mtcore.kernels.arrays import Array
from rescoring.networks.bag2seq_lookahead import Lookahead, succession_loss
from rescoring.networks.network import EXCLUDED, Parallel, Tensors, lstm_step, preceding
from rescoring.networks.word_vectors import Embedded
from rescoring.settings import LmTraining

_HEADS = 4
_SMALLEST = 1e-30
_LM_LOSS_SHARE, _SUCCESSION_LOSS_SHARE = 0.5, 0.3


class PointerBag2seq(Embedded, Parallel):
    """The memory is the bag, each slot's number among the copies of its word, annotations, keys,
    word vectors, and any successors for the lookahead.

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
        self.lookahead = Lookahead(width, training.lookahead) if training.lookahead else None

    def encode(self, contexts: Tensor) -> Tensors:
        annotations = vectors = self._embed(contexts)
        for layer in self.encoder:
            annotations = layer(annotations, src_key_padding_mask=contexts < 0)
        copies = (contexts[:, :, None] == contexts[:, None]).tril(-1).sum(dim=2)
        copies = copies.masked_fill((contexts < 0) | (contexts == END), -1)
        keys = self.key(annotations)
        memory = contexts, copies, annotations, keys, vectors
        if not self.lookahead:
            return memory
        targets = keys * keys.shape[-1] ** -0.5 + 0.5 * vectors
        return *memory, self.lookahead.successors(contexts, annotations, targets)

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

    def whole(self, memory: Tensors, tokens: Tensor) -> Tensor:
        return self._order_scores(memory, self._read(tokens), tokens)

    def loss(self, contexts: Tensor, tokens: Tensor) -> Tensor:
        memory, hidden, real = self.encode(contexts), self._read(tokens), tokens >= 0
        loss = -self._order_scores(memory, hidden, tokens).sum()
        if self.training:
            loss += _LM_LOSS_SHARE * self._contrast(hidden[real], tokens[real])
            if self.lookahead:
                loss += _SUCCESSION_LOSS_SHARE * succession_loss(memory[-1], contexts, tokens)
        return loss

    def _point(self, memory: Tensors, hidden: Tensor, used: Tensor) -> Tensor:
        """[row, prefix, slot]: probabilities."""
        bags, copies, annotations, keys, vectors = memory[:5]
        is_left = used <= copies[:, None]
        scale, bias = hidden.shape[-1] ** -0.5, torch.where(is_left, 0.0, EXCLUDED)
        attention = torch.baddbmm(bias, self.probe(hidden), annotations.mT, alpha=scale)
        context = attention.softmax(dim=-1) @ annotations
        wish = self.readout(torch.cat([hidden, context], dim=-1))
        if self.lookahead:
            wish = wish + self.lookahead.count(is_left)
        fluency = torch.baddbmm(bias, hidden, vectors.mT, alpha=0.5)
        scores = torch.baddbmm(fluency, self.dropout(wish.tanh()), keys.mT, alpha=2 * scale)
        if self.lookahead:
            scores = scores - self.lookahead.costs(bags, memory[-1], is_left, scores)
        return scores.softmax(dim=-1)

    def _read(self, tokens: Tensor) -> Tensor:
        """The decoder's state before each token."""
        return self.dropout(self.decoder(self._embed(preceding(tokens)))[0])

    def _order_scores(self, memory: Tensors, hidden: Tensor, tokens: Tensor) -> Tensor:
        """log P(order | bag) of each row."""
        holds = (tokens[..., None] == memory[0][:, None]).float()  # [row, position, slot]
        chances = (self._point(memory, hidden, holds.cumsum(dim=1) - holds) * holds).sum(dim=2)
        return (chances.clamp(min=_SMALLEST).log() * ((tokens >= 0) & (tokens != END))).sum(dim=1)
