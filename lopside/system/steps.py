"""From segments to an engine's output: reordering and decoding."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from lopside.system.decoders import OpenDecoder, open_decoders
from lopside.system.manifest import REORDERER, Manifest
from mtcore.formats.nbest import NbestList
from mtcore.text.tokens import Sentence, split_tokens
from reorder.examples import Text
from reorder.permutations import permute
from reorder.reorderer import Reorderer
from third_party.preparation import Preparation
from third_party.segmenting import Segment, with_wraps_together


class Steps:
    """Those that the experiment took for its test set. A call changes nothing in them."""

    lines_at_once = 100

    def __init__(self, manifest: Manifest, folder: Path) -> None:
        self._decoders = open_decoders(manifest, folder)
        self.first = self._decoders[0]
        uses_reorderer = any(d.reads_reordered or d.reads_matrices for d in self._decoders)
        self._reorderer = Reorderer.load(folder / REORDERER) if uses_reorderer else None

    def outputs(self, segments: Sequence[Segment]) -> list[tuple[str, float]]:
        """Each segment's translation in the engine's own spelling, and its score."""
        lists = self._lists(self.first, text_of(segments), segments, 1)
        return [(best.text, best.total) for best, *_ in lists]

    def engine_input(
        self, text: Text, decoder: OpenDecoder, segments: Sequence[Segment] = ()
    ) -> list[Sentence]:
        words = list(map(decoder.source.recase, text.words))
        if self._reorderer and decoder.reads_reordered:
            words = permute(words, with_wraps_together(self._reorderer.orders(*text), segments))
        return encoded(words, decoder.source)

    def _lists(
        self, decoder: OpenDecoder, text: Text, segments: Sequence[Segment], size: int
    ) -> list[NbestList]:
        model = self._reorderer
        matrices = model.matrices(text) if model and decoder.reads_matrices else None
        return decoder.decode(self.engine_input(text, decoder, segments), matrices, size)


def text_of(segments: Sequence[Segment]) -> Text:
    tags = [segment.tags for segment in segments if segment.tags is not None]
    return Text([segment.words for segment in segments], tags or None)


def encoded(sentences: Iterable[Sentence], source: Preparation) -> list[Sentence]:
    return [split_tokens(source.encode(sentence)) for sentence in sentences]
