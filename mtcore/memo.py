"""A cache for functions of a token, without `lru_cache`'s bookkeeping on each hit."""

from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

_MOST_ENTRIES = 1 << 18


def memo(function: Callable[[str], Result]) -> Callable[[str], Result]:
    """It starts again when it is full, so that its memory stays flat."""

    class Known(dict[str, Result]):
        def __missing__(self, token: str) -> Result:
            if len(self) >= _MOST_ENTRIES:
                self.clear()
            result = self[token] = function(token)
            return result

    return Known().__getitem__
