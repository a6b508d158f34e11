"""Make `luigi --module pipeline` behave, with or without a `luigi.cfg`. The user's settings win."""

import logging
import multiprocessing
import os
import signal
import sys
from configparser import ConfigParser
from functools import partial
from pathlib import Path

import luigi

from mtcore.errors import log
from mtcore.kernels.threads import core_count, default_threads
from pipeline.console import Display, show_progress
from pipeline.experiments.experiment import Experiment
from tasks.framework.luigi_options import tidy_section
from tasks.framework.luigid import FOREVER
from tasks.framework.plain_errors import PlainErrors

_REMEDIES = {
    luigi.Event.PROCESS_FAILURE: "If it ran out of memory, run again with fewer --workers.",
    luigi.Event.TIMEOUT: "If it was only slow, run again with a longer --worker-timeout.",
}
_SCHEDULER_OPTIONS = ("scheduler_host", "scheduler_port", "scheduler_url")


def configure_luigi() -> None:
    config = luigi.configuration.get_config()
    for section in ("core", "worker", "scheduler", "resources", "retcode"):
        if isinstance(config, ConfigParser) and config.has_section(section):
            tidy_section(config, section)
    core = config["core"] if config.has_section("core") else ()
    mentioned = " ".join([*core, *sys.argv]).replace("-", "_")
    is_local = not any(option in mentioned for option in _SCHEDULER_OPTIONS)
    defaults = _defaults(is_local)
    display = show_progress(is_experiment=True)
    if "log_level" not in mentioned and "logging_conf_file" not in mentioned:
        defaults["core"]["no_configure_logging"] = True
        _quieten_luigi(display)
    for section, options in defaults.items():
        for option, value in options.items():
            if not config.has_option(section, option):
                config.set(section, option, str(value))
    _stop_quietly()
    PlainErrors.set_up_worker = configure_luigi
    Experiment.uses_luigid = not is_local


def _defaults(is_local: bool) -> dict[str, dict[str, object]]:
    """Luigi's settings for an experiment.

    Under `luigid`, a task that another worker ran is no failure, and its resources are set.
    """
    return {
        "retcode": {"not_run": int(is_local)},
        "core": {
            "local_scheduler": is_local,
            "workers": core_count() // default_threads(),
            "no_lock": True,  # each stage has a lock of its own
        },
        # A process for each stage keeps torch out of the one that forks.
        "worker": {"force_multiprocessing": True, "keep_alive": not is_local, "wait_jitter": 1},
        # Luigi would take a machine that has slept for a minute to be a worker that has died.
        "scheduler": {"worker_disconnect_delay": FOREVER} if is_local else {},
        "resources": _machine() if is_local else {},
    }


def _machine() -> dict[str, object]:
    resources: dict[str, object] = {"cores": core_count()}
    if hasattr(os, "sysconf"):
        resources["memory_mb"] = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") >> 20
    return resources | ({"gpus": 1} if Path("/dev/nvidiactl").exists() else {})


def _stop_quietly() -> None:
    """On Ctrl-C or SIGTERM, each process cleans up after itself and prints no traceback."""
    report = sys.excepthook

    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, lambda *_: None)  # Luigi sends it to stopping workers
        # Luigi goes on after SystemExit, and a forked worker would print a KeyboardInterrupt.
        raise KeyboardInterrupt if multiprocessing.parent_process() is None else SystemExit(130)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    sys.excepthook = lambda kind, *rest: None if kind is KeyboardInterrupt else report(kind, *rest)


def _quieten_luigi(display: Display) -> None:
    logger = logging.getLogger("luigi-interface")
    logger.addHandler(display)
    logger.setLevel(logging.WARNING)
    for event, remedy in _REMEDIES.items():
        luigi.Task.event_handler(event)(partial(_report_end, remedy))


def _report_end(remedy: str, task: luigi.Task, reason: str) -> None:
    cause = reason.replace(f"Task {task.task_id}", repr(task)).rstrip(".")
    log.error("Error: %s. %s", cause, remedy)
