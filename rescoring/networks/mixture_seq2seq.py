"""The default seq2seq, in which attention mixes the source words' own translation tables.

A word's score is the decoder's opinion of it, plus the log of the attention-weighted mean of what
each source word gives it. As in the IBM models, that sum over alignments lets a lexicon and an
alignment teach each other from the first steps, so a small corpus and a CPU are enough. Attention
starts near the diagonal. It is not fed back into the decoder, so training has no loop.
"""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mtcore.engine.ngram.automaton import BEGIN
from mtcore.kernels.arrays import Array
from rescoring.networks.network import EXCLUDED, Parallel, Tensors, both_ways, lstm_step, preceding
from rescoring.networks.word_vectors import Embedded, Words, contrast
from rescoring.settings import LmTraining

_REACH = 20
"""Attention has a learnt bias for each distance from the diagonal, up to this one."""
_LARGEST_SCORE, _SMALLEST = 30.0, 1e-20


class _Outlook(NamedTuple):
    """All that decides the next word, at each of a row's places: its prefixes or its positions."""

    queries: Tensor  # [row, place, width]
    attention: Tensor  # [row, place, source word]
    tables: Tensor  # [row, source word, width]

    def of_all(self, words: Words) -> Tensor:
        """[row, place, word]: the scores of words that the places share."""
        lexical = self.attention @ _odds(self.tables @ words.vectors.mT)
        return self.queries @ words.vectors.mT + words.biases + (lexical + _SMALLEST).log()

    def of_each(self, words: Words) -> Tensor:
        """[row, place]: the score of each place's own word."""
        lexical = (self.attention * _odds(words.vectors @ self.tables.mT)).sum(dim=-1)
        own = (self.queries * words.vectors).sum(dim=-1)
        return own + words.biases + (lexical + _SMALLEST).log()


def _odds(scores: Tensor) -> Tensor:
    return scores.clamp(max=_LARGEST_SCORE).exp()


class MixtureSeq2seq(Embedded, Parallel):
    """The memory is the source's annotations, keys, translation tables and padding.

    A state is the LSTM's, and the position of the next word.
    """

    def __init__(self, training: LmTraining, unigrams: Array, source_words: int) -> None:
        super().__init__(replace(training, embedding=training.width, tied=True), unigrams)
        width = training.width
        self.source = nn.Embedding(source_words, width)
        nn.init.normal_(self.source.weight, std=0.1)
        self.onward, self.backward = (
            nn.LSTM(width, width // 2, batch_first=True) for _ in range(2)
        )
        self.norm = nn.LayerNorm(width)
        self.key, self.sense = nn.Linear(width, width), nn.Linear(width, width)
        self.decoder = nn.LSTM(width, width, batch_first=True)
        self.nearness = nn.Parameter(-0.25 * torch.arange(-_REACH, _REACH + 1).abs())
        self.readout = nn.Linear(2 * width, width)

    def encode(self, contexts: Tensor) -> Tensors:
        vectors, is_word = self.dropout(self.source(contexts.clamp(min=0))), contexts >= 0
        read = both_ways(self.onward, self.backward, vectors, is_word.sum(dim=1))
        annotations = self.norm(vectors + read)
        tables = 2 * vectors + 0.1 * self.sense(self.dropout(annotations))
        return annotations, self.key(annotations), tables, torch.where(is_word, 0.0, EXCLUDED)

    def start(self, memory: Tensors, length: int) -> Tensors:
        zeros = torch.zeros_like(memory[0][:, None, :1])
        begins = torch.full(zeros.shape[:2], BEGIN, device=zeros.device)
        return self.step(memory, (zeros, zeros, torch.full_like(begins, -1)), begins)

    def step(self, memory: Tensors, state: Tensors, tokens: Tensor) -> Tensors:
        return *lstm_step(self.decoder, self._embed(tokens), *state[:2]), state[2] + 1

    def scores(self, memory: Tensors, state: Tensors, tokens: Tensor) -> Tensor:
        words = Words(self._embed(tokens), self.bias[tokens][:, None])
        return self._attend(memory, state[0][:, :, 0], state[2]).of_all(words)

    def whole(self, memory: Tensors, tokens: Tensor) -> Tensor:
        words = Words(self._embed(tokens), self.bias[tokens])
        return (self._read(memory, tokens).of_each(words) * (tokens >= 0)).sum(dim=1)

    def loss(self, contexts: Tensor, tokens: Tensor) -> Tensor:
        outlook, is_word = self._read(self.encode(contexts), tokens), tokens >= 0
        if not self.training:
            scores = outlook.of_all(Words(self.embedding.weight, self.bias))
            return functional.cross_entropy(scores[is_word], tokens[is_word], reduction="sum")
        flat, false = self._with_noise(tokens.clamp(min=0).flatten())
        real = Words(*(part.unflatten(0, tokens.shape) for part in flat))
        return contrast(outlook.of_each(real)[is_word], outlook.of_all(false)[is_word])

    def _read(self, memory: Tensors, tokens: Tensor) -> _Outlook:
        hidden = self.decoder(self._embed(preceding(tokens)))[0]
        return self._attend(memory, hidden, torch.arange(tokens.shape[1], device=tokens.device))

    def _attend(self, memory: Tensors, hidden: Tensor, positions: Tensor) -> _Outlook:
        annotations, keys, tables, padding = memory
        distances = positions[..., None] - torch.arange(keys.shape[1], device=keys.device)
        bias = self.nearness[distances.clamp(-_REACH, _REACH) + _REACH] + padding[:, None]
        scale = 2 * hidden.shape[-1] ** -0.5
        attention = torch.baddbmm(bias, hidden, keys.mT, alpha=scale).softmax(dim=-1)
        queries = self.readout(torch.cat([hidden, attention @ annotations], dim=-1)).tanh()
        return _Outlook(self.dropout(queries), attention, tables)
