"""The stages of each translation system of a `FullExperiment`, whatever its engine."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from mtcore.engine.engine_protocol import NBEST, Engine
from mtcore.engine.phrases.pruning import FEW_TRANSLATIONS
from mtcore.errors import LopsideError
from pipeline.experiments.full.corpus_stages import CorpusStages
from pipeline.experiments.full.options import Translation
from pipeline.experiments.full.systems import (
    NEXT_ORDERS,
    OTHER_SUBWORDS,
    SystemDesign,
    pooled_systems,
)
from pipeline.experiments.model_plan import PlannedModel, rescoring_models
from pipeline.experiments.rescoring_plan import rescoring_run
from rescoring.models.model_table import WORD_MODELS
from tasks.framework.options import Options
from tasks.framework.stage import File, Stage
from tasks.stages.decoding import Decode
from tasks.stages.metric import ChooseMetric, Metric
from tasks.stages.rescoring import Choose, ChooseAgain, Lists, PoolLists, References
from tasks.stages.text import LearnPreprocessing
from tasks.stages.translation import DecoderSystem
from tasks.stages.word_models import OUTPUT, TextFiles
from third_party.engines.engine_table import ENGINES


class Member(NamedTuple):
    """A stage whose lists join a pool, and the preparation of the text in them."""

    decoded: Stage
    text: LearnPreprocessing


class SystemStages(ABC):
    """The stages of any run of a system, which a design and a seed name.

    With no `metric`, it is the user's or else the one that suits the baseline. `rivals` have other
    numbers of subwords, and their baselines can join the pool.
    """

    def __init__(
        self,
        options: Options,
        shared: CorpusStages,
        metric: Metric | None = None,
        rivals: Sequence["SystemStages"] = (),
    ) -> None:
        self.shared = shared
        self.rivals = rivals
        self._options = options
        self._settings: Translation = options.settings(Translation)
        most = options.given(ENGINES, "most_translations")
        if shared.is_little:  # which tunes several systems, in pieces that have many translations
            most = most or FEW_TRANSLATIONS
        self._engine: Engine = options.settings(ENGINES, most_translations=most)
        self._space = shared.corpus.workspace
        self._source, self._target = shared.sides()
        given = self._settings.metric
        self.metric = metric or (self._choose_metric() if given == "auto" else given)

    @abstractmethod
    def designs(self, has_lists: bool) -> list[SystemDesign]:
        """The systems that this engine can build, given whether it was seen to write lists."""

    @property
    def baseline(self) -> SystemDesign:
        return self.designs(has_lists=False)[0]

    def decoder(self, design: SystemDesign, seed: int) -> DecoderSystem | None:
        """The run's decoder, if it is phrase-based."""
        return None

    def learning_curve(self, seed: int) -> dict[float, File]:
        """The baseline's translation of dev from each share of the data, where that is cheap."""
        return {}

    def output(self, design: SystemDesign, seed: int, split: str) -> File:
        """The run's translation of dev or test."""
        if not design.rescored:
            return self._best(design, seed, split)
        run = self.rescoring(design, seed)
        return (
            run.final(OUTPUT)
            if split == "test"
            else ChooseAgain(self._space, run, run.dev) / OUTPUT
        )

    def rescoring(self, design: SystemDesign, seed: int) -> Choose:
        dev, test = (self._lists(design, seed, split) for split in ("dev", "test"))
        models = self._models
        references = References((self._target / "dev",))
        reorderer = None
        if design.reordered and self._settings.rescore_lop:
            if not any(model.can_draft for model in models):
                problem = "rescore_lop needs the links of Lopside's own seq2seq model"
                raise LopsideError(f"{problem}. Add it to rescore_models, with no model_pieces.")
            reorderer = self.shared.reorderer
        return rescoring_run(
            self._options, dev, test, references, models, seed, self.metric, reorderer
        )

    @property
    def _pairs(self) -> TextFiles:
        return TextFiles(self._target / "train", self._source / "train")

    @cached_property
    def word_models(self) -> list[PlannedModel]:
        """The neural models. They read the source in its own order, whatever the system."""
        return self._neural_models()

    def _neural_models(self, back: Decode | None = None) -> list[PlannedModel]:
        """With little data they are small, and no system is good enough to translate back."""
        is_little = self.shared.is_little
        preset = self._options.given(WORD_MODELS, "preset") or ("small" if is_little else "quick")
        monolingual = None if is_little else self.shared.monolingual
        return rescoring_models(self._options, self._pairs, monolingual, back, preset=preset)

    @property
    def _models(self) -> list[PlannedModel]:
        return [*self._language_models(), *self.word_models]

    def _lists(self, design: SystemDesign, seed: int, split: str) -> Lists:
        """The lists to rescore. The control's own are as long as the pool's."""
        count = 1 + len(self._pooled_systems) + self._pools_orders
        size = math.ceil(self._settings.rescore_nbest / count)
        if count > 1 and design.reordered:
            decoded, texts = zip(*self._pool(design, seed, split, size), strict=True)
            stage: Stage = PoolLists(self._space, decoded, texts, size)
        else:
            stage = self._decoded(design, seed, split, size * count)
        return Lists(stage / NBEST, self._source / split)

    def _pool(self, design: SystemDesign, seed: int, split: str, size: int) -> list[Member]:
        """The lists that the reordered system pools, the design's own first."""
        return [
            Member(stages._decoded(member, seed, split, size), stages.shared.preprocessing)
            for stages, member in [(self, design), *self._pooled_systems]
        ]

    @property
    def _pooled_systems(self) -> list[tuple["SystemStages", SystemDesign]]:
        names = self._settings.rescore_pool
        own = [(self, design) for design in pooled_systems(names, self.designs(has_lists=True))]
        return own + [(rival, rival.baseline) for rival in self.rivals if OTHER_SUBWORDS in names]

    @property
    def _pools_orders(self) -> bool:
        return self._settings.source_orders > 1 or NEXT_ORDERS in self._settings.rescore_pool

    def _best(self, design: SystemDesign, seed: int, split: str) -> File:
        """The run's translation with no rescoring."""
        return self._decoded(design, seed, split, 1) / OUTPUT

    @abstractmethod
    def _choose_metric(self) -> ChooseMetric:
        """The stage that finds whether the baseline is good enough for BLEU."""

    @abstractmethod
    def _decoded(self, design: SystemDesign, seed: int, split: str, nbest: int) -> Stage:
        """A stage that writes `OUTPUT` and `NBEST`."""

    @abstractmethod
    def _language_models(self) -> list[PlannedModel]:
        """The n-gram models that rescoring uses."""
