"""The `Steps` of a system that chooses among several translations of each segment."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

from lopside.system.manifest import ORDER_WEIGHTS, Manifest, Rescoring
from lopside.system.steps import Steps, encoded, text_of
from mtcore.formats.nbest import NbestList
from mtcore.formats.weights import read_weights
from mtcore.protection.text_rules import TextRules
from reorder.examples import Text
from reorder.order_lists import translate_next_orders, translate_orders
from reorder.reorderer import Reorderer
from rescoring.lists.feature_matrix import Table
from rescoring.lists.list_batches import LISTS_AT_ONCE, Batch
from rescoring.lists.pooling import in_pieces, pool_decoders
from rescoring.selection.chooser import Chooser
from third_party.segmenting import Segment, kept_of


class OrderSteps(Steps):
    """It translates several orders of the source."""

    def __init__(self, manifest: Manifest, folder: Path) -> None:
        super().__init__(manifest, folder)
        self._orders = manifest.source_orders
        self._chooser = Chooser(read_weights(folder / ORDER_WEIGHTS))

    def outputs(self, segments: Sequence[Segment]) -> list[tuple[str, float]]:
        steps = cast(Reorderer, self._reorderer), self._orders, self.first.source, self.first.decode
        return self._chooser.best_in(Table.of(translate_orders(text_of(segments), *steps)))


class RescoredSteps(Steps):
    """It pools its decoders' lists, and rescores them."""

    lines_at_once = LISTS_AT_ONCE

    def __init__(self, manifest: Manifest, folder: Path, rules: TextRules) -> None:
        super().__init__(manifest, folder)
        self._orders = manifest.source_orders
        self._rules = rules
        self._rescoring = cast(Rescoring, manifest.rescoring)
        self._rescorer = self._rescoring.rescorer({path.name: path for path in folder.iterdir()})

    def outputs(self, segments: Sequence[Segment]) -> list[tuple[str, float]]:
        text = text_of(segments)
        source = self.first.source
        words = list(map(source.recase, text.words))
        kept = [kept_of(sentence, source, self._rules) for sentence in words]
        batch = Batch(self._pool(text, segments), encoded(words, source), kept=kept)
        if self._reorderer and self._rescoring.reads_matrices:
            batch = batch._replace(matrices=[parts[0] for parts in self._reorderer.matrices(text)])
        chooser = self._rescorer.chooser
        return chooser.best_in(chooser.table_of(self._rescorer.expander.run([batch])))

    def _pool(self, text: Text, segments: Sequence[Segment]) -> list[NbestList]:
        size, first = self._rescoring.nbest, self.first
        found = []
        for decoder in self._decoders:
            lists = self._lists(decoder, text, segments, size)
            found.append([in_pieces(entries, decoder.target, first.target) for entries in lists])
        if self._reorderer and self._orders > 1:
            steps = self._reorderer, self._orders, first.source, first.decode
            found.append(translate_next_orders(text, *steps, size))
        if len(found) == 1:
            return found[0]
        return [pool_decoders(row, size) for row in zip(*found, strict=True)]
