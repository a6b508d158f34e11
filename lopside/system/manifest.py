"""`system.json`: how an exported system translates, and the files that it has for that."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from isal.isal_zlib import crc32

from lopside.system.format_1 import format_1_preparation, format_1_rules
from mtcore.errors import LopsideError
from mtcore.formats.moses_ini import System, read_ini
from mtcore.formats.weights import read_weights
from mtcore.io.model_file import checksum_of
from mtcore.io.writing import write_json
from mtcore.protection.text_rules import TextRules
from third_party.preparation import Preparation

if TYPE_CHECKING:
    from rescoring.rescorer import Rescorer

MANIFEST = "system.json"
FORMAT = 2
_REMEDY = "Copy or export the system again"

# The files of a system. Each is there only if the system needs it.
INI = "moses.ini"
RULES = "rules.json"
REORDERER = "reorderer.lop"
ORDER_WEIGHTS = "orders.weights"
# The parts of a rescorer, where they are files of their own.
SEARCH_WEIGHTS = "search.weights"
FINAL_WEIGHTS = "rerank.weights"


class Rescoring(NamedTuple):
    """The size of a system's lists, and its rescorer: in `RESCORER`, or else in parts.

    It is in parts in a work directory, and in a system of format 1.
    """

    nbest: int
    models: list[str] | None = None  # their files
    expansion: dict[str, Any] | None = None  # the values of an `Expansion`
    left_out: Sequence[str] = ()  # the features of the steps that did not help on dev
    reads_matrices: bool = False

    def rescorer(self, files: Mapping[str, Path]) -> "Rescorer":
        """Open the rescorer. `files` has the path of each of the system's files."""
        from rescoring.expansion.expander import Expander  # a plain system starts without these
        from rescoring.expansion.settings import Expansion
        from rescoring.models.model_files import load_model
        from rescoring.rescorer import RESCORER, Rescorer
        from rescoring.selection.chooser import Chooser

        if self.models is None:
            return Rescorer.load(files[RESCORER])
        expander = Expander(
            [load_model(files[name]) for name in self.models],
            Expansion.from_saved(self.expansion) if self.expansion else None,
            read_weights(files[SEARCH_WEIGHTS]) if SEARCH_WEIGHTS in files else None,
        )
        return Rescorer(expander, Chooser(read_weights(files[FINAL_WEIGHTS]), self.left_out))

    @property
    def parts(self) -> list[str]:
        """The names of the files that `RESCORER` takes the place of."""
        return [*(self.models or ()), SEARCH_WEIGHTS, FINAL_WEIGHTS]


class Manifest(NamedTuple):
    """The steps by which a system translates."""

    name: str
    engine: str
    reordered: bool
    source_orders: int = 1
    """With rescoring, the lists of all these orders but the first are the last of the pool."""
    rescoring: Rescoring | None = None
    pooled: Mapping[str, bool] = {}
    """For each other decoder whose lists are rescored, its ini, and whether it is `reordered`."""
    format_1: dict[str, Any] | None = None
    """The `languages`, `tokenize` and `casing` of a system from before preparations."""

    @property
    def decoders(self) -> dict[str, bool]:
        """As `pooled`, with the system's own decoder first."""
        return {INI: self.reordered, **self.pooled}

    def preparation(self, folder: Path, side: str, ini: str = INI) -> Preparation:
        """That of a decoder's text: the system's own, unless one lies beside the decoder's ini."""
        if self.format_1:
            return format_1_preparation(self.format_1, folder, side)
        own = (folder / ini).with_name(f"{side}.json")
        return Preparation.load(own if own.exists() else folder / own.name)

    def rules(self, folder: Path) -> TextRules:
        if self.format_1:
            return format_1_rules(self.preparation(folder, "source"))
        return TextRules.load(folder / RULES)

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
        """Write `MANIFEST`, once all the other files are in the folder."""
        files = sorted(file for file in folder.rglob("*") if file.is_file())
        checksums = {file.relative_to(folder).as_posix(): checksum_of(file) for file in files}
        content = {"system": self.as_json(), "checksums": checksums}
        write_json(folder / MANIFEST, {"format": FORMAT, "crc32": _checksum(content), **content})

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        """The manifest, once every file that it names is found whole."""
        path = folder / MANIFEST
        if not path.is_file():
            raise LopsideError(f"{folder} has no {MANIFEST}. Give a folder from `lopside export`.")
        try:
            content = json.loads(path.read_bytes())
            if (version := content.pop("format")) > FORMAT:
                raise LopsideError(f"{path} has format {version}. Upgrade Lopside.")
            if version == 1:  # which knew its files only by their sizes
                _check_files(folder, content["files"], lambda file: file.stat().st_size)
            elif content.pop("crc32") == _checksum(content):
                _check_files(folder, content["checksums"], checksum_of)
            else:
                raise ValueError
            return cls.from_json(content["system"])
        except (ValueError, KeyError, TypeError, AttributeError):
            raise LopsideError(f"{path} is damaged. {_REMEDY}.") from None

    def systems(self, folder: Path) -> dict[str, System]:
        """What the ini of each decoder describes."""
        systems = {ini: read_ini(_inside(folder, folder / ini)) for ini in self.decoders}
        for system in systems.values():
            for file in (*system.tables, *system.language_models.values()):
                _inside(folder, file)
        return systems


def _checksum(content: object) -> int:
    return crc32(json.dumps(content).encode())


def _check_files(folder: Path, recorded: Mapping[str, int], measure: Callable[[Path], int]) -> None:
    for name, expected in recorded.items():
        file = _inside(folder, folder / name)
        if not file.is_file() or measure(file) != expected:
            raise LopsideError(f"{file} is missing or has changed. {_REMEDY}.")


def _inside(folder: Path, file: Path) -> Path:
    if not Path(os.path.normpath(file.absolute())).is_relative_to(
        os.path.normpath(folder.absolute())
    ):
        raise LopsideError(f"{folder} names {file}, which is outside it. {_REMEDY}.")
    return file
