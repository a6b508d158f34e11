"""seq2seq (Bahdanau et al. 2015) and bag2seq (Hasler et al. 2017), as published.

Both are an LSTM decoder with additive attention. seq2seq's encoder is a bidirectional LSTM.
bag2seq's transforms each word by itself, and so cannot see any order.
"""

import torch
from torch import Tensor, nn

from mtcore.kernels.arrays import Array
from rescoring.networks.generator import Generator
from rescoring.networks.network import EXCLUDED, Tensors, both_ways
from rescoring.settings import LmTraining


class _Attentional(Generator):
    def __init__(self, training: LmTraining, unigrams: Array) -> None:
        super().__init__(training, unigrams)
        width, embedding = training.width, training.embedding
        self.summary = nn.Linear(width, width)
        self.decoder = nn.LSTMCell(2 * embedding, width)
        self.key, self.probe = nn.Linear(width, width // 2), nn.Linear(width, width // 2)
        self.energy = nn.Linear(width // 2, 1, bias=False)
        self.readout = nn.Linear(2 * width, embedding)

    def annotate(self, contexts: Tensor) -> Tensor:
        """[row, position, width]."""
        raise NotImplementedError

    def encode(self, contexts: Tensor) -> Tensors:
        annotations = self.dropout(self.annotate(contexts))
        return annotations, self.key(annotations), torch.where(contexts >= 0, 0.0, EXCLUDED)

    def blank(self, memory: Tensors) -> Tensors:
        annotations, _, padding = memory
        hidden = self.summary(padding.softmax(dim=1)[:, None] @ annotations).tanh()
        return hidden.new_zeros(len(hidden), 1, self.embedding.embedding_dim), hidden, hidden

    def step(self, memory: Tensors, state: Tensors, tokens: Tensor) -> Tensors:
        return self._advance(memory, state, self.embedding(tokens))

    def read(self, memory: Tensors, inputs: Tensor) -> Tensor:
        state, queries = self.blank(memory), []
        for embedded in self._embed(inputs).split(1, dim=1):
            state = self._advance(memory, state, embedded)
            queries.append(state[0])
        return torch.cat(queries, dim=1)

    def _advance(self, memory: Tensors, state: Tensors, embedded: Tensor) -> Tensors:
        """The last query is fed back in, so that the decoder knows what it has attended to."""
        annotations, keys, padding = memory
        inputs = torch.cat([embedded, state[0]], dim=-1).flatten(0, 1)
        flat = self.decoder(inputs, (state[1].flatten(0, 1), state[2].flatten(0, 1)))
        hidden, cell = (part.unflatten(0, embedded.shape[:2]) for part in flat)
        energies = self.energy((keys[:, None] + self.probe(hidden)[:, :, None]).tanh_())[..., 0]
        context = (energies + padding[:, None]).softmax(dim=-1) @ annotations
        return self.readout(torch.cat([hidden, context], dim=-1)).tanh(), hidden, cell


class PublishedBag2seq(_Attentional):
    def __init__(self, training: LmTraining, unigrams: Array) -> None:
        super().__init__(training, unigrams)
        self.encoder = nn.Sequential(
            nn.Linear(training.embedding, training.width), nn.LayerNorm(training.width)
        )

    def annotate(self, contexts: Tensor) -> Tensor:
        return self.encoder(self.embedding(contexts.clamp(min=0)))


class PublishedSeq2seq(_Attentional):
    def __init__(self, training: LmTraining, unigrams: Array, source_words: int) -> None:
        super().__init__(training, unigrams)
        self.source = nn.Embedding(source_words, training.embedding)
        nn.init.normal_(self.source.weight, std=0.3)
        self.onward, self.backward = (
            nn.LSTM(training.embedding, training.width // 2, batch_first=True) for _ in range(2)
        )
        self.norm = nn.LayerNorm(training.width)

    def annotate(self, contexts: Tensor) -> Tensor:
        embedded = self.dropout(self.source(contexts.clamp(min=0)))
        return self.norm(
            both_ways(self.onward, self.backward, embedded, (contexts >= 0).sum(dim=1))
        )
