"""Saved models: one safetensors file of arrays with a JSON header, and never a pickle."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from isal.isal_zlib import crc32
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mtcore.errors import LopsideError
from mtcore.io.reading import regular_file
from mtcore.io.stored_settings import current_settings
from mtcore.io.writing import open_output
from mtcore.kernels.arrays import Array

FORMAT_VERSION = 3

_BULKY = {"words", "encoder", "preparations", "parts"}
"""Keys of a header that are stored as tensors of JSON, since a header holds at most 100 MB."""
_HEADER = "header "

History = list[dict[str, float]]
"""Dev figures after each pass of training, which a model's header keeps."""


@dataclass(frozen=True)
class ModelFile:
    """A saved model: its arrays, and a `header` with all else, such as how it was trained.

    A checksum covers both, since kernels take what a model says on trust.
    """

    kind: str
    header: dict[str, Any]
    arrays: dict[str, Array]
    parts: Sequence["ModelFile"] = ()
    """Other models that it holds, such as a rescorer's word models."""

    def save(self, path: Path) -> None:
        header = dict(self.header)
        named = dict(self.arrays)
        for number, part in enumerate(self.parts):
            header.setdefault("parts", []).append({"kind": part.kind, "header": part.header})
            named |= {f"{number}/{name}": array for name, array in part.arrays.items()}
        arrays = {name: np.ascontiguousarray(array) for name, array in named.items()}
        for key in _BULKY & set(header):
            text = json.dumps(header.pop(key), ensure_ascii=False)
            arrays[_HEADER + key] = np.frombuffer(text.encode(errors="surrogatepass"), np.uint8)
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
        return cls._of(content, arrays, description["format"])

    @classmethod
    def _of(cls, content: dict[str, Any], arrays: dict[str, Array], version: int) -> "ModelFile":
        header = content["header"]
        parts = []
        if training := header.get("training"):
            header["training"] = current_settings(training, version)
        for number, part in enumerate(header.pop("parts", ())):
            names = [name for name in arrays if name.startswith(f"{number}/")]
            own = {name.partition("/")[2]: arrays.pop(name) for name in names}
            parts.append(cls._of(part, own, version))
        return cls(content["kind"], header, arrays, parts)

    @classmethod
    @contextmanager
    def opened(cls, path: Path, kinds: Collection[str]) -> Iterator["ModelFile"]:
        """The file, in a context that reports any missing or misshapen content as damage."""
        file = cls.load(path, kinds)
        try:
            yield file
        except (KeyError, IndexError, TypeError, ValueError, RuntimeError):
            raise _unreadable(path) from None


def is_safetensors(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(9)[5:] == b"\0\0\0{"


def checksum_of(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = crc32(block, checksum)
    return checksum


def _checksum(content: dict[str, Any], arrays: dict[str, Array]) -> int:
    checksum = crc32(json.dumps(content).encode())
    for name, array in sorted(arrays.items()):
        checksum = crc32(f"{name} {array.dtype.str} {array.shape}".encode(), checksum)
        checksum = crc32(array.reshape(-1).view(np.uint8).data, checksum)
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
