"""The phrase and reordering tables as one array, sorted by the hash of the source phrase."""

import numpy as np

from mtcore.formats.phrase_table import LOWEST_SCORE, Entries
from mtcore.io.binary_copy import BinaryCopy
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.hashing import Index, hash_rows
from mtcore.text.vocabulary import Vocabulary

TRANSLATION_SCORES = 4
ORIENTATION_SCORES = 6

_ENTRY = np.dtype(
    [
        ("target_at", "u4"),  # where the target phrase is in the corpus
        ("target_length", "u4"),
        ("probabilities", "f4", TRANSLATION_SCORES + ORIENTATION_SCORES),
    ]
)


def save_target(copy: BinaryCopy, corpus: Array, vocabulary: Vocabulary) -> None:
    copy.append("target", corpus.astype(np.int32))
    copy.save_words(vocabulary.words)


def append_entries(copy: BinaryCopy, pairs: Array, probabilities: Array) -> None:
    """Add `PAIR`s whose source hashes go on rising."""
    entries = np.empty(len(pairs), _ENTRY)
    entries["target_at"] = pairs["target_at"]
    entries["target_length"] = pairs["target_length"]
    entries["probabilities"] = probabilities
    copy.append("sources", pairs["source"])
    copy.append("entries", entries)


class BinaryTable:
    def __init__(self, copy: BinaryCopy) -> None:
        self._copy = copy
        self._vocabulary = Vocabulary(copy.words())
        self._hashes = hash_rows(self._vocabulary.spellings())

    def entries(self, wanted: Index) -> tuple[Entries, Array]:
        """What `read_table` finds in the phrase table, and each entry's orientation scores."""
        keys = self._copy.map("sources", np.int64)
        starts, ends = (np.searchsorted(keys, wanted.keys, side) for side in ("left", "right"))
        found = np.flatnonzero(ends > starts)
        entries = self._copy.read_runs("entries", _ENTRY, starts[found], ends[found])
        sources = np.repeat(found, (ends - starts)[found]).astype(np.int32)

        lengths = entries["target_length"]
        targets = Ragged.from_lengths(np.repeat(entries["target_at"], lengths), lengths)
        words = self._copy.map("target", np.int32)[targets.values + targets.positions()]
        hashes = self._hashes
        used = np.flatnonzero(np.bincount(words))
        spellings = {hashes.item(word): self._vocabulary.words[word] for word in used.tolist()}

        with np.errstate(divide="ignore"):
            scores = np.maximum(np.log(entries["probabilities"]), np.float32(LOWEST_SCORE))
        phrase, orientation = np.split(scores, [TRANSLATION_SCORES], axis=1)
        return Entries(sources, targets.with_values(hashes[words]), phrase, spellings), orientation
