"""Watch a running stage: report progress to luigid, measure its cost, and exit with the parent."""

import logging
import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import luigi

from mtcore.errors import log
from mtcore.kernels.threads import core_count, limit_torch
from mtcore.memory import keep_freed_memory, rare_collections

_BYTES_PER_UNIT = 1 if sys.platform == "darwin" else 1024


class _Status(logging.Handler):
    def __init__(self, task: luigi.Task) -> None:
        super().__init__()
        self._task = task

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(self._task, "set_status_message", None):
            self._task.set_status_message(record.getMessage())
            if (percent := getattr(record, "percent", None)) is not None:
                self._task.set_progress_percentage(percent)


def _end_with(parent: multiprocessing.process.BaseProcess) -> None:
    parent.join()
    os._exit(1)


@contextmanager
def supervised(task: luigi.Task, threads: int) -> Iterator[dict[str, float]]:
    """Afterwards the dictionary has the `seconds`, and the peak `megabytes` of any one process."""
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    status = _Status(task)
    start = time.monotonic()
    cost = dict[str, float]()
    environment = os.environ.copy()
    torch = sys.modules.get("torch")
    threads_before = torch.get_num_threads() if torch else core_count()
    limit_torch(threads)
    log.addHandler(status)
    keep_freed_memory()
    try:
        with rare_collections():
            yield cost
    finally:  # the process may go on to run a user's own tasks
        log.removeHandler(status)
        limit_torch(threads_before)
        os.environ.clear()
        os.environ.update(environment)
    cost["seconds"] = round(time.monotonic() - start, 1)
    cost["megabytes"] = _peak_megabytes()


def _peak_megabytes() -> int:
    try:
        import resource
    except ImportError:  # on Windows
        return 0
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return max(usage.ru_maxrss for usage in usages) * _BYTES_PER_UNIT >> 20
