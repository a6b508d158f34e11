"""The base of the neural word models' trainers. It imports torch only once the work starts."""

from pathlib import Path
from typing import Any

from mtcore.errors import LopsideError, log, require_same_length
from mtcore.io.model_file import ModelFile
from mtcore.settings import setting
from mtcore.text.tokens import MAX_TOKENS
from mtcore.training.loop import hold_out
from rescoring.models.neural.settings import NeuralSettings
from rescoring.models.trainer_protocol import SavableModel, TrainingText


class NeuralTrainer(NeuralSettings):
    """Trains and loads the network that a subclass builds."""

    def model_class(self) -> Any:
        """`TrainedModel`, or a subclass of it."""
        from rescoring.models.neural.trained_model import TrainedModel

        return TrainedModel

    def train(
        self, text: TrainingText, dev: TrainingText | None = None, checkpoint: Path | None = None
    ) -> SavableModel:
        text = self._usable(text, fewest=2)
        if dev is None:
            text, dev = map(text.take, hold_out(len(text.sentences), 20, seed=0))
        text, dev = map(self.oriented, (text, self._usable(dev, fewest=1)))
        return self.model_class().train(text, dev, self, checkpoint)

    def load(self, file: ModelFile) -> SavableModel:
        return self.model_class().load(file, self)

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


class TwoDesignTrainer(NeuralTrainer):
    """The trainer of a model that has both a published network and one of Lopside's."""

    design: str = setting(
        "lopside", "network of bag2seq and seq2seq", choices=("lopside", "published")
    )

    @property
    def is_published(self) -> bool:
        return self.design == "published"

    @property
    def idle(self) -> dict[str, str]:
        """The settings that have no effect.

        Lopside's networks have a loss of their own, and shared vectors as wide as the layers.
        """
        if self.is_published:
            return super().idle
        names = ["softmax", "tied", *["embedding"] * (self.embedding != self.width)]
        return super().idle | dict.fromkeys(names, "unless design is published")
