"""The settings of `nplm`."""

from typing import Any, ClassVar

from mtcore.settings import setting
from rescoring.models.alphabet import Symbols
from rescoring.models.neural.settings import LARGE, PAPER, QUICK, SMALL
from rescoring.models.neural.trainer import NeuralTrainer

_DEFAULT = {"embedding": 128}
_SIZES = dict(width=750, embedding=150, vocabulary=100_000)
_PAPER = PAPER | _SIZES | dict(softmax="nce", noise=100, passes=10)


class NplmTrainer(NeuralTrainer):
    order: int = setting(5, "order of ngram and nplm", low=1, high=9)

    presets: ClassVar = {
        "default": _DEFAULT,
        "small": _DEFAULT | SMALL,
        "quick": _DEFAULT | QUICK,
        "large": LARGE | dict(width=384, embedding=192),
        "paper-wmt": _PAPER,
        "paper-ptb": _PAPER,
    }
    embedding_follows_width = False

    @property
    def history(self) -> int:
        return max(self.order - 1, 1)

    def build_network(self, target: Symbols, source: Symbols | None) -> Any:
        from rescoring.models.nplm.network import Nplm

        return Nplm(self, target.unigrams, self.history)
