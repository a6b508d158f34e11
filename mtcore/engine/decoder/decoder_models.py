"""A system's language models and tables, opened once for any number of inputs."""

import tempfile
from collections.abc import Callable, Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from mtcore.engine.ngram.automaton import NgramModel
from mtcore.engine.ngram.binary_model import load_language_model
from mtcore.engine.phrases.binary_table import ORIENTATION_SCORES, TRANSLATION_SCORES, BinaryTable
from mtcore.formats.moses_ini import TRANSLATION, System
from mtcore.formats.phrase_table import Entries, read_table
from mtcore.formats.table_index import is_indexed, write_excerpt
from mtcore.io.binary_copy import BinaryCopy
from mtcore.kernels.arrays import Array
from mtcore.kernels.hashing import SEED, Index, build_index, find_all, hash_rows, mix_arrays
from mtcore.text.vocabulary import Vocabulary


class DecoderModels:
    def __init__(
        self, system: System, open_model: Callable[[Path], NgramModel] = load_language_model
    ) -> None:
        self.language_models = list(map(open_model, system.language_models.values()))
        self._system = system
        self._width = len(system.weights[TRANSLATION])
        copy = BinaryCopy.find(*system.tables)
        self._binary = BinaryTable(copy) if copy and self._width == TRANSLATION_SCORES else None

    def entries(self, wanted: Index) -> tuple[Entries, Array]:
        """The entries, and their orientation scores: 0 for an unlisted pair, as in Moses."""
        if self._binary:
            return self._binary.entries(wanted)
        table = _read(self._system.phrase_table, wanted, self._width)
        scores = np.zeros((len(table.sources), ORIENTATION_SCORES), np.float32)
        if self._system.reordering_table:
            listed = _read(self._system.reordering_table, wanted, ORIENTATION_SCORES)
            keys, known = (mix_arrays(hash_rows(t.targets), t.sources) for t in (table, listed))
            rows = find_all(build_index(known), keys)
            scores[rows >= 0] = listed.scores[rows[rows >= 0]]
        return table, scores

    def known_words(self, words: Sequence[str]) -> set[str]:
        """Those that have an entry of their own in the phrase table."""
        keys = mix_arrays(np.full(len(words), SEED), hash_rows(Vocabulary(words).spellings()))
        wanted = build_index(keys)
        if self._binary:
            table, _ = self._binary.entries(wanted)
        else:
            table = _read(self._system.phrase_table, wanted, self._width)
        return set(compress(words, np.isin(find_all(wanted, keys), table.sources)))


def _read(table: Path, wanted: Index, width: int) -> Entries:
    if not is_indexed(table):
        return read_table(table, wanted, width)
    with tempfile.TemporaryDirectory() as scratch:
        write_excerpt(table, wanted.keys, excerpt := Path(scratch, table.name))
        return read_table(excerpt, wanted, width)
