"""From segments to an engine's output: reordering, decoding, pooling and rescoring."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from lopside.system.decoders import OpenDecoder, open_decoders
from lopside.system.manifest import ORDER_WEIGHTS, REORDERER, Manifest
from mtcore.formats.nbest import NbestList
from mtcore.formats.weights import read_weights
from mtcore.protection.text_rules import TextRules
from mtcore.text.tokens import Sentence, split_tokens
from reorder.examples import Text
from reorder.order_lists import translate_next_orders, translate_orders
from reorder.permutations import permute
from reorder.reorderer import Reorderer
from rescoring.lists.feature_matrix import Table
from rescoring.lists.list_batches import Batch
from rescoring.lists.pooling import in_pieces, pool_decoders
from rescoring.selection.chooser import Chooser
from third_party.preparation import Preparation
from third_party.segmenting import Segment, kept_of, with_wraps_together


class Steps:
    """Those that the experiment took for its test set. A call changes nothing in them."""

    def __init__(self, manifest: Manifest, folder: Path, rules: TextRules) -> None:
        self._manifest = manifest
        self._rules = rules
        self._decoders = open_decoders(manifest, folder)
        self.first = self._decoders[0]
        uses_reorderer = any(d.reads_reordered or d.reads_matrices for d in self._decoders)
        self._reorderer = Reorderer.load(folder / REORDERER) if uses_reorderer else None
        paths = {path.name: path for path in folder.iterdir()}
        self._rescorer = manifest.rescoring and manifest.rescoring.rescorer(paths)
        has_orders = manifest.source_orders > 1 and not manifest.rescoring
        self._order_chooser = Chooser(read_weights(folder / ORDER_WEIGHTS)) if has_orders else None

    def outputs(self, segments: Sequence[Segment]) -> list[tuple[str, float]]:
        """Each segment's translation in the engine's own spelling, and its score."""
        tags = [segment.tags for segment in segments if segment.tags is not None]
        text = Text([segment.words for segment in segments], tags or None)
        count = self._manifest.source_orders
        decode, source = self.first.decode, self.first.source
        if self._reorderer and self._order_chooser:
            lists = translate_orders(text, self._reorderer, count, source, decode)
            return self._order_chooser.best_in(Table.of(lists))
        rescoring = self._manifest.rescoring
        size = rescoring.nbest if rescoring else 1
        found = [self._lists(decoder, text, segments, size) for decoder in self._decoders]
        if self._reorderer and count > 1:
            found.append(translate_next_orders(text, self._reorderer, count, source, decode, size))
        lists = found[0]
        if len(found) > 1:
            lists = [pool_decoders(row, size) for row in zip(*found, strict=True)]
        if not self._rescorer:
            return [(best.text, best.total) for best, *_ in lists]
        words = list(map(source.recase, text.words))
        kept = [kept_of(sentence, source, self._rules) for sentence in words]
        batch = Batch(lists, _encode(words, source), kept=kept)
        if self._reorderer and rescoring and rescoring.reads_matrices:
            batch = batch._replace(matrices=[parts[0] for parts in self._reorderer.matrices(text)])
        chooser = self._rescorer.chooser
        return chooser.best_in(chooser.table_of(self._rescorer.expander.run([batch])))

    def engine_input(
        self, text: Text, decoder: OpenDecoder, segments: Sequence[Segment] = ()
    ) -> list[Sentence]:
        words = list(map(decoder.source.recase, text.words))
        if self._reorderer and decoder.reads_reordered:
            words = permute(words, with_wraps_together(self._reorderer.orders(*text), segments))
        return _encode(words, decoder.source)

    def _lists(
        self, decoder: OpenDecoder, text: Text, segments: Sequence[Segment], size: int
    ) -> list[NbestList]:
        model = self._reorderer
        matrices = model.matrices(text) if model and decoder.reads_matrices else None
        lists = decoder.decode(self.engine_input(text, decoder, segments), matrices, size)
        return [in_pieces(entries, decoder.target, self.first.target) for entries in lists]


def _encode(sentences: Iterable[Sentence], source: Preparation) -> list[Sentence]:
    return [split_tokens(source.encode(sentence)) for sentence in sentences]
