"""The settings of `rnnlm`."""

from typing import Any, ClassVar

from mtcore.settings import setting
from rescoring.models.alphabet import Symbols
from rescoring.models.neural.settings import LARGE, PAPER, QUICK, SMALL
from rescoring.models.neural.trainer import NeuralTrainer

_PAPER = PAPER | {"layers": 2}


class RnnlmTrainer(NeuralTrainer):
    layers: int = setting(1, "layers of rnnlm, or of bag2seq's encoder", low=1, high=12)

    presets: ClassVar = {
        "default": {},
        "small": SMALL,
        "quick": QUICK | dict(width=160, embedding=160, rate=8e-3),
        "large": LARGE | dict(width=384, embedding=384),
        "paper-wmt": _PAPER | dict(width=1500, embedding=1500, dropout=0.65),
        "paper-ptb": _PAPER | dict(width=650, embedding=650, dropout=0.5, vocabulary=16_161),
    }

    def build_network(self, target: Symbols, source: Symbols | None) -> Any:
        from rescoring.models.rnnlm.network import Rnnlm

        return Rnnlm(self, target.unigrams, self.layers)
