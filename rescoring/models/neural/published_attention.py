"""The decoder of the published seq2seq and bag2seq: an LSTM with additive attention."""

from abc import abstractmethod

import torch
from torch import Tensor, nn

from mtcore.kernels.arrays import Array
from rescoring.models.neural.network import EXCLUDED, Tensors
from rescoring.models.neural.settings import NeuralSettings
from rescoring.models.neural.word_vectors import Generator, LstmState


class Attentional(Generator):
    def __init__(self, settings: NeuralSettings, unigrams: Array) -> None:
        super().__init__(settings, unigrams)
        width = settings.width
        embedding = settings.embedding
        self.summary = nn.Linear(width, width)
        self.decoder = nn.LSTMCell(2 * embedding, width)
        self.key = nn.Linear(width, width // 2)
        self.probe = nn.Linear(width, width // 2)
        self.energy = nn.Linear(width // 2, 1, bias=False)
        self.readout = nn.Linear(2 * width, embedding)

    @abstractmethod
    def annotate(self, contexts: Tensor) -> Tensor:
        """[row, position, width]: the encoder's outputs."""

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
        state = self.initial_state(memory)
        queries = []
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
