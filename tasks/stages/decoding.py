"""Stages that run a phrase-based system."""

from pathlib import Path
from typing import cast

from mtcore.engine.engine_protocol import NBEST, Decoding, Source
from mtcore.formats.nbest_files import read_nbest, write_nbest
from mtcore.formats.weights import Weights, read_weights, write_weights
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.text.corpus import versions
from mtcore.text.tokens import write_sentences
from reorder.order_lists import ORDER, translate_next_orders, translate_orders
from reorder.reorderer import Reorderer
from rescoring.lists.added_features import TOTAL
from rescoring.lists.feature_matrix import Table
from rescoring.lists.references import AS_IT_IS
from tasks.framework.shards import Sharded, Share
from tasks.framework.stage import Stage, Value
from tasks.stages.metric import Metric, name_of_metric
from tasks.stages.reordering import TrainReorderer
from tasks.stages.text import Preprocess
from tasks.stages.translation import DecoderSystem
from tasks.stages.word_models import OUTPUT
from third_party.preparation import Preparation

_ORDER_WEIGHTS = (100.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.0)


class Decode(Sharded):
    """A split's n-best lists, and the best of each as `OUTPUT`."""

    system: DecoderSystem = Value()
    split: str = Value()
    nbest: int = Value()

    uses_threads = True

    def build_share(self, folder: Path, share: Share) -> None:
        lines = read_lines(self.system.parts.tables.source.folder / self.split)
        rows = share.of(len(lines))
        source = folder / "source"
        if not rows:
            return
        write_lines(source, (lines[row] for row in rows))
        system = self.system.read()
        matrices = self.system.parts.matrices(self.split)
        text = Source(source, matrices and matrices[rows.start : rows.stop])
        self.system.parts.tables.engine.decode(system, text, self.nbest, self.workspace.job(folder))
        write_sentences(folder / OUTPUT, (best.tokens for best, *_ in read_nbest(folder / NBEST)))
        if rows.start:  # the decoder counted from 0
            lists = enumerate(read_nbest(folder / NBEST), rows.start)
            write_nbest(
                folder / NBEST, ([e._replace(sentence=k) for e in found] for k, found in lists)
            )


class _SeveralOrders(Stage):
    system: DecoderSystem = Value()
    reorderer: TrainReorderer = Value()
    count: int = Value()

    uses_threads = True

    def _steps(self) -> tuple[Reorderer, int, Preparation, Decoding]:
        tables = self.system.parts.tables
        system = self.system.read()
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

    metric: Metric = Value()

    def build(self, folder: Path) -> None:
        steps = self._steps()
        texts = map(self.reorderer.source, ("dev", "test"))
        dev, test = (Table.of(translate_orders(text, *steps)) for text in texts)
        weights = self._weights(dev)
        write_weights(folder / "weights", weights)
        for name, table in (("dev", dev), (OUTPUT, test)):
            write_lines(folder / name, (table.texts[row] for row in table.choose(weights)))

    def _weights(self, dev: Table) -> Weights:
        scoring = AS_IT_IS.read(versions(self.system.parts.tables.target.folder / "dev"))
        candidates = dev.candidates(scoring, name_of_metric(self.metric))
        trials: list[Weights] = [{TOTAL: (1.0,), ORDER: (weight,)} for weight in _ORDER_WEIGHTS]
        return max(trials, key=lambda trial: candidates.merit_of(dev.choose(trial)))


class DecodeOrdersAgain(_SeveralOrders):
    """The test `OUTPUT` of a system that was trained again, by the `weights` of the first."""

    first: DecodeOrders = Value()

    def build(self, folder: Path) -> None:
        weights = read_weights(self.first.folder / "weights")
        test = Table.of(translate_orders(self.reorderer.source("test"), *self._steps()))
        write_weights(folder / "weights", weights)
        write_lines(folder / OUTPUT, (test.texts[row] for row in test.choose(weights)))
