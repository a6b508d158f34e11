"""The default bag2seq: self-attention over the bag, and a softmax over the words left in it.

With no softmax over the vocabulary and no loop in training, it learns in minutes on a CPU. A bag
offers few wrong words to learn from, so the decoder is also trained as a language model, whose
scores join in the choice.
"""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from mtcore.engine.ngram.automaton import BEGIN, END
from mtcore.kernels.arrays import Array
from mtcore.training.tensors import LSTM
from rescoring.models.bag2seq.lookahead import Lookahead, successor_loss
from rescoring.models.neural.network import EXCLUDED, Parallel, lstm_step, shift_right
from rescoring.models.neural.settings import NeuralSettings
from rescoring.models.neural.word_vectors import Embedded, with_one_width

_HEADS = 4
SMALLEST = 1e-30
_LM_WEIGHT = 0.5
SUCCESSOR_WEIGHT = 0.3


class Memory(NamedTuple):
    bags: Tensor  # [row, slot]
    copies: Tensor  # [row, slot]: the number of earlier slots with the same word
    annotations: Tensor  # [row, slot, width], as are the next two
    keys: Tensor
    vectors: Tensor
    successors: Tensor  # [row, slot, slot], or empty if there is no lookahead


class State(NamedTuple):
    hidden: Tensor  # [row, prefix, 1, width], as is `cell`
    cell: Tensor
    used: Tensor  # [row, prefix, slot]: how often the slot's word has been produced


class PointerBag2seq(Embedded, Parallel):
    def __init__(
        self, settings: NeuralSettings, unigrams: Array, depth: int, lookahead: int
    ) -> None:
        super().__init__(with_one_width(settings), unigrams)
        width = settings.width
        # With no positions, self-attention cannot tell one order of the bag from another.
        layer = partial(nn.TransformerEncoderLayer, dropout=0.0, batch_first=True, norm_first=True)
        self.encoder = nn.ModuleList(layer(width, _HEADS, 2 * width) for _ in range(depth))
        self.decoder = LSTM(width, width, batch_first=True)
        self.probe = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.readout = nn.Linear(2 * width, width)
        self.lookahead = Lookahead(width, lookahead) if lookahead else None

    def encode(self, contexts: Tensor) -> Memory:
        annotations = vectors = self._embed(contexts)
        for layer in self.encoder:
            annotations = layer(annotations, src_key_padding_mask=contexts < 0)
        copies = (contexts[:, :, None] == contexts[:, None]).tril(-1).sum(dim=2)
        copies = copies.masked_fill((contexts < 0) | (contexts == END), -1)
        keys = self.key(annotations)
        successors = vectors[:, :0]
        if self.lookahead:
            targets = keys * keys.shape[-1] ** -0.5 + 0.5 * vectors
            successors = self.lookahead.successors(contexts, annotations, targets)
        return Memory(contexts, copies, annotations, keys, vectors, successors)

    def start(self, memory: Memory, length: int) -> State:
        zeros = torch.zeros_like(memory.annotations[:, None, :1])
        used = torch.zeros_like(memory.bags[:, None])
        return self.step(memory, State(zeros, zeros, used), torch.full_like(used[..., 0], BEGIN))

    def step(self, memory: Memory, state: State, tokens: Tensor) -> State:
        hidden, cell = lstm_step(self.decoder, self._embed(tokens), state.hidden, state.cell)
        return State(hidden, cell, state.used + (tokens[..., None] == memory.bags[:, None]))

    def scores(self, memory: Memory, state: State, tokens: Tensor) -> Tensor:
        matches = (memory.bags[..., None] == tokens[:, None]).float()  # [row, slot, token]
        probs = self.point(memory, state.hidden[:, :, 0], state.used) @ matches
        return probs.clamp(min=SMALLEST).log() * (tokens != END)[:, None]

    def score_whole(self, memory: Memory, tokens: Tensor) -> Tensor:
        return self._order_scores(memory, self.read(tokens), tokens)

    def loss(self, contexts: Tensor, tokens: Tensor) -> Tensor:
        memory = self.encode(contexts)
        hidden = self.read(tokens)
        loss = -self._order_scores(memory, hidden, tokens).sum()
        return loss + self.training_loss(memory, hidden, tokens) if self.training else loss

    def training_loss(self, memory: Memory, hidden: Tensor, tokens: Tensor) -> Tensor:
        """The losses that help it to learn, and are no part of its perplexity."""
        is_word = tokens >= 0
        loss = _LM_WEIGHT * self._nce_loss(hidden[is_word], tokens[is_word])
        if self.lookahead:
            loss += SUCCESSOR_WEIGHT * successor_loss(memory.successors, memory.bags, tokens)
        return loss

    def point(self, memory: Memory, hidden: Tensor, used: Tensor) -> Tensor:
        """[row, prefix, slot]: the pointer's distribution over the slots that are left."""
        bags, copies, annotations, keys, vectors, successors = memory
        is_left = used <= copies[:, None]
        scale = hidden.shape[-1] ** -0.5
        bias = torch.where(is_left, 0.0, EXCLUDED)
        attention = torch.baddbmm(bias, self.probe(hidden), annotations.mT, alpha=scale)
        context = attention.softmax(dim=-1) @ annotations
        query = self.readout(torch.cat([hidden, context], dim=-1))
        if self.lookahead:
            query = query + self.lookahead.count(is_left)
        lm_scores = torch.baddbmm(bias, hidden, vectors.mT, alpha=0.5)
        scores = torch.baddbmm(lm_scores, self.dropout(query.tanh()), keys.mT, alpha=2 * scale)
        if self.lookahead:
            scores = scores - self.lookahead.costs(bags, successors, is_left, scores)
        return scores.softmax(dim=-1)

    def read(self, tokens: Tensor) -> Tensor:
        """The decoder's state before each token."""
        return self.dropout(self.decoder(self._embed(shift_right(tokens)))[0])

    def _order_scores(self, memory: Memory, hidden: Tensor, tokens: Tensor) -> Tensor:
        """log P(order | bag) of each row."""
        matches = (tokens[..., None] == memory.bags[:, None]).float()  # [row, position, slot]
        probs = (self.point(memory, hidden, matches.cumsum(dim=1) - matches) * matches).sum(dim=2)
        return (probs.clamp(min=SMALLEST).log() * ((tokens >= 0) & (tokens != END))).sum(dim=1)
