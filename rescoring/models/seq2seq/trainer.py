"""The settings of `seq2seq`: Lopside's coverage network, or that of Bahdanau et al. (2015)."""

from typing import Any, ClassVar

from mtcore.errors import LopsideError
from rescoring.models.alphabet import Alphabet, Symbols
from rescoring.models.neural.settings import LARGE, PAPER, QUICK, SMALL
from rescoring.models.neural.trainer import TwoDesignTrainer
from rescoring.models.seq2seq.spelling import Spelling

_DEFAULT = dict(width=192, embedding=192)
_PAPER = PAPER | dict(design="published", width=1000, embedding=620, dropout=0.3)


class Seq2seqTrainer(TwoDesignTrainer):
    is_mixture: bool = False
    """Whether it loads the mixture network, which stored models have. No option sets it."""

    presets: ClassVar = {
        "default": _DEFAULT,
        "small": _DEFAULT | SMALL,
        "quick": _DEFAULT | QUICK | dict(width=160, embedding=160, budget=3_000_000, dropout=0.15),
        "large": _DEFAULT | LARGE | dict(width=320, embedding=320),
        "paper-wmt": _PAPER,
        "paper-ptb": _PAPER,
    }
    reads = "source"

    @property
    def can_draft(self) -> bool:
        return self.goes_left_to_right and not (self.is_published or self.pieces)

    @property
    def can_link(self) -> bool:
        return self.can_draft and not self.is_mixture

    @property
    def uses_muon(self) -> bool:
        return not self.is_published

    def fewest_passes(self, tokens: int) -> int:
        """Up to four passes in thrice the budget, since rescoring gains most from this model."""
        return max(min(3 * self.budget // tokens, 4), super().fewest_passes(tokens))

    def check(self) -> None:
        if self.width % 2:  # half for each direction of the encoder
            raise LopsideError(f"The width is {self.width}. Give an even number.")

    def source_alphabet(self, source: Symbols) -> Alphabet:
        return (source if self.is_published or self.is_mixture else Spelling(source)).alphabet

    def model_class(self) -> Any:
        from rescoring.models.seq2seq.drafting import DraftingModel

        return DraftingModel if self.can_draft else super().model_class()

    def build_network(self, target: Symbols, source: Symbols | None) -> Any:
        from rescoring.models.seq2seq.coverage_network import CoverageSeq2seq
        from rescoring.models.seq2seq.mixture_network import MixtureSeq2seq
        from rescoring.models.seq2seq.published_network import PublishedSeq2seq

        source = source or target
        if self.is_published:
            return PublishedSeq2seq(self, target.unigrams, len(source.vocabulary))
        if self.is_mixture:
            return MixtureSeq2seq(self, target.unigrams, len(source.vocabulary))
        return CoverageSeq2seq(self, target.unigrams, Spelling(source))
