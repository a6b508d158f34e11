"""Feature weights in Moses' spelling, alone or as the `[weight]` section of a `moses.ini`."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from mtcore.errors import LopsideError, line_error
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines

Weights = dict[str, tuple[float, ...]]

_NAME_OR_COMMENT = re.compile(r"(?<!\S)([^#\s]\S*=(?=\s)|path=\S*)|#.*")


def write_weights(path: Path | None, weights: Weights) -> None:
    write_lines(path, ["[weight]", *format_weights(weights)])


def format_weights(weights: Weights) -> list[str]:
    return [f"{name}= {' '.join(f'{v:.7g}' for v in values)}" for name, values in weights.items()]


def read_weights(path: Path) -> Weights:
    """The `[weight]` section of a `moses.ini`, or a file of nothing but such lines."""
    weights: Weights = {}
    for section, number, line in sectioned_lines(path):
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
    return weights


def sectioned_lines(path: Path) -> Iterator[tuple[str, int, str]]:
    """(section, line number, text) for each value, and with no text for each heading."""
    section = ""
    for number, line in enumerate(map(_without_comment, read_lines(path)), 1):
        if line.startswith("[") and line.endswith("]"):
            section = line[1:-1]
            yield section, number, ""
        elif line:
            yield section, number, " ".join(line.split())


def _without_comment(line: str) -> str:
    """As in Moses, `#` starts a comment. Within a feature's name or a path it is text."""
    return _NAME_OR_COMMENT.sub(r"\1", line).strip()
