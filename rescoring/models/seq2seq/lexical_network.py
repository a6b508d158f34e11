"""The base of Lopside's seq2seq networks: attention mixes the source words' translation tables.

A word's score is the decoder's logit for it, plus the log of the attention-weighted mean of what
each source word gives it. As in the IBM models, that sum over alignments lets a lexicon and an
alignment teach each other from the first steps, so a small corpus and a CPU are enough. Attention
starts near the diagonal. It is not fed back into the decoder, so training has no loop.
"""

from abc import abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mtcore.engine.ngram.automaton import BEGIN, END
from mtcore.kernels.arrays import Array
from mtcore.training.tensors import LSTM
from rescoring.models.neural.network import EXCLUDED, Memory, Parallel, State, bidirectional
from rescoring.models.neural.settings import NeuralSettings
from rescoring.models.neural.word_vectors import Embedded, Words, with_one_width

MAX_OFFSET = 20
"""Attention has a learnt bias for each distance from the diagonal, up to this one."""
_LARGEST_SCORE = 30.0
_SMALLEST = 1e-20


class Predictor(NamedTuple):
    """The inputs of the output layer at each place of a row: a prefix, or a target position."""

    queries: Tensor  # [row, place, width]
    attention: Tensor  # [row, place, source word]
    tables: Tensor  # [row, source word, width]

    def score_all(self, words: Words) -> Tensor:
        """[row, place, word]: the score of every word at every place."""
        lexical = self.attention @ _odds(self.tables @ words.vectors.mT)
        return self.queries @ words.vectors.mT + words.biases + (lexical + _SMALLEST).log()

    def score_each(self, words: Words) -> Tensor:
        """[row, place]: the score of one word at each place."""
        lexical = (self.attention * _odds(words.vectors @ self.tables.mT)).sum(dim=-1)
        logits = (self.queries * words.vectors).sum(dim=-1)
        return logits + words.biases + (lexical + _SMALLEST).log()

    def normalisers(self, words: Words) -> Tensor:
        """[row, place]: the log-sum-exp of `score_all`, with no logarithm for each word."""
        logits = functional.linear(self.queries, *words)
        largest = logits.amax(dim=-1, keepdim=True)
        masses = (logits - largest).exp() @ _odds(self.tables @ words.vectors.mT).mT
        return largest[..., 0] + (masses * self.attention).sum(dim=-1).log()


def _odds(scores: Tensor) -> Tensor:
    return scores.clamp(max=_LARGEST_SCORE).exp()


def by_distance(table: Tensor, positions: Tensor, size: int) -> Tensor:
    """[..., size]: the table's entry for the distance from each position to each source word."""
    distances = positions[..., None] - torch.arange(size, device=positions.device)
    return table[distances.clamp(-MAX_OFFSET, MAX_OFFSET) + MAX_OFFSET]


class Annotated(NamedTuple):
    """The encoder's view of a source sentence."""

    annotations: Tensor  # [row, source word, width], as are the next two
    keys: Tensor
    tables: Tensor  # times a target word's vector, its translation score
    padding: Tensor  # [row, source word]: added to the attention scores


class LexicalSeq2seq(Embedded, Parallel):
    """The encoder, the translation tables and the output layer. A subclass adds the decoding."""

    def __init__(self, settings: NeuralSettings, unigrams: Array, source_words: int) -> None:
        super().__init__(with_one_width(settings), unigrams)
        width = settings.width
        source = nn.Embedding(source_words, width)
        nn.init.normal_(source.weight, std=0.1)
        self.source: nn.Module = source
        self.onward = LSTM(width, width // 2, batch_first=True)
        self.backward = LSTM(width, width // 2, batch_first=True)
        self.norm = nn.LayerNorm(width)
        self.refine: nn.Module = nn.Identity()
        self.key = nn.Linear(width, width)
        self.sense = nn.Linear(width, width)
        self.decoder = LSTM(width, width, batch_first=True)
        self.nearness = nn.Parameter(-0.25 * torch.arange(-MAX_OFFSET, MAX_OFFSET + 1).abs())
        self.readout = nn.Linear(2 * width, width)

    def _annotate(self, vectors: Tensor, mask: Tensor) -> Annotated:
        vectors = self.dropout(vectors)
        read = bidirectional(self.onward, self.backward, vectors, mask.sum(dim=1))
        annotations = self.refine(self.norm(vectors + read))
        tables = 2 * vectors + 0.1 * self.sense(self.dropout(annotations))
        return Annotated(
            annotations, self.key(annotations), tables, torch.where(mask, 0.0, EXCLUDED)
        )

    def shortlists(self, memory: Memory, size: int) -> tuple[Tensor, Tensor]:
        """The words that a row's tables favour, and their odds [row, source word, word].

        The odds include the output bias. `</s>` is always among the words.
        """
        odds = (memory.tables @ self.embedding.weight.mT).clamp_(max=_LARGEST_SCORE)
        odds.add_(self.bias).exp_()
        shares = memory.padding.exp() / odds.sum(dim=-1)
        totals = (shares[:, None] @ odds)[:, 0]
        totals[:, END] = torch.inf
        ids = totals.topk(min(size, totals.shape[1])).indices
        return ids, odds.gather(2, ids[:, None].expand(-1, odds.shape[1], -1))

    def start(self, memory: Memory, length: int) -> State:
        state = self.initial_state(memory)
        return self.step(memory, state, torch.full_like(state.position, BEGIN))

    @abstractmethod
    def initial_state(self, memory: Memory) -> State:
        """The state before `<s>`."""

    def scores(self, memory: Memory, state: State, tokens: Tensor) -> Tensor:
        words = Words(self._embed(tokens), self.bias[tokens][:, None])
        return self.predict(memory, state).score_all(words)

    @abstractmethod
    def predict(self, memory: Memory, state: State) -> Predictor:
        """The output layer's inputs after each prefix."""

    @abstractmethod
    def read(self, memory: Memory, tokens: Tensor) -> Predictor:
        """The output layer's inputs before each token of whole rows."""

    def score_whole(self, memory: Memory, tokens: Tensor) -> Tensor:
        return self.total(self.read(memory, tokens), tokens)

    def total(self, predictor: Predictor, tokens: Tensor) -> Tensor:
        """[row]: the sum of the scores of each row's tokens."""
        words = Words(self._embed(tokens), self.bias[tokens])
        return (predictor.score_each(words) * (tokens >= 0)).sum(dim=1)

    def bias_toward(self, memory: Memory, positions: Tensor) -> Tensor:
        """[row, place, source word]: the preference for the diagonal, and none for padding."""
        size = memory.padding.shape[1]
        return by_distance(self.nearness, positions, size) + memory.padding[:, None]
