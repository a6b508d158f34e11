"""Translate with an exported system, by the steps that the experiment took for its test set."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

from lopside.system.manifest import ORDER_WEIGHTS, REORDERER, Manifest
from mtcore.engine.engine_protocol import Decoding, PhraseBasedEngine
from mtcore.errors import LopsideError
from mtcore.formats.bitext import side_in_batches
from mtcore.formats.moses_ini import LINEAR_ORDERING, read_ini
from mtcore.formats.nbest import NbestList
from mtcore.formats.parallel_reader import ParallelReader
from mtcore.formats.weights import read_weights
from mtcore.kernels.threads import batched, slices
from mtcore.text.tokens import (
    Sentence,
    api_lines,
    split_api_lines,
    split_tokens,
    split_words,
    unescape,
)
from reorder.examples import Text
from reorder.order_lists import translate_next_orders, translate_orders
from reorder.permutations import permute
from reorder.reorderer import Reorderer
from rescoring.lists.feature_matrix import Table
from rescoring.lists.list_batches import LISTS_AT_ONCE, Batch
from rescoring.lists.pooling import in_pieces, pool_decoders
from third_party.engines.engine_table import ENGINES
from third_party.preparation import Preparation

_LINES_AT_ONCE = 10 * LISTS_AT_ONCE


class _Decoder(NamedTuple):
    """A running decoder, with how its text is cut, and what it needs of the reorderer."""

    decode: Decoding
    source: Preparation
    target: Preparation
    reads_reordered: bool
    reads_matrices: bool

    @classmethod
    def start(
        cls, engine: PhraseBasedEngine, manifest: Manifest, folder: Path, ini: str, threads: int
    ) -> Self:
        system = read_ini(folder / ini)
        source, target = (manifest.preparation(folder, side, ini) for side in ("source", "target"))
        needs = manifest.decoders[ini], LINEAR_ORDERING in system.weights
        return cls(engine.start(system, threads), source, target, *needs)


class Translator:
    """A system from `lopside export`, loaded once for any number of calls."""

    def __init__(self, folder: str | Path, threads: int = 1) -> None:
        self._folder = folder = Path(folder)
        self._manifest = manifest = Manifest.load(folder)
        self._threads = threads
        engine = ENGINES.from_options(manifest._asdict())
        if not isinstance(engine, PhraseBasedEngine):
            raise LopsideError(f"{folder} is no phrase-based system. Export it again.")
        self._decoders = [
            _Decoder.start(engine, manifest, folder, ini, threads) for ini in manifest.decoders
        ]
        self._source = self._decoders[0].source
        self._target = self._decoders[0].target
        uses_reorderer = any(d.reads_reordered or d.reads_matrices for d in self._decoders)
        self._reorderer = Reorderer.load(folder / REORDERER) if uses_reorderer else None
        paths = {path.name: path for path in folder.iterdir()}
        self._rescorer = manifest.rescoring and manifest.rescoring.rescorer(paths)

    def translate(self, lines: Sequence[str], tags: Sequence[str] | None = None) -> list[str]:
        """A line for each line, which may be raw or tokenised.

        A system that was trained with a file of tags needs a line of `tags` for each.
        """
        labels = None if tags is None else split_api_lines(tags, split_words)
        text = self._read(api_lines(lines), labels)
        text.check_tags()
        parts = batched(range(len(text.words)), _LINES_AT_ONCE)
        return [line for rows in parts for line in self._translate(text.take(rows))]

    def stream(
        self, path: Path | None, tags: Path | None = None, encoding: str = "utf-8"
    ) -> Iterator[list[str]]:
        """Batches of translations of a file or of standard input, as soon as their lines come."""
        tag_file = ParallelReader(tags, path, encoding, has_labels=True)
        done = 0
        for arrived in side_in_batches(path, "source", encoding, self._source.language):
            for lines in batched(arrived, _LINES_AT_ONCE):
                text = self._read(list(lines), tag_file.beside(lines))
                text.check_tags(tags, done + 1)
                yield self._translate(text)
                done += len(lines)
        tag_file.finish()

    def _read(self, lines: list[str], tags: list[Sentence] | None) -> Text:
        if tags is None:
            return Text(list(map(self._source.plain_words, lines)))
        text = Text.of_tagged(list(map(unescape, lines)), tags, self._source)
        return text._replace(words=list(map(self._source.standard, text.words)))

    def _translate(self, text: Text) -> list[str]:
        outputs = (self._target.decode(split_tokens(line)) for line in self._outputs(text))
        return list(map(self._target.write, outputs))

    def _outputs(self, text: Text) -> Iterable[str]:
        """The translations, in the engine's own spelling."""
        count = self._manifest.source_orders
        decode = self._decoders[0].decode
        rescoring = self._manifest.rescoring
        if self._reorderer and count > 1 and not rescoring:
            table = Table.of(translate_orders(text, self._reorderer, count, self._source, decode))
            rows = table.choose(read_weights(self._folder / ORDER_WEIGHTS))
            return (table.texts[row] for row in rows)
        words = list(map(self._source.recase, text.words))
        size = rescoring.nbest if rescoring else 1
        found = [self._lists(decoder, text, words, size) for decoder in self._decoders]
        if self._reorderer and count > 1:
            found.append(
                translate_next_orders(text, self._reorderer, count, self._source, decode, size)
            )
        lists = found[0]
        if len(found) > 1:
            lists = [pool_decoders(row, size) for row in zip(*found, strict=True)]
        if not self._rescorer:
            return (" ".join(entries[0].tokens) for entries in lists)
        sources = _encode(words, self._source)
        matrices = []
        if self._reorderer and rescoring and rescoring.reads_matrices:
            matrices = [pieces[0] for pieces in self._reorderer.matrices(text)]
        parts = slices(len(lists), LISTS_AT_ONCE)
        batches = (Batch(lists[at], sources[at], matrices[at]) for at in parts)
        return chain.from_iterable(self._rescorer.choose(batches, self._threads))

    def _lists(
        self, decoder: _Decoder, text: Text, words: list[Sentence], size: int
    ) -> list[NbestList]:
        """One decoder's lists for a text, whose `words` have the engine's letter case."""
        model = self._reorderer
        if model and decoder.reads_reordered:
            words = permute(words, model.orders(*text, self._threads))
        matrices = model.matrices(text) if model and decoder.reads_matrices else None
        lists = decoder.decode(_encode(words, decoder.source), matrices, size)
        return [in_pieces(entries, decoder.target, self._target) for entries in lists]


def _encode(sentences: Iterable[Sentence], source: Preparation) -> list[Sentence]:
    return [split_tokens(source.encode(sentence)) for sentence in sentences]
