"""seq2seq as Bahdanau et al. (2015) published it, with a bidirectional LSTM as its encoder."""

from torch import Tensor, nn

from mtcore.kernels.arrays import Array
from mtcore.training.tensors import LSTM
from rescoring.models.neural.network import bidirectional
from rescoring.models.neural.published_attention import Attentional
from rescoring.models.neural.settings import NeuralSettings


class PublishedSeq2seq(Attentional):
    def __init__(self, settings: NeuralSettings, unigrams: Array, source_words: int) -> None:
        super().__init__(settings, unigrams)
        self.source = nn.Embedding(source_words, settings.embedding)
        nn.init.normal_(self.source.weight, std=0.3)
        self.onward = LSTM(settings.embedding, settings.width // 2, batch_first=True)
        self.backward = LSTM(settings.embedding, settings.width // 2, batch_first=True)
        self.norm = nn.LayerNorm(settings.width)

    def annotate(self, contexts: Tensor) -> Tensor:
        embedded = self.dropout(self.source(contexts.clamp(min=0)))
        lengths = (contexts >= 0).sum(dim=1)
        return self.norm(bidirectional(self.onward, self.backward, embedded, lengths))
