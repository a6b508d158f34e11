"""Networks that predict over the whole vocabulary, by a softmax or by self-normalised scores."""

import torch
from torch import Tensor
from torch.nn import functional

from mtcore.engine.ngram.automaton import BEGIN
from rescoring.networks.network import Tensors, preceding
from rescoring.networks.word_vectors import Embedded


class Generator(Embedded):
    """A state's first tensor is its query, which is matched against the word vectors.

    Trained by noise-contrastive estimation (Vaswani et al. 2013), the scores need no normaliser,
    so only the words that are left in the bag are ever scored.
    """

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
        queries = self.dropout(self.read(self.encode(contexts), preceding(tokens)))[tokens >= 0]
        if self.noise and self.training:
            return self._contrast(queries, tokens[tokens >= 0])
        return functional.cross_entropy(self._all(queries), tokens[tokens >= 0], reduction="sum")

    def _all(self, queries: Tensor) -> Tensor:
        return functional.linear(queries, (self.output or self.embedding).weight, self.bias)
