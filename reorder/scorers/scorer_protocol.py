"""The protocols of a pair scorer, and of the class that holds its settings and trains it."""

from abc import abstractmethod
from typing import Any, ClassVar, Protocol

from mtcore.io.checkpoint import Checkpoint
from mtcore.io.locations import Location
from mtcore.io.model_file import History, ModelFile
from mtcore.kernels.arrays import Array
from mtcore.settings import seed_setting, setting
from mtcore.variants import Variant
from reorder.examples import Examples, Text
from reorder.lop.problem import Calibration, PairScores, Problems
from reorder.quality import order_quality
from third_party.extras import require_extra
from third_party.pretrained_models import try_loading


class PairScorer(Protocol):
    def score(self, text: Text) -> PairScores:
        """Scores for sentences of at most `MAX_TOKENS` words."""

    def dump(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The header and arrays from which its trainer's `load` makes the same scorer."""


Trained = tuple[PairScorer, History]


class ScorerTrainer(Variant):
    passes: int | None = setting(None, "most passes over the text", low=1, luigi="scorer_passes")
    tagger: str | None = setting(None, "a spaCy pipeline to tag the source with")
    seed: int = seed_setting()

    uses_gpu: ClassVar[bool] = False
    """Whether it trains on a GPU if there is one."""
    scores_on_gpu: ClassVar[bool] = False
    first_pass: ClassVar[int] = 1
    """The number of the first entry of its history. Pass 0 is the model before any update."""

    @property
    def uses_threads(self) -> bool:
        return self.uses_gpu

    @property
    def pretrained(self) -> Location | None:
        """Any model that training starts from."""
        return None

    def check(self) -> None:
        if self.tagger:
            require_extra("spacy", "spacy")
            try_loading("third_party.spacy_tagger:SpacyTagger", self.tagger)

    @abstractmethod
    def train(self, train: Examples, dev: Examples, checkpoint: Checkpoint) -> Trained:
        """A new scorer, and its dev figures after each pass."""

    @abstractmethod
    def load(self, file: ModelFile) -> PairScorer:
        """The scorer in a file that was trained with these settings."""


def uncalibrated_quality(scorer: PairScorer, dev: Examples) -> dict[str, float]:
    orders = Problems.of(scorer.score(dev.text), Calibration()).solve(steps=1)
    return order_quality(orders, dev.links)._asdict()
