"""Saved models: one safetensors file of arrays with a JSON header, and never a pickle."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mtcore.arrays import Array
from mtcore.errors import LopsideError
from mtcore.writing import staged

FORMAT_VERSION = 1


@dataclass(frozen=True)
class ModelFile:
    """`header` holds whatever is no array, and how the model was trained."""

    kind: str
    header: dict[str, Any]
    arrays: dict[str, Array]

    def save(self, path: Path) -> None:
        description = {"format": FORMAT_VERSION, "kind": self.kind, "header": self.header}
        arrays = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        with staged(path) as draft:
            draft.write_bytes(save(arrays, {"lopside": json.dumps(description)}))

    @classmethod
    def load(cls, path: Path, kinds: Collection[str]) -> "ModelFile":
        """Open a model, which must be of one of the given kinds."""
        try:
            with safe_open(path, "np") as file:
                description = json.loads((file.metadata() or {})["lopside"])
                version, kind = int(description["format"]), description["kind"]
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except OSError:
            raise LopsideError(f"Cannot read the model {path}. Check the path.") from None
        except (SafetensorError, KeyError, TypeError, ValueError):
            raise _unreadable(path) from None
        if version > FORMAT_VERSION:
            raise LopsideError(
                f"{path} has format version {version}, and this Lopside reads up to "
                f"{FORMAT_VERSION}. Upgrade Lopside."
            )
        if kind not in kinds:
            raise LopsideError(f"{path} is a {kind} model. Give one of: {', '.join(kinds)}.")
        return cls(kind, description["header"], arrays)


def _unreadable(path: Path) -> LopsideError:
    with path.open("rb") as file:
        is_ours = b'"lopside"' in file.read(64)
    if is_ours:
        return LopsideError(f"{path} is cut short or damaged. Copy or train the model again.")
    return LopsideError(f"{path} is not a Lopside model. Give a file that Lopside trained.")
