"""Arrays that hold what some large text files hold, in a form that needs no parsing.

They lie in a folder beside the first file. Once a file has another size, they are passed over.
"""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from mtcore.io.writing import staged, write_json
from mtcore.kernels.arrays import Array

_SIZES = "sizes.json"


class BinaryCopy(NamedTuple):
    folder: Path

    @classmethod
    def find(cls, *originals: Path) -> "BinaryCopy | None":
        """The copy of these files, if there is one that is whole and current."""
        folder = _folder_of(originals[0])
        with suppress(OSError, ValueError):
            recorded = json.loads((folder / _SIZES).read_bytes())
            beside = all(file.parent == folder.parent for file in originals)
            unchanged = _sizes(originals).items() <= recorded["originals"].items()
            parts = _sizes(_parts(folder))
            if beside and unchanged and parts == recorded["parts"] and all(parts.values()):
                return cls(folder)
        return None

    @classmethod
    @contextmanager
    def written(cls, *originals: Path) -> Iterator["BinaryCopy"]:
        """An empty copy to add to. The originals must be finished when the block ends."""
        folder = _folder_of(originals[0])
        if (folder / _SIZES).exists():  # the copy of what these files replace
            shutil.rmtree(folder)
        with staged(folder) as draft:
            draft.mkdir()
            yield cls(draft)
            sizes = {"originals": _sizes(originals), "parts": _sizes(_parts(draft))}
            write_json(draft / _SIZES, sizes)

    def append(self, name: str, array: Array) -> None:
        with (self.folder / name).open("ab") as file:
            file.write(np.ascontiguousarray(array).view(np.uint8).data)

    def read(self, name: str, dtype: DTypeLike) -> Array:
        return np.fromfile(self.folder / name, dtype)

    def map(self, name: str, dtype: DTypeLike) -> Array:
        """An array whose pages are read as they are used."""
        return np.asarray(np.memmap(self.folder / name, dtype, "c"))

    def read_runs(self, name: str, dtype: np.dtype, starts: Array, ends: Array) -> Array:
        """Some runs of an array's items. Mapping it would also take in the pages around them."""
        data = bytearray()
        with (self.folder / name).open("rb", buffering=0) as file:
            for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
                file.seek(start * dtype.itemsize)
                data += file.read((end - start) * dtype.itemsize)
        return np.frombuffer(data, dtype)

    def save_words(self, words: list[str]) -> None:
        write_json(self.folder / "words.json", words)

    def words(self) -> list[str]:
        return json.loads((self.folder / "words.json").read_bytes())


def _folder_of(original: Path) -> Path:
    return original.with_name(f"{original.name}.bin")


def _parts(folder: Path) -> Iterator[Path]:
    return (file for file in folder.iterdir() if file.name != _SIZES)


def _sizes(files: Iterable[Path]) -> dict[str, int]:
    return {file.name: file.stat().st_size for file in files}
