"""The one error type that users see, and the log that they read."""

import logging

log = logging.getLogger("lopside")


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
