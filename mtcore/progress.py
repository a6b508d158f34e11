"""Progress lines for long loops. A loop that ends soon says nothing."""

import math
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from mtcore.errors import log

Item = TypeVar("Item")

INTERVAL = 30.0
"""Seconds between lines. A display that overwrites them may ask for more."""


def report(label: str, state: str, percent: int | None = None) -> None:
    """Log what the next such line may replace."""
    log.info("%s: %s", label, state, extra={"is_passing": True, "percent": percent})


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    start = time.monotonic()
    due = start + INTERVAL
    for done, item in enumerate(items):
        if time.monotonic() > due:
            percent = 100 * done // total if total else None
            state = f"{percent}%" if total else f"{done} so far"
            if total and done:
                minutes = (time.monotonic() - start) * (total - done) / done / 60
                state += f", {math.ceil(minutes)} min left"
            report(label, state, percent)
            due = time.monotonic() + INTERVAL
        yield item
