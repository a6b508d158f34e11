"""Word vectors, noise-contrastive estimation over them, and networks that score them all."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mtcore.engine.ngram.automaton import BEGIN
from mtcore.kernels.arrays import Array
from rescoring.models.neural.network import LockedDropout, Memory, Network, State, shift_right
from rescoring.models.neural.settings import NeuralSettings


class Words(NamedTuple):
    vectors: Tensor
    biases: Tensor


def with_one_width(settings: NeuralSettings) -> NeuralSettings:
    """The settings as Lopside's own networks take them: shared vectors as wide as the layers."""
    return replace(settings, embedding=settings.width, tied=True, softmax="nce")


class Embedded(Network):
    """A network with word embeddings. A word's score is query · embedding + bias."""

    unigrams: Tensor

    def __init__(self, settings: NeuralSettings, unigrams: Array) -> None:
        super().__init__()
        self.noise = settings.noise if settings.softmax != "full" else 0
        self.embedding = nn.Embedding(len(unigrams), settings.embedding)
        self.output = None if settings.tied else nn.Embedding(len(unigrams), settings.embedding)
        for table in filter(None, (self.embedding, self.output)):
            nn.init.normal_(table.weight, std=0.1)
        self.register_buffer("unigrams", torch.tensor(unigrams), persistent=False)
        self.offsets = nn.Parameter(torch.zeros(len(unigrams)))
        self.dropout = LockedDropout(settings.dropout)

    @property
    def bias(self) -> Tensor:
        """The output bias. Weight decay pulls it toward the unigram log-probabilities, not 0."""
        return self.unigrams + self.offsets

    def _vectors(self, tokens: Tensor) -> Tensor:
        return (self.output or self.embedding)(tokens)

    def _embed(self, tokens: Tensor) -> Tensor:
        return self.dropout(self.embedding(tokens.clamp(min=0)))

    def draw_noise(self) -> tuple[Tensor, Tensor]:
        """A sample of words, and the log of each word's expected count in it."""
        shares = (0.75 * self.unigrams).softmax(dim=0)  # flattened, so rare words are drawn too
        drawn = torch.multinomial(shares, self.noise, replacement=True)
        return drawn, shares.log() + math.log(self.noise)

    def _with_noise(self, tokens: Tensor) -> tuple[Words, Words]:
        """The tokens, and one sample of noise for them all, with biases that give log-odds."""
        noise, log_counts = self.draw_noise()
        drawn = torch.cat([tokens, noise])
        sizes = [len(tokens), self.noise]
        offsets = self.bias.index_select(0, drawn) - log_counts[drawn]
        data, samples = map(Words, self._vectors(drawn).split(sizes), offsets.split(sizes))
        return data, samples

    def _nce_loss(self, queries: Tensor, tokens: Tensor) -> Tensor:
        data, noise = self._with_noise(tokens)
        scores = (queries * data.vectors).sum(dim=1) + data.biases
        return nce_loss(scores, functional.linear(queries, *noise))


def nce_loss(data: Tensor, noise: Tensor) -> Tensor:
    """The noise-contrastive loss, from the log-odds of the data and of the noise samples."""
    return -functional.logsigmoid(data).sum() - functional.logsigmoid(-noise).sum()


class LstmState(NamedTuple):
    query: Tensor  # [row, prefix, embedding]
    hidden: Tensor
    cell: Tensor


class Generator(Embedded):
    """A language model whose state has a `query`, which is matched against the word vectors.

    Trained by noise-contrastive estimation (Vaswani et al. 2013), the scores need no normaliser,
    so only the words that are left in the bag are ever scored.
    """

    @abstractmethod
    def initial_state(self, memory: Memory) -> State:
        """The state before `<s>`."""

    @abstractmethod
    def read(self, memory: Memory, inputs: Tensor) -> Tensor:
        """[row, position, width]: the query after each input."""

    def start(self, memory: Memory, length: int) -> State:
        state = self.initial_state(memory)
        begins = torch.full(state.query.shape[:2], BEGIN, device=self.unigrams.device)
        return self.step(memory, state, begins)

    def scores(self, memory: Memory, state: State, tokens: Tensor) -> Tensor:
        logits = torch.baddbmm(self.bias[tokens][:, None], state.query, self._vectors(tokens).mT)
        return logits if self.noise else logits - self._all(state.query).logsumexp(-1, keepdim=True)

    def loss(self, contexts: Tensor, tokens: Tensor) -> Tensor:
        queries = self.dropout(self.read(self.encode(contexts), shift_right(tokens)))[tokens >= 0]
        if self.noise and self.training:
            return self._nce_loss(queries, tokens[tokens >= 0])
        return functional.cross_entropy(self._all(queries), tokens[tokens >= 0], reduction="sum")

    def _all(self, queries: Tensor) -> Tensor:
        return functional.linear(queries, (self.output or self.embedding).weight, self.bias)
