"""Feature weights in Moses' spelling, alone or as the `[weight]` section of a `moses.ini`."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mtcore.errors import LopsideError, line_error
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines

Weights = dict[str, tuple[float, ...]]

_NAME_OR_COMMENT = re.compile(r"(?<!\S)([^#\s]\S*=(?=\s)|path=\S*)|#.*")
_NOTES = "# Tuned with: "
_DIGITS = ".7g"


class NotedWeights(Weights):
    """Weights with `notes` on how they were tuned, which their file keeps in a comment."""

    def __init__(self, weights: Weights, notes: dict[str, Any]) -> None:
        super().__init__(weights)
        self.notes = notes


def notes_of(weights: Weights | None) -> dict[str, Any]:
    return weights.notes if isinstance(weights, NotedWeights) else {}


def as_written(weights: Weights) -> Weights:
    """The weights with only the digits that their file would keep, and with their notes."""
    rounded = {name: tuple(float(f"{v:{_DIGITS}}") for v in row) for name, row in weights.items()}
    return NotedWeights(rounded, notes_of(weights))


def weights_as_json(weights: Weights) -> dict[str, Any]:
    return {"values": dict(weights), "notes": notes_of(weights)}


def weights_from_json(saved: dict[str, Any]) -> Weights:
    return NotedWeights({name: tuple(row) for name, row in saved["values"].items()}, saved["notes"])


def write_weights(path: Path | None, weights: Weights) -> None:
    notes = notes_of(weights)
    comment = [_NOTES + json.dumps(notes, ensure_ascii=False)] if notes else []
    write_lines(path, ["[weight]", *format_weights(weights), *comment])


def format_weights(weights: Weights) -> list[str]:
    return [
        f"{name}= {' '.join(f'{v:{_DIGITS}}' for v in values)}" for name, values in weights.items()
    ]


def read_weights(path: Path) -> Weights:
    """The `[weight]` section of a `moses.ini`, or a file of nothing but such lines."""
    weights: Weights = {}
    lines = read_lines(path)
    for section, number, line in sectioned_lines(lines):
        if section in ("weight", "") and line:
            label, *fields = line.split()
            try:
                values = tuple(map(float, fields))
            except ValueError:
                values = ()
            if not (label.endswith("=") and values and all(map(math.isfinite, values))):
                raise line_error(path, number, "expected weights such as 'LM0= 0.5'. Fix the line.")
            weights[label[:-1]] = values
    if not weights:
        raise LopsideError(f"{path} has no weights. Give lines such as 'LM0= 0.5'.")
    return NotedWeights(weights, _read_notes(lines, path))


def _read_notes(lines: list[str], path: Path) -> dict[str, Any]:
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.startswith(_NOTES):
            try:
                return dict(json.loads(line.removeprefix(_NOTES)))
            except (ValueError, TypeError):
                raise line_error(path, number, "the note is damaged. Tune again.") from None
    return {}


def sectioned_lines(lines: list[str]) -> Iterator[tuple[str, int, str]]:
    """(section, line number, text) for each value, and with no text for each heading."""
    section = ""
    for number, line in enumerate(map(_without_comment, lines), 1):
        if line.startswith("[") and line.endswith("]"):
            section = line[1:-1]
            yield section, number, ""
        elif line:
            yield section, number, " ".join(line.split())


def _without_comment(line: str) -> str:
    """As in Moses, `#` starts a comment. Within a feature's name or a path it is text."""
    return _NAME_OR_COMMENT.sub(r"\1", line).strip()
