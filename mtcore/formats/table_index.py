"""A phrase table in small gzip members, with an index of the members that hold each source phrase.

Any tool reads such a table as plain gzip. The members that an input needs are a table too, so
filtering takes no pass over the whole file.
"""

import gzip
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from mtcore.formats.phrase_table import source_phrases
from mtcore.io.reading import read_blocks
from mtcore.kernels.arrays import Array, ranges
from mtcore.kernels.bytetext import as_array

_LINES_IN_MEMBER = 100


def write_indexed(table: Path, copy: Path) -> None:
    phrases = list[Array]()
    members = list[Array]()
    offsets = [0]
    with copy.open("wb") as out:
        for text, hashes in _members(table):
            phrases.append(np.unique(hashes))
            members.append(np.full(len(phrases[-1]), len(offsets) - 1, np.int32))
            offsets.append(offsets[-1] + out.write(gzip.compress(text, 1, mtime=0)))
    keys = np.concatenate(phrases)
    order = np.argsort(keys, kind="stable")
    arrays = keys[order], np.concatenate(members)[order], np.array(offsets)
    for path, array in zip(_index_files(copy), arrays, strict=True):
        np.save(path, array, allow_pickle=False)


def is_indexed(table: Path) -> bool:
    """Whether a table has an index that was made for its present size."""
    files = _index_files(table)
    return all(map(Path.exists, files)) and np.load(files[-1], "r")[-1] == table.stat().st_size


def write_excerpt(table: Path, wanted: Array, excerpt: Path) -> None:
    """A table with all the lines of the wanted source phrases, given as hashes, and some others."""
    keys, members, offsets = (np.load(path, "r") for path in _index_files(table))
    starts, ends = (np.searchsorted(keys, wanted, side) for side in ("left", "right"))
    with table.open("rb") as whole, excerpt.open("wb") as out:
        for member in np.union1d(members[ranges(starts, ends - starts).values], [0]):  # never empty
            whole.seek(offsets[member])
            out.write(whole.read(offsets[member + 1] - offsets[member]))


def _members(table: Path) -> Iterator[tuple[bytes, Array]]:
    for block in read_blocks(table):
        hashes, starts = source_phrases(as_array(block.data))
        for first, end in pairwise([*range(0, len(hashes), _LINES_IN_MEMBER), len(hashes)]):
            yield block.data[starts[first] : starts[end]], hashes[first:end]


def _index_files(table: Path) -> list[Path]:
    return [table.with_name(f"{table.name}.{part}.npy") for part in ("keys", "members", "offsets")]
