"""`system.json`: how an exported system translates, and the files that it has for that."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from mtcore.errors import LopsideError
from mtcore.io.writing import write_json
from tasks.export.format_1 import format_1_preparation
from tasks.framework.work_directory import is_whole, sizes_of
from third_party.preparation import Preparation

MANIFEST = "system.json"
FORMAT = 2

# The files of a system. Each is there only if the system needs it.
INI = "moses.ini"
REORDERER = "reorderer.lop"
ORDER_WEIGHTS = "orders.weights"
SEARCH_WEIGHTS = "search.weights"
FINAL_WEIGHTS = "rerank.weights"


class Rescoring(NamedTuple):
    nbest: int
    models: list[str]  # their files
    expansion: dict[str, Any] | None  # the values of an `Expansion`
    left_out: list[str]  # the features of the steps that did not help on dev


class Manifest(NamedTuple):
    name: str
    engine: str
    reordered: bool
    source_orders: int = 1
    rescoring: Rescoring | None = None
    format_1: dict[str, Any] | None = None
    """The `languages`, `tokenize` and `casing` of a system from before preparations."""

    def preparation(self, folder: Path, side: str) -> Preparation:
        if self.format_1:
            return format_1_preparation(self.format_1, folder, side)
        return Preparation.load(folder / f"{side}.json")

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"rescoring": self.rescoring and self.rescoring._asdict()}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Manifest":
        if "casing" in values:
            old = {key: values[key] for key in ("languages", "tokenize", "casing")}
            values = {key: values[key] for key in values if key not in old} | {"format_1": old}
        rescoring = Rescoring(**values["rescoring"]) if values["rescoring"] else None
        return cls(**values)._replace(rescoring=rescoring)

    def save(self, folder: Path) -> None:
        """Once all the other files are in the folder."""
        names = (str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file())
        content = {"format": FORMAT, "system": self.as_json(), "files": sizes_of(folder, names)}
        write_json(folder / MANIFEST, content)

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        path, remedy = folder / MANIFEST, "Copy or export the system again"
        if not path.is_file():
            raise LopsideError(f"{folder} has no {MANIFEST}. Give a folder from `lopside export`.")
        try:
            content = json.loads(path.read_bytes())
            if content["format"] > FORMAT:
                raise LopsideError(f"{path} has format {content['format']}. Upgrade Lopside.")
            for name, size in content["files"].items():
                if not is_whole(folder, {name: size}):
                    raise LopsideError(f"{folder / name} is missing or has changed. {remedy}.")
            return cls.from_json(content["system"])
        except (ValueError, KeyError, TypeError, AttributeError):
            raise LopsideError(f"{path} is damaged. {remedy}.") from None
