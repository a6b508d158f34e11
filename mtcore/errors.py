"""The one error type that users see, and the log that they read."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

log = logging.getLogger("lopside")

_COMMON_NAMES = ("tasks", "reorder", "rescoring", "third_party")


class LopsideError(Exception):
    """Bad data, a bad setting or a failed tool. The message names the cause and the remedy."""


def line_error(file: object, line: int, message: str) -> LopsideError:
    """An error at a 1-based line of a file."""
    return LopsideError(f"{file}, line {line}: {message}")


def require_same_length(*files: tuple[object, int]) -> None:
    """Refuse parallel files, given as (name, line count), whose counts differ."""
    first, expected = files[0]
    for name, count in files[1:]:
        if count != expected:
            raise LopsideError(
                f"{first} has {expected} lines but {name} has {count}. "
                "Give files with one line for each sentence, in the same order."
            )


def match_lengths(*files: tuple[object, list[Any]]) -> None:
    """Drop the empty lines with which one parallel file outruns another. Refuse any other gap."""
    shortest = min(len(lines) for _, lines in files)
    if any(any(map(_has_content, lines[shortest:])) for _, lines in files):
        require_same_length(*((name, len(lines)) for name, lines in files))
    for _, lines in files:
        del lines[shortest:]


def _has_content(line: Any) -> bool:
    return bool(line.strip() if isinstance(line, str) else len(line))


@contextmanager
def explain_hidden_packages(failure: type[BaseException]) -> Iterator[None]:
    """Say so if an import fails because a user's module has the name of one of our packages."""
    try:
        yield
    except ImportError as error:
        name = (error.name or "").partition(".")[0]
        root = Path(__file__).parents[1]
        file = getattr(sys.modules.get(name), "__file__", None)
        if name in _COMMON_NAMES and file and not Path(file).is_relative_to(root / name):
            raise failure(f"{file} hides Lopside's package `{name}`, so rename it.") from None
        raise
