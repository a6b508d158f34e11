"""The stages of each translation system of a `FullExperiment`, on either kind of engine."""

from abc import ABC, abstractmethod
from functools import cached_property

from mtcore.engine.engine_protocol import (
    LANGUAGE_MODEL,
    NBEST,
    EndToEndEngine,
    Engine,
    PhraseBasedEngine,
    Tuning,
)
from mtcore.errors import LopsideError
from pipeline.experiments.full.corpus_stages import CorpusStages
from pipeline.experiments.full.options import Translation
from pipeline.experiments.full.systems import SystemDesign, end_to_end_systems, phrase_based_systems
from pipeline.experiments.rescoring_plan import PlannedModel, rescoring_run, word_model
from pipeline.experiments.shared_options import RescoringRuns
from rescoring.models.ngram import NGRAM
from tasks.framework.options import Options
from tasks.framework.stage import File, Stage
from tasks.stages.end_to_end import RunEngine, TrainEngine
from tasks.stages.rescoring import Choose, ChooseOnDev, Lists, References
from tasks.stages.translation import Decode, DecodeOrders, TrainLanguageModel, TrainTables, Tune
from tasks.stages.word_models import OUTPUT, TextFiles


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
        size = self._settings.rescore_nbest
        dev, test = (
            Lists(self._decoded(design, seed, split, size) / NBEST, self._source / split)
            for split in ("dev", "test")
        )
        models = [self._language_model(), *self.word_models]
        return rescoring_run(
            self._options, dev, test, References((self._target / "dev",)), models, seed
        )

    @cached_property
    def word_models(self) -> list[PlannedModel]:
        """The neural models. They read the source in its own order, whatever the system."""
        text = TextFiles(self._target / "train", self._source / "train")
        kinds = self._options.settings(RescoringRuns).kinds
        return [word_model(self._options, kind, text) for kind in kinds]

    def _best(self, design: SystemDesign, seed: int, split: str) -> File:
        """The run's translation with no rescoring."""
        return self._decoded(design, seed, split, 1) / OUTPUT

    @abstractmethod
    def _decoded(self, design: SystemDesign, seed: int, split: str, nbest: int) -> Stage:
        """A stage that writes `OUTPUT` and `NBEST`."""

    @abstractmethod
    def _language_model(self) -> PlannedModel:
        """The n-gram model that rescoring uses."""


class PhraseBasedStages(SystemStages):
    _engine: PhraseBasedEngine

    def designs(self, has_lists: bool) -> list[SystemDesign]:
        has_pieces = self._shared.preprocessing.pieces
        return phrase_based_systems(self._engine.has_lop_feature and not has_pieces)

    def tuned(self, design: SystemDesign, seed: int) -> Tune:
        source, target = self._shared.sides(design.reordered)
        links = self._shared.table_links(design.reordered)
        optimiser = self._options.given(Tuning, "optimiser") or self._engine.default_optimiser
        return Tune(
            self._space,
            TrainTables(self._space, self._engine, source, target, links),
            self._ngrams,
            msd=design.msd,
            ordering=self._shared.reorderer if design.lop_feature else None,
            distortion_limit=self._settings.distortion_limit,
            pop_limit=self._settings.pop_limit,
            tuning=self._options.settings(Tuning, optimiser=optimiser, seed=seed),
        )

    def _best(self, design: SystemDesign, seed: int, split: str) -> File:
        count = self._settings.source_orders
        if not (design.reordered and count > 1):
            return super()._best(design, seed, split)
        stage = DecodeOrders(self._space, self.tuned(design, seed), self._shared.reorderer, count)
        return stage / (OUTPUT if split == "test" else split)

    def _decoded(self, design: SystemDesign, seed: int, split: str, nbest: int) -> Stage:
        return Decode(self._space, self.tuned(design, seed), split, nbest)

    def _language_model(self) -> PlannedModel:
        return PlannedModel(NGRAM, self._ngrams / LANGUAGE_MODEL)

    @property
    def _ngrams(self) -> TrainLanguageModel:
        return TrainLanguageModel(self._space, self._engine, self._target, self._settings.lm_order)


class EndToEndStages(SystemStages):
    _engine: EndToEndEngine

    def designs(self, has_lists: bool) -> list[SystemDesign]:
        if self._settings.source_orders > 1:
            raise LopsideError("source_orders needs a phrase-based engine. Leave it out.")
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

    def _language_model(self) -> PlannedModel:
        text = TextFiles(self._target / "train")
        return word_model(self._options, NGRAM, text, order=self._settings.lm_order)
