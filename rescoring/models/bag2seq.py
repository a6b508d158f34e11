"""`bag2seq`: generates a sentence from its bag of words (Hasler et al. 2017).

With the `bag` softmax it is Lopside's pointer network, and otherwise the published model.
"""

from typing import Any, ClassVar

from mtcore.errors import LopsideError
from mtcore.settings import setting
from rescoring.models.alphabet import Symbols
from rescoring.models.neural_trainer import LARGE, PAPER, QUICK, SOFTMAX_HELP, NeuralTrainer

_DEFAULT = dict(softmax="bag", width=160, embedding=160, lookahead=2)


class Bag2seqTrainer(NeuralTrainer):
    softmax: str = setting("nce", SOFTMAX_HELP, choices=("bag", "nce", "full"))
    layers: int = setting(1, "layers of rnnlm, or of bag2seq's encoder", low=1, high=12)
    lookahead: int = setting(0, "rounds of bag2seq's estimate of the words left", low=0, high=20)

    presets: ClassVar = {
        "default": _DEFAULT,
        "quick": _DEFAULT | QUICK | dict(width=128, embedding=128),
        "large": _DEFAULT | LARGE | dict(width=256, embedding=256),
        "paper-wmt": PAPER | dict(width=1000, embedding=620, dropout=0.3),
        "paper-ptb": PAPER | dict(width=500, embedding=300, dropout=0.3, vocabulary=16_161),
    }
    reads, guides_expansion = "bag", True

    @property
    def is_published(self) -> bool:
        return self.softmax != "bag"

    @property
    def has_one_width(self) -> bool:
        return not self.is_published

    @property
    def idle(self) -> dict[str, str]:
        lacking = ("layers", "lookahead") if self.is_published else ()
        return super().idle | dict.fromkeys(lacking, "on the published bag2seq")

    def check(self) -> None:
        if not self.is_published and self.width % 4:  # one share for each attention head
            raise LopsideError(f"The width is {self.width}. Give a multiple of 4.")

    def build_network(self, target: Symbols, source: Symbols | None) -> Any:
        from rescoring.networks.pointer_bag2seq import PointerBag2seq
        from rescoring.networks.published_attention import PublishedBag2seq

        return (PublishedBag2seq if self.is_published else PointerBag2seq)(self, target.unigrams)
