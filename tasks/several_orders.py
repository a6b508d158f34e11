"""Translate several of the reorderer's best orders, so that a wrong move can be taken back."""

from pathlib import Path

import numpy as np

from mtcore.engine.engine_protocol import NBEST, Source
from mtcore.formats.moses_ini import read_ini
from mtcore.formats.nbest import NbestList, read_nbest
from mtcore.formats.weights import Weights, write_weights
from mtcore.io.writing import write_lines
from mtcore.text.tokens import MAX_TOKENS
from reorder.lop.kbest import Scored, best_orders
from rescoring.nbest.added_features import TOTAL
from rescoring.nbest.feature_matrix import Table, read_references
from tasks.framework.stage import Stage, Value
from tasks.reordering_stages import TrainReorderer
from tasks.translation_stages import Tune
from tasks.word_model_stages import OUTPUT

_ORDER = "Order0"
_ORDER_WEIGHTS = (100.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.0)


class DecodeOrders(Stage):
    """The test `OUTPUT`, chosen by the decoder's score and the order's, with dev's `weights`."""

    system: Tune = Value()
    reorderer: TrainReorderer = Value()
    count: int = Value()

    uses_threads = True

    def build(self, folder: Path) -> None:
        dev, test = (Table.of(self._translate(split, folder)) for split in ("dev", "test"))
        scoring = read_references([self.system.tables.target.folder / "dev"])
        candidates = dev.candidates(scoring, "bleu")
        trials: list[Weights] = [{TOTAL: (1.0,), _ORDER: (weight,)} for weight in _ORDER_WEIGHTS]
        weights = max(trials, key=lambda trial: candidates.merit_of(dev.choose(trial)))
        write_weights(folder / "weights", weights)
        write_lines(folder / OUTPUT, (test.texts[row] for row in test.choose(weights)))

    def _translate(self, split: str, folder: Path) -> list[NbestList]:
        """For each sentence, the best translation of each order."""
        tables, orders = self.system.tables, self._orders(split)
        preprocessor = tables.source.preprocessing.of("source")
        sentences = map(preprocessor.recase, self.reorderer.source(split).words)
        lines = (
            preprocessor.encode([words[position] for position in order])
            for words, found in zip(sentences, orders, strict=True)
            for _, order in found
        )
        write_lines(folder / "source", lines)
        system, job = read_ini(self.system.folder / "moses.ini"), self.workspace.job(folder)
        tables.engine.decode(system, Source(folder / "source"), 1, job)
        best = iter([entries[0] for entries in read_nbest(folder / NBEST)])
        return [[next(best).with_features({_ORDER: [s.score]}) for s in found] for found in orders]

    def _orders(self, split: str) -> list[list[Scored]]:
        """The model's own order comes first. An over-long sentence has no other."""
        model, text = self.reorderer.load(), self.reorderer.source(split)
        firsts = model.orders(*text)
        orders = [[Scored(0.0, tuple(order))] for order in firsts.rows()]
        rows = np.flatnonzero((text.lengths > 1) & (text.lengths <= MAX_TOKENS)).tolist()
        for row, problem in zip(rows, model.problems(text.take(rows)), strict=True):
            orders[row] = best_orders(problem, firsts.row(row), self.count)
        return orders
