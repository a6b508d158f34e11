"""Make the allocator and the garbage collector suit large arrays and large corpora."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Options of glibc's allocator.
_TRIM_THRESHOLD = -1
_MMAP_THRESHOLD = -3
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def keep_freed_memory() -> None:
    """Reuse large blocks. The page faults of mapping each one afresh can cost a sixth more."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_MMAP_THRESHOLD, 1 << 25)
        mallopt(_TRIM_THRESHOLD, 1 << 28)


@contextmanager
def rare_collections() -> Iterator[None]:
    """A context in which the garbage collector seldom runs.

    A corpus is millions of lists with no cycle, which the collector would scan many times.
    """
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
