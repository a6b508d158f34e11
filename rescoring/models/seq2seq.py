"""`seq2seq`: generates a sentence from its source.

With the `coverage` or `mixture` softmax it is Lopside's design, and otherwise that of Bahdanau et
al. (2015).
"""

from typing import Any, ClassVar

from mtcore.errors import LopsideError
from mtcore.settings import setting
from rescoring.models.alphabet import Symbols
from rescoring.models.neural_trainer import (
    LARGE,
    PAPER,
    QUICK,
    SOFTMAX_HELP,
    NeuralTrainer,
)
from rescoring.models.spelling import Spelling

_DEFAULT = dict(softmax="coverage", width=192, embedding=192)
_PAPER = PAPER | dict(width=1000, embedding=620, dropout=0.3)


class Seq2seqTrainer(NeuralTrainer):
    softmax: str = setting("nce", SOFTMAX_HELP, choices=("coverage", "mixture", "nce", "full"))

    presets: ClassVar = {
        "default": _DEFAULT,
        "quick": _DEFAULT | QUICK | dict(width=160, embedding=160, budget=3_000_000, dropout=0.15),
        "large": _DEFAULT | LARGE | dict(width=320, embedding=320),
        "paper-wmt": _PAPER,
        "paper-ptb": _PAPER,
    }
    reads = "source"

    @property
    def is_published(self) -> bool:
        return self.softmax not in ("coverage", "mixture")

    @property
    def has_one_width(self) -> bool:
        return not self.is_published

    @property
    def can_translate(self) -> bool:
        return self.goes_left_to_right and not (self.is_published or self.pieces)

    @property
    def is_spelt(self) -> bool:
        return self.softmax == "coverage"

    @property
    def uses_muon(self) -> bool:
        return self.softmax == "coverage"

    def fewest_passes(self, tokens: int) -> int:
        """Rescoring gains most from this model, so it may take thrice its budget to make four."""
        return max(min(3 * self.budget // tokens, 4), super().fewest_passes(tokens))

    def check(self) -> None:
        if self.width % 2:  # half for each direction of the encoder
            raise LopsideError(f"The width is {self.width}. Give an even number.")

    def build_network(self, target: Symbols, source: Symbols | None) -> Any:
        from rescoring.networks.coverage_seq2seq import CoverageSeq2seq
        from rescoring.networks.mixture_seq2seq import MixtureSeq2seq
        from rescoring.networks.published_attention import PublishedSeq2seq

        if self.softmax == "coverage":
            return CoverageSeq2seq(self, target.unigrams, Spelling(source or target))
        network = MixtureSeq2seq if self.softmax == "mixture" else PublishedSeq2seq
        return network(self, target.unigrams, len((source or target).vocabulary))
