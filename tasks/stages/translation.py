"""Stages that train, tune and run a phrase-based system, on either engine."""

from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from mtcore.engine import engine_protocol
from mtcore.engine.engine_protocol import (
    NBEST,
    AlignedFiles,
    Decoding,
    PhraseBasedEngine,
    Source,
    Tuning,
)
from mtcore.formats import moses_ini
from mtcore.formats.nbest_files import read_nbest, write_nbest
from mtcore.formats.weights import Weights, write_weights
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_json, write_lines
from mtcore.kernels.arrays import Array
from mtcore.text.corpus import versions
from mtcore.text.tokens import write_sentences
from mtcore.tuning.mert import normalised
from reorder.order_lists import ORDER, translate_next_orders, translate_orders
from reorder.reorderer import Reorderer
from rescoring.lists.added_features import TOTAL
from rescoring.lists.feature_matrix import Table
from rescoring.lists.references import AS_IT_IS
from tasks.framework.shards import Sharded, Share
from tasks.framework.stage import File, Stage, Value
from tasks.stages.reordering import TrainReorderer
from tasks.stages.text import EngineText, Preprocess
from tasks.stages.word_models import OUTPUT
from third_party.preparation import Preparation

_ORDER_WEIGHTS = (100.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.0)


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


class Tune(Stage):
    """A tuned `moses.ini`, and `tuning.json`, which says whether anything beat the start weights.

    With `ordering`, that model's LOP matrix is a feature of the decoder.
    """

    tables: TrainTables = Value()
    language_model: TrainLanguageModel = Value()
    msd: bool = Value()
    ordering: TrainReorderer | None = Value()
    distortion_limit: int = Value()
    pop_limit: int = Value()
    tuning: Tuning = Value()
    second_model: TrainLanguageModel | None = Value(default=None)

    uses_threads = True

    def build(self, folder: Path) -> None:
        starts = moses_ini.START_WEIGHTS.items()
        weights = {name: row for name, row in starts if self.msd or name != moses_ini.REORDERING}
        if self.second_model:
            half = (weights[moses_ini.LANGUAGE_MODEL][0] / 2,)
            weights |= {moses_ini.LANGUAGE_MODEL: half, moses_ini.SECOND_MODEL: half}
        system = moses_ini.System(
            self.tables.folder / engine_protocol.PHRASE_TABLE,
            self.language_model.file.path,
            self.tables.folder / engine_protocol.REORDERING_TABLE if self.msd else None,
            weights | ({moses_ini.LINEAR_ORDERING: (0.1,)} if self.ordering else {}),
            self.distortion_limit,
            pop_limit=self.pop_limit,
            second_model=self.second_model.file.path if self.second_model else None,
        )
        dev = Source(self.tables.source.folder / "dev", self.matrices("dev"))
        references = versions(self.tables.target.folder / "dev")
        job = self.workspace.job(folder)
        tuned = self.tables.engine.tune(system, dev, references, self.tuning, job)
        moses_ini.write_ini(replace(system, weights=tuned), folder / "moses.ini")
        write_json(folder / "tuning.json", {"is_tuned": not _are_alike(tuned, system.weights)})

    @property
    def is_tuned(self) -> bool:
        return self.read_json("tuning.json")["is_tuned"]

    def matrices(self, split: str) -> list[list[Array]] | None:
        return self.ordering.load().matrices(self.ordering.source(split)) if self.ordering else None


def _are_alike(first: Weights, second: Weights) -> bool:
    """Whether the weights differ only in scale."""
    names = [name for name in second if name != moses_ini.UNKNOWN_PENALTY]
    one, other = (np.concatenate([weights[name] for name in names]) for weights in (first, second))
    return np.allclose(normalised(one), normalised(other), atol=1e-5)


class Decode(Sharded):
    """A split's n-best lists, and the best of each as `OUTPUT`."""

    system: Tune = Value()
    split: str = Value()
    nbest: int = Value()

    uses_threads = True

    def build_share(self, folder: Path, share: Share) -> None:
        lines = read_lines(self.system.tables.source.folder / self.split)
        rows = share.of(len(lines))
        source = folder / "source"
        if not rows:
            return
        write_lines(source, (lines[row] for row in rows))
        system = moses_ini.read_ini(self.system.folder / "moses.ini")
        matrices = self.system.matrices(self.split)
        text = Source(source, matrices and matrices[rows.start : rows.stop])
        self.system.tables.engine.decode(system, text, self.nbest, self.workspace.job(folder))
        write_sentences(folder / OUTPUT, (best.tokens for best, *_ in read_nbest(folder / NBEST)))
        if rows.start:  # the decoder counted from 0
            lists = enumerate(read_nbest(folder / NBEST), rows.start)
            write_nbest(
                folder / NBEST, ([e._replace(sentence=k) for e in found] for k, found in lists)
            )


class _SeveralOrders(Stage):
    system: Tune = Value()
    reorderer: TrainReorderer = Value()
    count: int = Value()

    uses_threads = True

    def _steps(self) -> tuple[Reorderer, int, Preparation, Decoding]:
        tables = self.system.tables
        system = moses_ini.read_ini(self.system.folder / "moses.ini")
        decode = tables.engine.start(system, self.workspace.threads)
        preparation = cast(Preprocess, tables.source).preprocessing.of("source")
        return self.reorderer.load(), self.count, preparation, decode


class DecodeNextOrders(_SeveralOrders):
    """A split's `NBEST` lists from the orders that come after the reorderer's best."""

    split: str = Value()
    nbest: int = Value()

    def build(self, folder: Path) -> None:
        text = self.reorderer.source(self.split)
        write_nbest(folder / NBEST, translate_next_orders(text, *self._steps(), self.nbest))


class DecodeOrders(_SeveralOrders):
    """The test `OUTPUT` and the `dev` output from several orders, and the `weights` that choose."""

    def build(self, folder: Path) -> None:
        tables = self.system.tables
        steps = self._steps()
        texts = map(self.reorderer.source, ("dev", "test"))
        dev, test = (Table.of(translate_orders(text, *steps)) for text in texts)
        candidates = dev.candidates(AS_IT_IS.read(versions(tables.target.folder / "dev")), "bleu")
        trials: list[Weights] = [{TOTAL: (1.0,), ORDER: (weight,)} for weight in _ORDER_WEIGHTS]
        weights = max(trials, key=lambda trial: candidates.merit_of(dev.choose(trial)))
        write_weights(folder / "weights", weights)
        for name, table in (("dev", dev), (OUTPUT, test)):
            write_lines(folder / name, (table.texts[row] for row in table.choose(weights)))
