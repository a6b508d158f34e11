"""The settings that all neural word models share. A subclass adds its own, and its network."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from mtcore.errors import LopsideError, log, require_same_length
from mtcore.io.model_file import ModelFile
from mtcore.settings import seed_setting, setting
from mtcore.text.tokens import MAX_TOKENS
from mtcore.training.loop import hold_out
from rescoring.models.alphabet import Symbols
from rescoring.models.trainer_protocol import SavableModel, TrainingText, WordModelTrainer

SOFTMAX_HELP = "output layer; with nce or full, bag2seq and seq2seq are as published"
PAPER = {"softmax": "full", "tied": False, "vocabulary": 50_000, "rate": 1.5e-3, "passes": 20}
"""What most of the models of Hasler et al. (2017) have in common."""
FULL_BUDGET = 5_000_000
QUICK = {"budget": 1_000_000, "dropout": 0.05, "rate": 6e-3}
"""A model that makes few passes cannot overfit much, so it needs less dropout."""
LARGE = {"budget": 20_000_000, "dropout": 0.3, "rate": 3e-3}


class NeuralTrainer(WordModelTrainer):
    width: int = setting(256, "width of the hidden layers", low=1, high=8192)
    embedding: int = setting(256, "width of the word vectors; follows `width` but in nplm", low=1)
    dropout: float = setting(0.2, "dropout rate", low=0, high=0.9)
    softmax: str = setting("nce", SOFTMAX_HELP, choices=("nce", "full"))
    noise: int = setting(256, "noise samples of noise-contrastive estimation", low=1)
    tied: bool = setting(True, "share the word vectors of input and output")
    vocabulary: int = setting(20_000, "most words of a neural model", low=1)
    passes: int | None = setting(None, "most passes over the text", low=1)
    budget: int = setting(FULL_BUDGET, "tokens to learn from, if `passes` is not given", low=1)
    rate: float = setting(4e-3, "peak learning rate", low=0, high=1)
    decay: float = setting(0.1, "weight decay", low=0, high=1)
    seed: int = seed_setting()

    embedding_follows_width: ClassVar[bool] = True
    writes_source: ClassVar[bool] = False

    def build_network(self, target: Symbols, source: Symbols | None) -> Any:
        """A `rescoring.networks.network.Network`. Import it here, since it loads torch."""
        raise NotImplementedError

    @property
    def has_one_width(self) -> bool:
        """Whether its input and output share word vectors that are as wide as its layers."""
        return False

    @property
    def idle(self) -> dict[str, str]:
        idle = {"noise": "with softmax full"} if self.softmax == "full" else {}
        idle |= {"budget": "with passes"} if self.passes else {}
        if self.has_one_width and self.embedding != self.width:
            idle["embedding"] = f"with softmax {self.softmax}, whose vectors have the width"
        if self.has_one_width and not self.tied:
            idle["tied"] = f"with softmax {self.softmax}, which always shares its vectors"
        return idle

    @property
    def history(self) -> int:
        """How many last words stand for the model's state, when hypotheses recombine."""
        return 3

    @property
    def is_spelt(self) -> bool:
        """Whether its word vectors share letter n-grams."""
        return False

    @property
    def uses_muon(self) -> bool:
        return False

    def fewest_passes(self, tokens: int) -> int:
        """Over a text of this size, whatever the budget."""
        return 2

    def oriented(self, text: TrainingText) -> TrainingText:
        """What the network writes, and what it reads."""
        return text

    @classmethod
    def from_options(cls, values: Mapping[str, Any], preset: Mapping[str, Any] = {}) -> Self:
        if cls.embedding_follows_width and values.get("width"):
            preset = {**preset, "embedding": values["width"]}
        return super().from_options(values, preset)

    def train(
        self, text: TrainingText, dev: TrainingText | None = None, checkpoint: Path | None = None
    ) -> SavableModel:
        from rescoring.networks.trained_model import TrainedModel

        text = self._usable(text, fewest=2)
        if dev is None:
            text, dev = map(text.take, hold_out(len(text.sentences), 20, seed=0))
        text, dev = map(self.oriented, (text, self._usable(dev, fewest=1)))
        return TrainedModel.train(text, dev, self, checkpoint)

    def load(self, file: ModelFile) -> SavableModel:
        from rescoring.networks.trained_model import TrainedModel

        return TrainedModel.load(file, self)

    def _usable(self, text: TrainingText, fewest: int) -> TrainingText:
        if self.reads != "source":
            text = TrainingText(text.sentences)
        elif text.sources is None:
            raise LopsideError("This model needs source text. Give --source, and any --dev-source.")
        else:
            sizes = ("the text", len(text.sentences)), ("its source", len(text.sources))
            require_same_length(*sizes)
        pairs = enumerate(zip(text.sentences, text.sources or text.sentences, strict=True))
        rows = [row for row, pair in pairs if all(0 < len(side) <= MAX_TOKENS for side in pair)]
        if len(rows) < fewest:
            raise LopsideError(f"Only {len(rows)} sentences are fit to learn from. Give more text.")
        if dropped := len(text.sentences) - len(rows):
            log.warning("Leaving out %d sentences: empty, or over %d tokens", dropped, MAX_TOKENS)
        return text.take(rows)
