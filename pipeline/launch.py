"""Make `luigi --module pipeline` behave, with or without a `luigi.cfg`. The user's settings win."""

import logging
import os
import signal
import sys

import luigi

from mtcore.errors import LopsideError
from mtcore.threads import core_count
from pipeline.console import show_progress

_FAILURES = ("task_failed", "missing_data", "scheduling_error", "not_run", "already_running")
_SCHEDULER_OPTIONS = ("scheduler_host", "scheduler_port", "scheduler_url")


def configure_luigi() -> None:
    config = luigi.configuration.get_config()
    given = " ".join([*(config["core"] if config.has_section("core") else ()), *sys.argv]).replace(
        "-", "_"
    )
    defaults = {
        "retcode": dict.fromkeys(_FAILURES, "1"),
        "core": {
            "local_scheduler": str(not any(option in given for option in _SCHEDULER_OPTIONS)),
            "workers": str(min(2, core_count())),
        },
    }
    if "log_level" not in given and "logging_conf_file" not in given:
        defaults["core"]["no_configure_logging"] = "true"
        _quieten_luigi()
    for section, options in defaults.items():
        for option, value in options.items():
            if not config.has_option(section, option):
                config.set(section, option, value)
    # Workers share the cores, so torch's idle threads must not spin on them.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    show_progress(with_time=True)
    _stop_quietly()


def _stop_quietly() -> None:
    """On Ctrl-C or SIGTERM, each process cleans up after itself and prints no traceback."""
    leader, report = os.getpid(), sys.excepthook

    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, lambda *_: None)  # Luigi sends it to stopping workers
        # Luigi goes on after SystemExit, and a forked worker would print a KeyboardInterrupt.
        raise KeyboardInterrupt if os.getpid() == leader else SystemExit(130)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    sys.excepthook = lambda kind, *rest: None if kind is KeyboardInterrupt else report(kind, *rest)


def _quieten_luigi() -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_without_traceback)
    logger = logging.getLogger("luigi-interface")
    logger.addHandler(handler)
    logger.setLevel(logging.WARNING)


def _without_traceback(record: logging.LogRecord) -> bool:
    if record.exc_info and isinstance(error := record.exc_info[1], LopsideError):
        record.msg, record.args, record.exc_info = "Error: %s", (error,), None
    return not (record.exc_info and record.exc_info[0] is SystemExit)
