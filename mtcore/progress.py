"""Progress lines for long loops. A loop that ends soon says nothing."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from mtcore.errors import log

Item = TypeVar("Item")

INTERVAL = 30
"""Seconds between lines."""


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    due = time.monotonic() + INTERVAL
    for done, item in enumerate(items):
        if time.monotonic() > due:
            log.info("%s: %s", label, f"{100 * done // total}%" if total else f"{done} so far")
            due = time.monotonic() + INTERVAL
        yield item
