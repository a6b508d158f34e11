"""The settings of `bag2seq`: Lopside's pointer network, or the published model."""

from typing import Any, ClassVar

from mtcore.errors import LopsideError
from mtcore.settings import setting
from rescoring.models.alphabet import Symbols
from rescoring.models.neural.settings import LARGE, PAPER, QUICK, SMALL
from rescoring.models.neural.trainer import TwoDesignTrainer

_DEFAULT = dict(width=160, embedding=160, lookahead=2)
_PAPER = PAPER | dict(design="published", dropout=0.3)


class Bag2seqTrainer(TwoDesignTrainer):
    layers: int = setting(1, "layers of rnnlm, or of bag2seq's encoder", low=1, high=12)
    lookahead: int = setting(0, "rounds of bag2seq's estimate of the words left", low=0, high=20)
    loose: bool = setting(
        False, "teach bag2seq to choose words too, so that it guides the list bag"
    )

    presets: ClassVar = {
        "default": _DEFAULT,
        "small": _DEFAULT | SMALL,
        "quick": _DEFAULT | QUICK | dict(width=128, embedding=128),
        "large": _DEFAULT | LARGE | dict(width=256, embedding=256),
        "paper-wmt": _PAPER | dict(width=1000, embedding=620),
        "paper-ptb": _PAPER | dict(width=500, embedding=300, vocabulary=16_161),
    }
    reads = "bag"
    guides_expansion = True

    @property
    def can_choose(self) -> bool:
        return self.loose and not self.is_published

    @property
    def idle(self) -> dict[str, str]:
        lacking = ("layers", "lookahead", "loose") if self.is_published else ()
        return super().idle | dict.fromkeys(lacking, "on the published bag2seq")

    def check(self) -> None:
        if not self.is_published and self.width % 4:  # one share for each attention head
            raise LopsideError(f"The width is {self.width}. Give a multiple of 4.")

    def model_class(self) -> Any:
        from rescoring.models.bag2seq.loose_bags import ChoosingModel

        return ChoosingModel if self.can_choose else super().model_class()

    def build_network(self, target: Symbols, source: Symbols | None) -> Any:
        from rescoring.models.bag2seq.loose_bags import ChoosingBag2seq
        from rescoring.models.bag2seq.pointer_network import PointerBag2seq
        from rescoring.models.bag2seq.published_network import PublishedBag2seq

        if self.is_published:
            return PublishedBag2seq(self, target.unigrams)
        network = ChoosingBag2seq if self.loose else PointerBag2seq
        return network(self, target.unigrams, self.layers, self.lookahead)
