"""Saved models: one safetensors file of arrays with a JSON header, and never a pickle."""

import json
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mtcore.errors import LopsideError
from mtcore.io.reading import regular_file
from mtcore.io.writing import open_output
from mtcore.kernels.arrays import Array

FORMAT_VERSION = 3

_BULKY = {"words", "encoder", "preparations"}
"""Keys of a header that are stored as tensors of JSON, since a header holds at most 100 MB."""
_HEADER = "header "

History = list[dict[str, float]]
"""Dev figures after each pass of training, which a model's header keeps."""


@dataclass(frozen=True)
class ModelFile:
    """`header` holds whatever is no array, and how the model was trained.

    A checksum covers both, since kernels take what a model says on trust.
    """

    kind: str
    header: dict[str, Any]
    arrays: dict[str, Array]

    def save(self, path: Path) -> None:
        arrays = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        for key in _BULKY & set(self.header):
            text = json.dumps(self.header[key], ensure_ascii=False)
            arrays[_HEADER + key] = np.frombuffer(text.encode(errors="surrogatepass"), np.uint8)
        header = {key: value for key, value in self.header.items() if key not in _BULKY}
        content = {"kind": self.kind, "header": header}
        description = {"format": FORMAT_VERSION, "crc32": _checksum(content, arrays), **content}
        with open_output(path, compress=False) as stream:
            stream.write(save(arrays, {"lopside": json.dumps(description)}))

    @classmethod
    def load(cls, path: Path, kinds: Collection[str]) -> "ModelFile":
        """Open a model, which must be of one of the given kinds."""
        try:
            with safe_open(regular_file(path), "np") as file:
                description = json.loads((file.metadata() or {})["lopside"])
                _check_version(path, int(description["format"]))
                content = {key: description[key] for key in ("kind", "header")}
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                if description.get("crc32") not in (None, _checksum(content, arrays)):
                    raise _unreadable(path)
            for key in (key for key in _BULKY if _HEADER + key in arrays):
                content["header"][key] = json.loads(arrays.pop(_HEADER + key).tobytes())
        except OSError:
            raise LopsideError(f"Cannot read the model {path}. Check the path.") from None
        except (SafetensorError, KeyError, TypeError, ValueError):
            raise _unreadable(path) from None
        if content["kind"] not in kinds:
            raise LopsideError(
                f"{path} is a {content['kind']} model. Give one of: {', '.join(kinds)}."
            )
        return cls(**content, arrays=arrays)

    @classmethod
    @contextmanager
    def opened(cls, path: Path, kinds: Collection[str]) -> Iterator["ModelFile"]:
        """For building a model from a file: a part that is missing or misshapen is our error."""
        file = cls.load(path, kinds)
        try:
            yield file
        except (KeyError, IndexError, TypeError, ValueError, RuntimeError):
            raise _unreadable(path) from None


def is_safetensors(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(9)[5:] == b"\0\0\0{"


def _checksum(content: dict[str, Any], arrays: dict[str, Array]) -> int:
    checksum = zlib.crc32(json.dumps(content).encode())
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name} {array.dtype.str} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.reshape(-1).view(np.uint8).data, checksum)
    return checksum


def _check_version(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise LopsideError(
            f"{path} has format version {version}, and this Lopside reads up to "
            f"{FORMAT_VERSION}. Upgrade Lopside."
        )


def _unreadable(path: Path) -> LopsideError:
    with path.open("rb") as file:
        is_ours = b'"lopside"' in file.read(64)
    if is_ours:
        return LopsideError(f"{path} is cut short or damaged. Copy or train the model again.")
    return LopsideError(f"{path} is not a Lopside model. Give a file that Lopside trained.")
