"""The default seq2seq: a lexical network that is told which source words it has translated.

Once a target word is known, the translation tables say softly which source word it came from. That
alignment needs no decoder state, so training still has no loop. It gives the decoder that source
word, and gives attention a jump model as in the HMM aligner, and coverage (Tu et al. 2016). The
output layer also sees a summary of the words that are left, which tells it when to stop.

It reads each source word with its letter n-grams, so it can translate some that it never met.
"""

import math
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from mtcore.kernels.arrays import Array, Ragged
from rescoring.models.alphabet import Symbols
from rescoring.models.neural.network import EXCLUDED, GatedLayer, lstm_step, shift_right
from rescoring.models.neural.prefix_tree import PrefixTree, TreeScoring
from rescoring.models.neural.settings import NeuralSettings
from rescoring.models.neural.word_vectors import Words
from rescoring.models.seq2seq.lexical_network import (
    MAX_OFFSET,
    LexicalSeq2seq,
    Predictor,
    by_distance,
)
from rescoring.models.seq2seq.spelling import Spelling
from rescoring.models.seq2seq.spelt_vectors import SpeltVectors, spelt_in_training

_NORMALISER_WEIGHT = 0.3


class _Memory(NamedTuple):
    annotations: Tensor  # [row, source word, width], as are the next three
    keys: Tensor
    tables: Tensor
    link_keys: Tensor  # times a target word's vector, the score of a link between the two
    padding: Tensor  # [row, source word], as are the next two
    repulsion: Tensor  # how much attention avoids the word once it is covered
    importance: Tensor  # its weight in the summary of what is left


class _State(NamedTuple):
    hidden: Tensor  # [row, prefix, 1, width], as is `cell`
    cell: Tensor
    position: Tensor  # [row, prefix]: of the next word
    output: Tensor  # [row, prefix, width]: the decoder's, plus its input
    links: Tensor  # [row, prefix, source word]: of the last word
    coverage: Tensor  # the sum of all the words' links


