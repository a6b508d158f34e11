"""The stages of each translation system of a `FullExperiment`, on either kind of engine."""

from functools import cached_property
from typing import TYPE_CHECKING

from mtcore.engine.engine_protocol import (
    LANGUAGE_MODEL,
    NBEST,
    EndToEndEngine,
    Engine,
    PhraseBasedEngine,
    Tuning,
)
from mtcore.errors import LopsideError
from pipeline.experiments.systems import SystemDesign, end_to_end_systems, phrase_based_systems
from rescoring.models.ngram import NGRAM
from tasks.end_to_end_stages import RunEngine, TrainEngine
from tasks.framework.stage import File, Stage
from tasks.rescoring_stages import Lists, References, Rerank, RerankDev
from tasks.translation_stages import Decode, DecodeOrders, TrainLanguageModel, TrainTables, Tune
from tasks.word_model_stages import OUTPUT, TextFiles

if TYPE_CHECKING:
    from pipeline.experiments.full_experiment import FullExperiment


class SystemStages:
    """A design and a seed make one run of a system."""

    def __init__(self, experiment: "FullExperiment", engine: Engine) -> None:
        self._experiment, self._engine, self._space = experiment, engine, experiment.workspace
        self._source, self._target = experiment.sides(experiment.preprocessing, None)

    @staticmethod
    def of(experiment: "FullExperiment", engine: Engine) -> "SystemStages":
        kind = EndToEndStages if isinstance(engine, EndToEndEngine) else PhraseBasedStages
        return kind(experiment, engine)

    @property
    def designs(self) -> list[SystemDesign]:
        """Those that this engine can build."""
        raise NotImplementedError

    def output(self, design: SystemDesign, seed: int, split: str) -> File:
        """The run's translation of dev or test."""
        if not design.rescored:
            return self._best(design, seed, split)
        run = self.reranked(design, seed)
        return run.final(OUTPUT) if split == "test" else RerankDev(self._space, run) / OUTPUT

    def reranked(self, design: SystemDesign, seed: int) -> Rerank:
        size, references = self._experiment.rescore_nbest, References((self._target / "dev",))
        dev, test = (
            Lists(self._decoded(design, seed, split, size) / NBEST, self._source / split)
            for split in ("dev", "test")
        )
        models = [(NGRAM, self._language_model), *self.word_models]
        return self._experiment.reranked(dev, test, references, models, seed)

    @cached_property
    def word_models(self) -> list[tuple[str, File]]:
        """They read the source in its own order, and so owe nothing to the reorderer."""
        experiment, text = (
            self._experiment,
            TextFiles(self._target / "train", self._source / "train"),
        )
        return [(kind, experiment.word_model(kind, text)) for kind in experiment.model_kinds]

    def _best(self, design: SystemDesign, seed: int, split: str) -> File:
        raise NotImplementedError

    def _decoded(self, design: SystemDesign, seed: int, split: str, nbest: int) -> Stage:
        """A stage that writes `OUTPUT` and `NBEST`."""
        raise NotImplementedError

    @property
    def _language_model(self) -> File:
        raise NotImplementedError


class PhraseBasedStages(SystemStages):
    _engine: PhraseBasedEngine

    @property
    def designs(self) -> list[SystemDesign]:
        return phrase_based_systems(self._engine.has_lop_feature and not self._experiment.subwords)

    def tuned(self, design: SystemDesign, seed: int) -> Tune:
        experiment = self._experiment
        text = experiment.preprocessing, experiment.orders if design.reordered else None
        corpus = *experiment.sides(*text), experiment.table_links(*text)
        optimiser = experiment.optimiser or self._engine.default_optimiser
        return Tune(
            self._space,
            TrainTables(self._space, self._engine, *corpus),
            self._language_model.stage,
            msd=design.msd,
            ordering=experiment.reorderer if design.lop_feature else None,
            distortion_limit=experiment.distortion_limit,
            pop_limit=experiment.pop_limit,
            tuning=experiment.settings(Tuning, optimiser=optimiser, seed=seed),
        )

    def _best(self, design: SystemDesign, seed: int, split: str) -> File:
        experiment, count = self._experiment, self._experiment.source_orders
        if not (design.reordered and count > 1):
            return self._decoded(design, seed, split, 1) / OUTPUT
        stage = DecodeOrders(self._space, self.tuned(design, seed), experiment.reorderer, count)
        return stage / (OUTPUT if split == "test" else split)

    def _decoded(self, design: SystemDesign, seed: int, split: str, nbest: int) -> Stage:
        return Decode(self._space, self.tuned(design, seed), split, nbest)

    @property
    def _language_model(self) -> File:
        order = self._experiment.lm_order
        return TrainLanguageModel(self._space, self._engine, self._target, order) / LANGUAGE_MODEL


class EndToEndStages(SystemStages):
    _engine: EndToEndEngine

    @property
    def designs(self) -> list[SystemDesign]:
        """An engine that promises no lists may still have written some."""
        if self._experiment.source_orders > 1:
            raise LopsideError("source_orders needs a phrase-based engine. Leave it out.")
        first = self._decoded(end_to_end_systems(False)[0], self._experiment.seed, "test", 1)
        return end_to_end_systems(self._engine.writes_lists or first.has_lists)

    def _best(self, design: SystemDesign, seed: int, split: str) -> File:
        return self._decoded(design, seed, split, 1) / OUTPUT

    def _decoded(self, design: SystemDesign, seed: int, split: str, nbest: int) -> RunEngine:
        """The size of its lists may set the engine's beam, so all systems ask for the same."""
        experiment, engine = self._experiment, self._engine
        orders = experiment.orders if design.reordered else None
        sides = experiment.sides(experiment.preprocessing, orders)
        model = TrainEngine(self._space, engine.trainer, engine.training_files, *sides, seed)
        size = experiment.rescore_nbest if engine.writes_lists else 1
        return RunEngine(self._space, engine, engine.translation_files, model, split, size)

    @property
    def _language_model(self) -> File:
        text = TextFiles(self._target / "train")
        return self._experiment.word_model(NGRAM, text, order=self._experiment.lm_order)
