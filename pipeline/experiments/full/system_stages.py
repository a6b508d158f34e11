"""The stages of each translation system of a `FullExperiment`, on either kind of engine."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

from mtcore.engine.engine_protocol import (
    NBEST,
    EndToEndEngine,
    Engine,
    PhraseBasedEngine,
    Tuning,
)
from mtcore.errors import LopsideError
from pipeline.experiments.full.corpus_stages import CorpusStages
from pipeline.experiments.full.options import Translation
from pipeline.experiments.full.systems import (
    NEXT_ORDERS,
    SystemDesign,
    end_to_end_systems,
    phrase_based_systems,
    pooled_systems,
)
from pipeline.experiments.model_plan import (
    PlannedModel,
    rescoring_models,
    text_for,
    word_model,
)
from pipeline.experiments.rescoring_plan import rescoring_run
from rescoring.models.ngram import NGRAM
from tasks.framework.options import Options
from tasks.framework.stage import File, Stage
from tasks.stages.end_to_end import RunEngine, TrainEngine
from tasks.stages.rescoring import Choose, ChooseOnDev, Lists, PoolLists, References
from tasks.stages.translation import (
    Decode,
    DecodeNextOrders,
    DecodeOrders,
    TrainLanguageModel,
    TrainTables,
    Tune,
)
from tasks.stages.word_models import OUTPUT, TextFiles

_ORDERS_TO_POOL = 5
"""Of each sentence, unless `source_orders` says otherwise."""


class SystemStages(ABC):
    """The stages of any run of a system, which a design and a seed name."""

    def __init__(self, options: Options, shared: CorpusStages, engine: Engine) -> None:
        self._options = options
        self._settings: Translation = options.settings(Translation)
        self._shared = shared
        self._engine = engine
        self._space = shared.corpus.workspace
        self._source, self._target = shared.sides()

    @staticmethod
    def of(options: Options, shared: CorpusStages, engine: Engine) -> "SystemStages":
        kind = EndToEndStages if isinstance(engine, EndToEndEngine) else PhraseBasedStages
        return kind(options, shared, engine)

    @abstractmethod
    def designs(self, has_lists: bool) -> list[SystemDesign]:
        """The systems that this engine can build, given whether it was seen to write lists."""

    def tuned(self, design: SystemDesign, seed: int) -> Tune | None:
        """The run's tuned decoder, if it is phrase-based."""
        return None

    def output(self, design: SystemDesign, seed: int, split: str) -> File:
        """The run's translation of dev or test."""
        if not design.rescored:
            return self._best(design, seed, split)
        run = self.rescoring(design, seed)
        return run.final(OUTPUT) if split == "test" else ChooseOnDev(self._space, run) / OUTPUT

    def rescoring(self, design: SystemDesign, seed: int) -> Choose:
        dev, test = (
            Lists(self._lists(design, seed, split) / NBEST, self._source / split)
            for split in ("dev", "test")
        )
        models = [*self._language_models(), *self.word_models]
        references = References((self._target / "dev",))
        reorderer = None
        if design.reordered and self._settings.rescore_lop:
            if not any(model.can_draft for model in models):
                problem = "rescore_lop needs the links of Lopside's own seq2seq model"
                raise LopsideError(f"{problem}. Add it to rescore_models, with no model_pieces.")
            reorderer = self._shared.reorderer
        return rescoring_run(self._options, dev, test, references, models, seed, reorderer)

    @cached_property
    def word_models(self) -> list[PlannedModel]:
        """The neural models. They read the source in its own order, whatever the system."""
        text = TextFiles(self._target / "train", self._source / "train")
        return rescoring_models(self._options, text, self._shared.monolingual)

    def _lists(self, design: SystemDesign, seed: int, split: str) -> Stage:
        """The stage with the lists to rescore. The control's own are as long as the pool's."""
        count = 1 + len(self._pooled_systems) + self._pools_orders
        size = math.ceil(self._settings.rescore_nbest / count)
        if count > 1 and design.reordered:
            return PoolLists(self._space, tuple(self._pool(design, seed, split, size)), size)
        return self._decoded(design, seed, split, size * count)

    def _pool(self, design: SystemDesign, seed: int, split: str, size: int) -> list[Stage]:
        """The stages whose lists the reordered system pools, the design's own first."""
        members = design, *self._pooled_systems
        return [self._decoded(member, seed, split, size) for member in members]

    @property
    def _pooled_systems(self) -> list[SystemDesign]:
        return pooled_systems(self._settings.rescore_pool, self.designs(has_lists=True))

    @property
    def _pools_orders(self) -> bool:
        return self._settings.source_orders > 1 or NEXT_ORDERS in self._settings.rescore_pool

    def _best(self, design: SystemDesign, seed: int, split: str) -> File:
        """The run's translation with no rescoring."""
        return self._decoded(design, seed, split, 1) / OUTPUT

    @abstractmethod
    def _decoded(self, design: SystemDesign, seed: int, split: str, nbest: int) -> Stage:
        """A stage that writes `OUTPUT` and `NBEST`."""

    @abstractmethod
    def _language_models(self) -> list[PlannedModel]:
        """The n-gram models that rescoring uses."""