class CoverageSeq2seq(TreeScoring, LexicalSeq2seq):
    def __init__(self, settings: NeuralSettings, unigrams: Array, source: Spelling) -> None:
        super().__init__(settings, unigrams, source_words=1)
        width = settings.width
        self._source_words = source.words
        self.source = SpeltVectors(source, width)
        self.refine = GatedLayer(width, width, settings.dropout)
        self.nearness.data *= 0.4
        self.link_key = nn.Linear(width, width)
        self.feed = nn.Linear(width, width)
        self.weigh = nn.Linear(width, 2)
        self.jumps = nn.Parameter(torch.zeros(2 * MAX_OFFSET + 1))
        self.readout = nn.Linear(3 * width, width)
        self.feedforward = GatedLayer(width, 3 * width // 2, settings.dropout)
        self.output_norm = nn.LayerNorm(width)
        nn.init.constant_(self.output_norm.weight, 0.7)

    def encode(self, contexts: Tensor) -> _Memory:
        lengths = ((contexts >= 0) & (contexts < self._source_words)).sum(dim=1, keepdim=True)
        is_word = torch.arange(int(lengths.max()), device=contexts.device) < lengths
        places = (is_word.flatten().cumsum(dim=0) - 1).view_as(is_word)
        vectors = embedding(places, self.source(contexts))
        annotations, keys, tables, padding = self._annotate(vectors, is_word)
        repulsion, importance = self.weigh(annotations).float().unbind(dim=-1)
        link_keys = tables + 0.1 * self.link_key(annotations)
        importance = importance.sigmoid() * is_word * lengths**-0.5
        return _Memory(annotations, keys, tables, link_keys, padding, 1 + repulsion, importance)

    def in_training(self, target: Symbols) -> AbstractContextManager[None]:
        return spelt_in_training(self, target)

    def words_in(self, contexts: Ragged) -> Array:
        return np.add.reduceat(contexts.values < self._source_words, contexts.offsets[:-1])

    def initial_state(self, memory: _Memory) -> _State:
        no_links = torch.zeros_like(memory.padding[:, None])
        zeros = torch.zeros_like(memory.annotations[:, None, :1])
        position = torch.full(zeros.shape[:2], -1, device=zeros.device)
        return _State(zeros, zeros, position, zeros[:, :, 0], no_links, no_links)

    def step(self, memory: _Memory, state: _State, tokens: Tensor) -> _State:
        inputs, links = self._with_links(memory, tokens, state.position + 1)
        hidden, cell = lstm_step(self.decoder, inputs, state.hidden, state.cell)
        output = hidden[:, :, 0] + inputs
        return _State(hidden, cell, state.position + 1, output, links, state.coverage + links)

    def predict(self, memory: _Memory, state: _State) -> Predictor:
        return self._predict(memory, state.output, state.position, state.links, state.coverage)

    def read(self, memory: _Memory, tokens: Tensor) -> Predictor:
        positions = torch.arange(tokens.shape[1], device=tokens.device)
        inputs, links = self._with_links(memory, shift_right(tokens), positions)
        outputs = self.decoder(inputs)[0] + inputs
        return self._predict(memory, outputs, positions, links, links.cumsum(dim=1))

    def score_tree(
        self, memory: _Memory, tree: PrefixTree, owners: Tensor, tokens: Tensor
    ) -> Tensor:
        inputs, links = self._with_links(memory, tree.last_tokens, tree.lengths)
        outputs = tree.read(self.decoder, inputs) + inputs
        queries, attention, tables = self._predict(
            memory, outputs, tree.lengths, links, tree.sums(links)
        )
        predictor = Predictor(
            tree.before_tokens(queries), tree.before_tokens(attention), tables[owners]
        )
        return self.total(predictor, tokens)

    def soft_links(self, memory: _Memory, tokens: Tensor) -> Tensor:
        """[row, token, source word]: the links of whole rows. Padding has none."""
        positions = 1 + torch.arange(tokens.shape[1], device=tokens.device)
        return self._links(memory, self._embed(tokens), positions) * (tokens >= 0)[..., None]

    def unplaced_links(self, memory: _Memory, tokens: Tensor) -> Tensor:
        """As `soft_links`, for tokens that may stand anywhere."""
        scores = self._embed(tokens) @ memory.link_keys.mT + memory.padding[:, None]
        return scores.softmax(dim=-1) * (tokens >= 0)[..., None]

    def importance(self, memory: _Memory) -> Tensor:
        """[row, source word]: from 0 to 1. The network learns to give content words the most."""
        return memory.importance * (memory.padding == 0).sum(dim=1, keepdim=True) ** 0.5

    def loss(self, contexts: Tensor, tokens: Tensor) -> Tensor:
        predictor = self.read(self.encode(contexts), tokens)
        if self.training:
            return self.sampled_loss(predictor, tokens)
        normalisers = predictor.normalisers(Words(self.embedding.weight, self.bias))
        return normalisers[tokens >= 0].sum() - self.total(predictor, tokens).sum()

    def sampled_loss(self, predictor: Predictor, tokens: Tensor) -> Tensor:
        """A sampled softmax, whose normaliser is pulled toward 1 so that a search can omit it."""
        words = tokens.clamp(min=0)
        drawn, log_counts = self.draw_noise()
        ids = torch.cat([words.flatten(), drawn])
        sizes = [words.numel(), len(drawn)]
        vectors = self.embedding(ids).split(sizes)
        biases = self.bias[ids].split(sizes)
        data = Words(vectors[0].unflatten(0, words.shape), biases[0].view(words.shape))
        scores = predictor.score_each(data).float()
        rivals = predictor.score_all(Words(vectors[1], biases[1] - log_counts[drawn])).float()
        rivals = rivals.masked_fill(drawn == words[..., None], EXCLUDED)
        normalisers = torch.logaddexp(rivals.logsumexp(dim=-1), scores)
        losses = normalisers - scores + _NORMALISER_WEIGHT * normalisers.square()
        return (losses * (tokens >= 0)).sum()

    def _with_links(self, memory: _Memory, tokens: Tensor, positions: Tensor) -> tuple[Tensor, ...]:
        """The decoder's input for each token, and the token's links."""
        vectors = self._embed(tokens)
        links = self._links(memory, vectors, positions)
        return vectors + self.dropout(0.3 * self.feed(links @ memory.annotations)), links

    def _links(self, memory: _Memory, vectors: Tensor, positions: Tensor) -> Tensor:
        return (vectors @ memory.link_keys.mT + self.bias_toward(memory, positions)).softmax(-1)

    def _predict(
        self, memory: _Memory, hidden: Tensor, positions: Tensor, links: Tensor, coverage: Tensor
    ) -> Predictor:
        size = links.shape[-1]
        jumps = by_distance(3 * self.jumps, torch.arange(size, device=links.device), size)
        bias = self.bias_toward(memory, positions) + links @ jumps
        bias = bias - memory.repulsion[:, None] * coverage.clamp(max=2)
        scale = 2 / math.sqrt(hidden.shape[-1])
        attention = torch.baddbmm(bias, hidden, memory.keys.mT, alpha=scale).softmax(dim=-1)
        left = (-2 * coverage).exp() * memory.importance[:, None]
        contexts = (weights @ memory.annotations for weights in (attention, left))
        queries = self.readout(torch.cat([hidden, *contexts], dim=-1))
        queries = self.output_norm(self.feedforward(queries))
        return Predictor(self.dropout(queries), attention, memory.tables)
