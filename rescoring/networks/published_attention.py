"""seq2seq (Bahdanau et al. 2015) and bag2seq (Hasler et al. 2017), as published.

Both are an LSTM decoder with additive attention. seq2seq's encoder is a bidirectional LSTM.
bag2seq's transforms each word by itself, and so cannot see any order.
"""

import torch
from torch import Tensor, nn

from mtcore.kernels.arrays import Array
from rescoring.models.neural_trainer import NeuralTrainer
from rescoring.networks.network import EXCLUDED, Tensors, bidirectional
from rescoring.networks.word_vectors import Generator, LstmState


class _Attentional(Generator):
    def __init__(self, settings: NeuralTrainer, unigrams: Array) -> None:
        super().__init__(settings, unigrams)
        width, embedding = settings.width, settings.embedding
        self.summary = nn.Linear(width, width)
        self.decoder = nn.LSTMCell(2 * embedding, width)
        self.key, self.probe = nn.Linear(width, width // 2), nn.Linear(width, width // 2)
        self.energy = nn.Linear(width // 2, 1, bias=False)
        self.readout = nn.Linear(2 * width, embedding)

    def annotate(self, contexts: Tensor) -> Tensor:
        """[row, position, width]: the encoder's outputs."""
        raise NotImplementedError

    def encode(self, contexts: Tensor) -> Tensors:
        annotations = self.dropout(self.annotate(contexts))
        return annotations, self.key(annotations), torch.where(contexts >= 0, 0.0, EXCLUDED)

    def initial_state(self, memory: Tensors) -> LstmState:
        annotations, _, padding = memory
        hidden = self.summary(padding.softmax(dim=1)[:, None] @ annotations).tanh()
        query = hidden.new_zeros(len(hidden), 1, self.embedding.embedding_dim)
        return LstmState(query, hidden, hidden)

    def step(self, memory: Tensors, state: LstmState, tokens: Tensor) -> LstmState:
        return self._advance(memory, state, self.embedding(tokens))

    def read(self, memory: Tensors, inputs: Tensor) -> Tensor:
        state, queries = self.initial_state(memory), []
        for embedded in self._embed(inputs).split(1, dim=1):
            state = self._advance(memory, state, embedded)
            queries.append(state.query)
        return torch.cat(queries, dim=1)

    def _advance(self, memory: Tensors, state: LstmState, embedded: Tensor) -> LstmState:
        """One decoder step with input feeding: the last query joins the input embedding."""
        annotations, keys, padding = memory
        inputs = torch.cat([embedded, state.query], dim=-1).flatten(0, 1)
        flat = self.decoder(inputs, (state.hidden.flatten(0, 1), state.cell.flatten(0, 1)))
        hidden, cell = (part.unflatten(0, embedded.shape[:2]) for part in flat)
        energies = self.energy((keys[:, None] + self.probe(hidden)[:, :, None]).tanh_())[..., 0]
        context = (energies + padding[:, None]).softmax(dim=-1) @ annotations
        return LstmState(self.readout(torch.cat([hidden, context], dim=-1)).tanh(), hidden, cell)


class PublishedBag2seq(_Attentional):
    def __init__(self, settings: NeuralTrainer, unigrams: Array) -> None:
        super().__init__(settings, unigrams)
        projection = nn.Linear(settings.embedding, settings.width)
        self.encoder = nn.Sequential(projection, nn.LayerNorm(settings.width))

    def annotate(self, contexts: Tensor) -> Tensor:
        return self.encoder(self.embedding(contexts.clamp(min=0)))


class PublishedSeq2seq(_Attentional):
    def __init__(self, settings: NeuralTrainer, unigrams: Array, source_words: int) -> None:
        super().__init__(settings, unigrams)
        self.source = nn.Embedding(source_words, settings.embedding)
        nn.init.normal_(self.source.weight, std=0.3)
        self.onward = nn.LSTM(settings.embedding, settings.width // 2, batch_first=True)
        self.backward = nn.LSTM(settings.embedding, settings.width // 2, batch_first=True)
        self.norm = nn.LayerNorm(settings.width)

    def annotate(self, contexts: Tensor) -> Tensor:
        embedded = self.dropout(self.source(contexts.clamp(min=0)))
        lengths = (contexts >= 0).sum(dim=1)
        return self.norm(bidirectional(self.onward, self.backward, embedded, lengths))
