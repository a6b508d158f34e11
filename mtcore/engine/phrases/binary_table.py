"""The phrase and reordering tables as a few arrays, sorted by the hash of the source phrase."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mtcore.formats.phrase_table import Entries
from mtcore.io.model_file import ModelFile
from mtcore.kernels.arrays import Array, Ragged, ranges
from mtcore.kernels.hashing import Index, hash_rows
from mtcore.kernels.quantisation import narrowest
from mtcore.text.vocabulary import spellings_of

PHRASES = "phrases"
TRANSLATION_SCORES = 4
ORIENTATION_SCORES = 6


class Rows(NamedTuple):
    """Some entries of a table, by rising hash."""

    sources: Array
    targets: Ragged  # word ids
    codes: Array  # [entry, score]: the number of its level


@dataclass(frozen=True)
class BinaryTable:
    vocabulary: list[str]
    sources: Array  # the hash of each distinct source phrase
    sizes: Array  # its number of entries
    lengths: Array  # of each entry's target phrase
    words: Array
    codes: Array  # [entry, score]: the translation scores, and then those of the orientations
    levels: Array  # the natural log that each code stands for

    @classmethod
    def of(cls, vocabulary: list[str], parts: Sequence[Rows], levels: Array) -> Self:
        sources, sizes = np.unique(np.concatenate([p.sources for p in parts]), return_counts=True)
        targets = Ragged.join(part.targets for part in parts)
        codes = np.concatenate([part.codes for part in parts])
        sizes, lengths, words = map(narrowest, (sizes, targets.lengths, targets.values))
        return cls(vocabulary, sources, sizes, lengths, words, codes, levels)

    @classmethod
    def load(cls, file: ModelFile) -> Self:
        return cls(list(map(sys.intern, file.header["words"])), **file.arrays)

    def as_file(self) -> ModelFile:
        names = ("sources", "sizes", "lengths", "words", "codes", "levels")
        arrays = {name: getattr(self, name) for name in names}
        return ModelFile(PHRASES, {"words": self.vocabulary}, arrays)

    def entries(self, wanted: Index) -> tuple[Entries, Array]:
        """What `read_table` finds in the phrase table, and each entry's orientation scores."""
        order = np.argsort(wanted.keys)  # which is far kinder to the cache
        places = np.searchsorted(self.sources, wanted.keys[order]).clip(max=len(self.sources) - 1)
        is_found = self.sources[places] == wanted.keys[order]
        places = places[is_found]
        rows = _runs(self._first_entries, places)
        words = self.words[_runs(self._first_words, places).values]
        used = np.flatnonzero(np.bincount(words)).tolist()
        spellings = dict(
            zip(self._hashes[used].tolist(), map(self.vocabulary.__getitem__, used), strict=True)
        )
        scores, orientations = np.hsplit(
            self.levels.take(self.codes.take(rows.values, axis=0)), [-ORIENTATION_SCORES]
        )
        sources = np.repeat(order[is_found], rows.lengths).astype(np.int32)
        targets = Ragged.from_lengths(self._hashes[words], self.lengths[rows.values])
        return Entries(sources, targets, scores, spellings), orientations

    @cached_property
    def _first_entries(self) -> Array:
        return _narrow_offsets(self.sizes)

    @cached_property
    def _first_words(self) -> Array:
        return _narrow_offsets(self.lengths)[self._first_entries]

    @cached_property
    def _hashes(self) -> Array:
        return hash_rows(spellings_of(self.vocabulary))


def _runs(offsets: Array, rows: Array) -> Ragged:
    return ranges(offsets[rows], offsets[rows + 1] - offsets[rows])


def _narrow_offsets(lengths: Array) -> Array:
    offsets = np.concatenate(
        [[0], lengths], dtype=np.min_scalar_type(lengths.sum()), casting="unsafe"
    )
    return np.cumsum(offsets, out=offsets)
