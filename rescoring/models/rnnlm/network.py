"""An LSTM language model (Zaremba et al. 2014)."""

from torch import Tensor, nn

from mtcore.kernels.arrays import Array
from mtcore.training.tensors import LSTM
from rescoring.models.neural.network import Tensors, lstm_step
from rescoring.models.neural.settings import NeuralSettings
from rescoring.models.neural.word_vectors import Generator, LstmState


class Rnnlm(Generator):
    def __init__(self, settings: NeuralSettings, unigrams: Array, layers: int) -> None:
        super().__init__(settings, unigrams)
        width = settings.width
        embedding = settings.embedding
        between = settings.dropout if layers > 1 else 0.0
        self.lstm = LSTM(embedding, width, layers, batch_first=True, dropout=between)
        self.query = nn.Identity() if width == embedding else nn.Linear(width, embedding)

    def initial_state(self, memory: Tensors) -> LstmState:
        (contexts,) = memory
        lstm = self.lstm
        zeros = self.unigrams.new_zeros(len(contexts), 1, lstm.num_layers, lstm.hidden_size)
        return LstmState(zeros, zeros, zeros)

    def step(self, memory: Tensors, state: LstmState, tokens: Tensor) -> LstmState:
        hidden, cell = lstm_step(self.lstm, self.embedding(tokens), state.hidden, state.cell)
        return LstmState(self.query(hidden[:, :, -1]).clone(), hidden, cell)

    def read(self, memory: Tensors, inputs: Tensor) -> Tensor:
        return self.query(self.lstm(self._embed(inputs))[0])
