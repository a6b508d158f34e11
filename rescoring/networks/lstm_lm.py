"""An LSTM language model (Zaremba et al. 2014)."""

from torch import Tensor, nn

from mtcore.kernels.arrays import Array
from rescoring.networks.generator import Generator
from rescoring.networks.network import Tensors, lstm_step
from rescoring.settings import LmTraining


class Rnnlm(Generator):
    def __init__(self, training: LmTraining, unigrams: Array) -> None:
        super().__init__(training, unigrams)
        width, embedding, layers = training.width, training.embedding, training.layers
        between = training.dropout if layers > 1 else 0.0
        self.lstm = nn.LSTM(embedding, width, layers, batch_first=True, dropout=between)
        self.query = nn.Identity() if width == embedding else nn.Linear(width, embedding)

    def blank(self, memory: Tensors) -> Tensors:
        zeros = self.unigrams.new_zeros(
            len(memory[0]), 1, self.lstm.num_layers, self.lstm.hidden_size
        )
        return zeros, zeros, zeros

    def step(self, memory: Tensors, state: Tensors, tokens: Tensor) -> Tensors:
        hidden, cell = lstm_step(self.lstm, self.embedding(tokens), *state[1:])
        return self.query(hidden[:, :, -1]).clone(), hidden, cell

    def read(self, memory: Tensors, inputs: Tensor) -> Tensor:
        return self.query(self.lstm(self._embed(inputs))[0])
