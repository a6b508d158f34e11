"""Stages that train and tune a phrase-based system, on either engine."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtcore.engine import engine_protocol
from mtcore.engine.engine_protocol import AlignedFiles, PhraseBasedEngine, Source, Tuning
from mtcore.formats import moses_ini
from mtcore.formats.weights import Weights
from mtcore.io.writing import write_json
from mtcore.kernels.arrays import Array
from mtcore.text.corpus import versions
from mtcore.tuning.mert import normalised
from tasks.framework.stage import File, Stage, Value
from tasks.stages.metric import Metric, name_of_metric
from tasks.stages.reordering import TrainReorderer
from tasks.stages.text import EngineText


class TrainLanguageModel(Stage):
    engine: PhraseBasedEngine = Value()
    text: Stage = Value(description="any stage with a `train` file")
    order: int = Value()

    holds_corpus = True

    @property
    def file(self) -> File:
        return self / engine_protocol.LANGUAGE_MODEL

    def build(self, folder: Path) -> None:
        job = self.workspace.job(folder)
        self.engine.train_language_model(self.text.folder / "train", self.order, job)


class TrainTables(Stage):
    """Both tables. A system with distance reordering leaves the second unused."""

    engine: PhraseBasedEngine = Value()
    source: EngineText = Value()
    target: EngineText = Value()
    links: Stage = Value()

    uses_threads = holds_corpus = True

    def build(self, folder: Path) -> None:
        sides = self.source.folder / "train", self.target.folder / "train"
        corpus = AlignedFiles(*sides, self.links.folder / "train.links")
        self.engine.train_tables(corpus, True, self.workspace.job(folder))


class DecoderParts(NamedTuple):
    """All of a phrase-based system but its weights."""

    tables: TrainTables
    language_models: tuple[TrainLanguageModel, ...]  # one or two
    distortion_limit: int
    pop_limit: int
    msd: bool = True
    ordering: TrainReorderer | None = None  # whose LOP matrix is a feature

    def with_start_weights(self) -> moses_ini.System:
        starts = moses_ini.START_WEIGHTS.items()
        weights = {name: row for name, row in starts if self.msd or name != moses_ini.REORDERING}
        first, *others = (model.file.path for model in self.language_models)
        if others:
            half = (weights[moses_ini.LANGUAGE_MODEL][0] / 2,)
            weights |= {moses_ini.LANGUAGE_MODEL: half, moses_ini.SECOND_MODEL: half}
        return moses_ini.System(
            self.tables.folder / engine_protocol.PHRASE_TABLE,
            first,
            self.tables.folder / engine_protocol.REORDERING_TABLE if self.msd else None,
            weights | ({moses_ini.LINEAR_ORDERING: (0.1,)} if self.ordering else {}),
            self.distortion_limit,
            pop_limit=self.pop_limit,
            second_model=others[0] if others else None,
            early_distortion=self.tables.engine.has_early_distortion,
        )

    def like(self, other: moses_ini.System) -> moses_ini.System:
        """The system of these parts, with another's weights and search limits."""
        return replace(
            self.with_start_weights(),
            weights=other.weights,
            stack_size=other.stack_size,
            pop_limit=other.pop_limit,
        )

    def matrices(self, split: str) -> list[list[Array]] | None:
        return self.ordering.load().matrices(self.ordering.source(split)) if self.ordering else None


class DecoderSystem(Stage):
    """A `moses.ini`."""

    parts: DecoderParts = Value()

    def read(self) -> moses_ini.System:
        return moses_ini.read_ini(self.folder / "moses.ini")


class StartWeights(DecoderSystem):
    """The system before tuning."""

    def build(self, folder: Path) -> None:
        moses_ini.write_ini(self.parts.with_start_weights(), folder / "moses.ini")


class Tune(DecoderSystem):
    """The tuned system, and `tuning.json`, which says whether anything beat the start weights."""

    tuning: Tuning = Value()
    metric: Metric = Value()
    quickens: bool = Value(default=False, description="choose the pop limit on dev too")

    version = 3
    uses_threads = True

    def build(self, folder: Path) -> None:
        system = self.parts.with_start_weights()
        tables = self.parts.tables
        dev = Source(tables.source.folder / "dev", self.parts.matrices("dev"))
        references = versions(tables.target.folder / "dev")
        tuning = replace(self.tuning, metric=name_of_metric(self.metric))
        job = self.workspace.job(folder)
        tuned = replace(system, weights=tables.engine.tune(system, dev, references, tuning, job))
        if self.quickens:
            tuned = tables.engine.quickened(tuned, dev, references, tuning.metric, job)
        moses_ini.write_ini(tuned, folder / "moses.ini")
        is_tuned = not _are_alike(tuned.weights, system.weights)
        write_json(folder / "tuning.json", {"is_tuned": is_tuned})

    @property
    def is_tuned(self) -> bool:
        return self.read_json("tuning.json")["is_tuned"]


class KeepWeights(DecoderSystem):
    """Parts that were trained again, with the weights and limits of the first system."""

    first: DecoderSystem = Value()

    def build(self, folder: Path) -> None:
        moses_ini.write_ini(self.parts.like(self.first.read()), folder / "moses.ini")


def _are_alike(first: Weights, second: Weights) -> bool:
    """Whether the weights differ only in scale."""
    names = [name for name in second if name != moses_ini.UNKNOWN_PENALTY]
    one, other = (np.concatenate([weights[name] for name in names]) for weights in (first, second))
    return np.allclose(normalised(one), normalised(other), atol=1e-5)
