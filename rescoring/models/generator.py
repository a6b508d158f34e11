"""Networks that predict over the whole vocabulary, by a softmax or by self-normalised scores."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from mtcore.arrays import Array
from mtcore.ngram.model import BEGIN
from rescoring.models.network import LockedDropout, Network, Tensors
from rescoring.settings import LmTraining


class Generator(Network):
    """A state's first tensor is its query, which is matched against the word vectors.

    Trained by noise-contrastive estimation (Vaswani et al. 2013), the scores need no normaliser,
    so only the words that are left in the bag are ever scored.
    """

    unigrams: Tensor

    def __init__(self, training: LmTraining, unigrams: Array) -> None:
        super().__init__()
        self.noise = training.noise if training.softmax == "nce" else 0
        self.embedding = nn.Embedding(len(unigrams), training.embedding)
        self.output = None if training.tied else nn.Embedding(len(unigrams), training.embedding)
        for table in filter(None, (self.embedding, self.output)):
            nn.init.normal_(table.weight, std=0.1)
        self.register_buffer("unigrams", torch.tensor(unigrams), persistent=False)
        self.offsets = nn.Parameter(torch.zeros(len(unigrams)))
        self.dropout = LockedDropout(training.dropout)

    @property
    def bias(self) -> Tensor:
        """Weight decay pulls it toward the unigram model, and not toward 0."""
        return self.unigrams + self.offsets

    def blank(self, memory: Tensors) -> Tensors:
        """The state before `<s>`."""
        raise NotImplementedError

    def read(self, memory: Tensors, inputs: Tensor) -> Tensor:
        """[row, position, width]: the query after each input."""
        raise NotImplementedError

    def start(self, memory: Tensors, length: int) -> Tensors:
        begins = torch.full((len(memory[0]), 1), BEGIN, device=self.unigrams.device)
        return self.step(memory, self.blank(memory), begins)

    def scores(self, memory: Tensors, state: Tensors, tokens: Tensor) -> Tensor:
        logits = torch.baddbmm(self.bias[tokens][:, None], state[0], self._vectors(tokens).mT)
        return logits if self.noise else logits - self._all(state[0]).logsumexp(-1, keepdim=True)

    def loss(self, contexts: Tensor, tokens: Tensor) -> Tensor:
        inputs = functional.pad(tokens[:, :-1].clamp(min=0), (1, 0), value=BEGIN)
        queries = self.dropout(self.read(self.encode(contexts), inputs))[tokens >= 0]
        if self.noise and self.training:
            return self._contrast(queries, tokens[tokens >= 0])
        return functional.cross_entropy(self._all(queries), tokens[tokens >= 0], reduction="sum")

    def _vectors(self, tokens: Tensor) -> Tensor:
        return (self.output or self.embedding)(tokens)

    def _all(self, queries: Tensor) -> Tensor:
        return functional.linear(queries, (self.output or self.embedding).weight, self.bias)

    def _contrast(self, queries: Tensor, tokens: Tensor) -> Tensor:
        """Tell each token from noise, of which the whole batch shares one sample."""
        noise = (0.75 * self.unigrams).softmax(dim=0)  # flattened, so rare words are drawn too
        drawn = torch.cat([tokens, torch.multinomial(noise, self.noise, replacement=True)])
        sizes = [len(tokens), self.noise]
        vectors = self._vectors(drawn).split(sizes)
        offsets = self.bias.index_select(0, drawn) - noise[drawn].log() - math.log(self.noise)
        biases = offsets.split(sizes)
        real = (queries * vectors[0]).sum(dim=1) + biases[0]
        false = functional.linear(queries, vectors[1], biases[1])
        return -functional.logsigmoid(real).sum() - functional.logsigmoid(-false).sum()