class PhraseBasedStages(SystemStages):
    _engine: PhraseBasedEngine

    def designs(self, has_lists: bool) -> list[SystemDesign]:
        has_pieces = self._shared.preprocessing.pieces
        return phrase_based_systems(self._engine.has_lop_feature and not has_pieces)

    def tuned(self, design: SystemDesign, seed: int) -> Tune:
        source, target = self._shared.sides(design.reordered)
        links = self._shared.table_links(design.reordered)
        optimiser = self._options.given(Tuning, "optimiser") or self._engine.default_optimiser
        ngrams, *others = self._ngrams
        return Tune(
            self._space,
            TrainTables(self._space, self._engine, source, target, links),
            ngrams,
            msd=design.msd,
            ordering=self._shared.reorderer if design.lop_feature else None,
            distortion_limit=self._settings.distortion_limit,
            pop_limit=self._settings.pop_limit,
            tuning=self._options.settings(Tuning, optimiser=optimiser, seed=seed),
            second_model=others[0] if others else None,
        )

    def _best(self, design: SystemDesign, seed: int, split: str) -> File:
        count = self._settings.source_orders
        if not (design.reordered and count > 1):
            return super()._best(design, seed, split)
        stage = DecodeOrders(self._space, self.tuned(design, seed), self._shared.reorderer, count)
        return stage / (OUTPUT if split == "test" else split)

    def _pool(self, design: SystemDesign, seed: int, split: str, size: int) -> list[Stage]:
        pool = super()._pool(design, seed, split, size)
        if self._pools_orders:
            count = self._settings.source_orders
            system = self.tuned(design, seed), self._shared.reorderer
            count = count if count > 1 else _ORDERS_TO_POOL
            pool.append(DecodeNextOrders(self._space, *system, count, split, size))
        return pool

    def _decoded(self, design: SystemDesign, seed: int, split: str, nbest: int) -> Stage:
        return Decode(self._space, self.tuned(design, seed), split, nbest)

    def _language_models(self) -> list[PlannedModel]:
        return [PlannedModel(NGRAM, model.file) for model in self._ngrams]

    @property
    def _ngrams(self) -> list[TrainLanguageModel]:
        """That of the pairs, and any that also has the monolingual text."""
        texts = filter(None, (self._target, self._shared.monolingual))
        order = self._settings.lm_order
        return [TrainLanguageModel(self._space, self._engine, text, order) for text in texts]


class EndToEndStages(SystemStages):
    _engine: EndToEndEngine

    def designs(self, has_lists: bool) -> list[SystemDesign]:
        if self._settings.source_orders > 1:
            raise LopsideError("source_orders needs a phrase-based engine. Leave it out.")
        if NEXT_ORDERS in self._settings.rescore_pool:
            raise LopsideError(f"{NEXT_ORDERS} needs a phrase-based engine. Leave it out.")
        return end_to_end_systems(self._engine.writes_lists or has_lists)

    def _decoded(self, design: SystemDesign, seed: int, split: str, nbest: int) -> RunEngine:
        """The stage that runs the engine.

        All systems ask for lists of one size, since that may set the engine's beam.
        """
        engine = self._engine
        sides = self._shared.sides(design.reordered)
        model = TrainEngine(self._space, engine.trainer, engine.training_files, *sides, seed)
        size = self._settings.rescore_nbest if engine.writes_lists else 1
        return RunEngine(self._space, engine, engine.translation_files, model, split, size)

    def _language_models(self) -> list[PlannedModel]:
        text = text_for(NGRAM, TextFiles(self._target / "train"), self._shared.monolingual)
        return [word_model(self._options, NGRAM, *text, order=self._settings.lm_order)]
