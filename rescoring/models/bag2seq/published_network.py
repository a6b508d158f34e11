"""bag2seq as published: its encoder transforms each word by itself, and so sees no order."""

from torch import Tensor, nn

from mtcore.kernels.arrays import Array
from rescoring.models.neural.published_attention import Attentional
from rescoring.models.neural.settings import NeuralSettings


class PublishedBag2seq(Attentional):
    def __init__(self, settings: NeuralSettings, unigrams: Array) -> None:
        super().__init__(settings, unigrams)
        projection = nn.Linear(settings.embedding, settings.width)
        self.encoder = nn.Sequential(projection, nn.LayerNorm(settings.width))

    def annotate(self, contexts: Tensor) -> Tensor:
        return self.encoder(self.embedding(contexts.clamp(min=0)))
