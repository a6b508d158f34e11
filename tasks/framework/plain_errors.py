"""Make a failure of our tasks one line and a non-zero exit status, in any DAG."""

import logging
from collections.abc import Callable
from typing import Any, ClassVar

import luigi.retcodes

from mtcore.errors import LopsideError

_FAILURES = ("task_failed", "missing_data", "scheduling_error")


class PlainErrors(luigi.Task):
    """A task whose errors are single lines.

    Luigi is set up only once such a task is scheduled, so that importing changes nothing.
    """

    set_up_worker: ClassVar[Callable[[], None] | None] = None
    """What a worker must repeat of the first process' set-up, if it is not forked from that."""

    def __getstate__(self) -> tuple[dict[str, Any], Callable[[], None] | None]:
        return self.__dict__, PlainErrors.set_up_worker

    def __setstate__(self, state: tuple[dict[str, Any], Callable[[], None] | None]) -> None:
        attributes, set_up = state
        self.__dict__.update(attributes)
        logging.getLogger("luigi-interface").addFilter(_without_traceback)
        if set_up and not PlainErrors.set_up_worker:
            set_up()

    def deps(self) -> list[luigi.Task]:
        logging.getLogger("luigi-interface").addFilter(_without_traceback)
        config = luigi.configuration.get_config()
        statuses = luigi.retcodes.retcode()
        for failure in _FAILURES:
            if not config.has_option("retcode", failure):
                setattr(statuses, failure, getattr(statuses, failure) or 1)
        return super().deps()


def _without_traceback(record: logging.LogRecord) -> bool:
    if not (record.exc_info and any(isinstance(task, PlainErrors) for task in record.args or ())):
        return True
    _, error, _ = record.exc_info
    if isinstance(error, LopsideError | OSError):
        record.msg = "Error: %s"
        record.args = (error,)
        record.exc_info = None
    return not isinstance(error, SystemExit)
