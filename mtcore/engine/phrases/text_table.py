"""A phrase table and any reordering table in Moses' text format, as a decoder reads them."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtcore.engine.phrases.binary_table import ORIENTATION_SCORES, BinaryTable, Rows
from mtcore.formats.phrase_table import Entries, read_table, source_phrases
from mtcore.formats.table_index import is_indexed, write_excerpt
from mtcore.io.reading import read_blocks
from mtcore.kernels.arrays import Array
from mtcore.kernels.bytetext import as_array
from mtcore.kernels.hashing import Index, build_index, find_all, hash_rows, mix_arrays
from mtcore.kernels.quantisation import coded


class TextTable(NamedTuple):
    phrases: Path
    reordering: Path | None
    width: int  # the number of translation scores

    def entries(self, wanted: Index) -> tuple[Entries, Array]:
        """The entries, and their orientation scores: 0 for an unlisted pair, as in Moses."""
        table = _read(self.phrases, wanted, self.width)
        scores = np.zeros((len(table.sources), ORIENTATION_SCORES), np.float32)
        if self.reordering:
            listed = _read(self.reordering, wanted, ORIENTATION_SCORES)
            keys, known = (mix_arrays(hash_rows(t.targets), t.sources) for t in (table, listed))
            rows = find_all(build_index(known), keys)
            scores[rows >= 0] = listed.scores[rows[rows >= 0]]
        return table, scores

    def in_binary(self) -> BinaryTable:
        blocks = (source_phrases(as_array(block.data))[0] for block in read_blocks(self.phrases))
        everything = build_index(np.unique(np.concatenate(list(blocks))))
        table, orientations = self.entries(everything)
        order = np.argsort(table.sources, kind="stable")
        ids = find_all(build_index(np.fromiter(table.spellings, np.int64)), table.targets.values)
        levels, codes = coded(np.hstack([table.scores, orientations])[order])
        targets = table.targets.with_values(ids).take(order)
        rows = Rows(everything.keys[table.sources[order]], targets, codes)
        return BinaryTable.of(list(table.spellings.values()), [rows], levels)


def _read(table: Path, wanted: Index, width: int) -> Entries:
    if not is_indexed(table):
        return read_table(table, wanted, width)
    with tempfile.TemporaryDirectory() as scratch:
        write_excerpt(table, wanted.keys, excerpt := Path(scratch, table.name))
        return read_table(excerpt, wanted, width)
