"""The settings that all neural word models share. A subclass adds its own, and a network."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from mtcore.settings import seed_setting, setting
from rescoring.models.alphabet import Alphabet, Symbols
from rescoring.models.trainer_protocol import TrainingText, WordModelTrainer

PAPER = dict(softmax="full", tied=False, vocabulary=50_000, rate=1.5e-3, passes=20)
"""What most of the models of Hasler et al. (2017) have in common."""
FULL_BUDGET = 5_000_000
QUICK = {"budget": 1_000_000, "dropout": 0.05, "rate": 6e-3}
"""A model that makes few passes cannot overfit much, so it needs less dropout."""
SMALL = {"budget": 500_000, "dropout": 0.25, "rate": 6e-3, "width": 96, "embedding": 96}
"""For a few thousand pairs, which a larger model would learn by heart."""
LARGE = {"budget": 20_000_000, "dropout": 0.3, "rate": 3e-3}


class NeuralSettings(WordModelTrainer):
    """The sizes of a network, and how it learns."""

    width: int = setting(256, "width of the hidden layers", low=1, high=8192)
    embedding: int = setting(256, "width of the word vectors; follows `width` but in nplm", low=1)
    dropout: float = setting(0.2, "dropout rate", low=0, high=0.9)
    softmax: str = setting("nce", "training loss of the output layer", choices=("nce", "full"))
    noise: int = setting(256, "noise samples of noise-contrastive estimation", low=1)
    tied: bool = setting(True, "share the word vectors of input and output")
    vocabulary: int = setting(20_000, "most words of a neural model", low=1)
    passes: int | None = setting(None, "most passes over the text", low=1)
    budget: int = setting(FULL_BUDGET, "tokens to learn from, if `passes` is not given", low=1)
    rate: float = setting(4e-3, "peak learning rate", low=0, high=1)
    decay: float = setting(0.1, "weight decay", low=0, high=1)
    seed: int = seed_setting()

    embedding_follows_width: ClassVar[bool] = True

    @abstractmethod
    def build_network(self, target: Symbols, source: Symbols | None) -> Any:
        """A new `Network`. Import its module here, since that loads torch."""

    def source_alphabet(self, source: Symbols) -> Alphabet:
        """The ids by which the network reads source words."""
        return source.alphabet

    @property
    def idle(self) -> dict[str, str]:
        idle = {"noise": "with softmax full"} if self.softmax == "full" else {}
        idle |= {"budget": "with passes"} if self.passes else {}
        return idle

    @property
    def history(self) -> int:
        """How many last words stand for the model's state, when hypotheses recombine."""
        return 3

    @property
    def uses_muon(self) -> bool:
        """Whether its optimiser is Muon, in place of AdamW."""
        return False

    def fewest_passes(self, tokens: int) -> int:
        """The fewest passes over a text of this size, whatever the budget."""
        return 2

    def oriented(self, text: TrainingText) -> TrainingText:
        """What the network writes, and what it reads."""
        return text

    @classmethod
    def from_options(cls, values: Mapping[str, Any], preset: Mapping[str, Any] = {}) -> Self:
        if cls.embedding_follows_width and values.get("width"):
            preset = {**preset, "embedding": values["width"]}
        return super().from_options(values, preset)
