"""Keep what a central scheduler remembers of earlier jobs from deciding this one."""

import atexit
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress

import luigi.rpc

from mtcore.errors import log

ATTEMPTS = 3
FOREVER = 10**9
"""Seconds, for a time limit of Luigi's that should never be reached."""
_LONGEST_PAUSE = 30
"""Seconds with no running task, after which no other worker is taken to be left."""


def join_luigid(top: luigi.Task, stages: Iterable[luigi.Task]) -> None:
    """Let whatever is unfinished run, and exit with 0 only if `top` is complete, whoever ran it.

    Luigi's own exit status counts a failure that was made good, and passes work that nobody did.
    """
    core = luigi.interface.core()
    url = core.scheduler_url or f"http://{core.scheduler_host}:{core.scheduler_port}/"
    scheduler = luigi.rpc.RemoteScheduler(url)

    def with_status(status: str, upstream: str = "") -> set[str]:
        return set(scheduler.task_list(status, upstream, limit=False))

    def wait_for_others() -> None:
        """A worker may end while another runs `top`, or the later stages that this asks for."""
        deadline = time.monotonic() + _LONGEST_PAUSE
        while time.monotonic() < deadline and not top.complete():
            if top.task_id in with_status("DISABLED") | with_status("PENDING", "UPSTREAM_DISABLED"):
                return
            if any(
                name == top.task_id or name.startswith("lopside.")
                for name in with_status("RUNNING")
            ):
                deadline = time.monotonic() + _LONGEST_PAUSE
            time.sleep(1)

    def exit_with_outcome() -> None:
        with suppress(luigi.rpc.RPCError):
            wait_for_others()
        if not (is_complete := top.complete()):
            log.error("Error: the experiment is not complete. A worker's log has the cause.")
        sys.stdout.flush()
        os._exit(0 if is_complete else 1)

    unfinished = {task.task_id for task in (top, *stages) if not task.complete()}
    for task_id in unfinished & with_status("DISABLED"):
        scheduler.re_enable_task(task_id)
    if unfinished & with_status("DONE"):  # it reopens no task that has only just ended
        time.sleep(luigi.scheduler.scheduler().stable_done_cooldown_secs)
    atexit.register(exit_with_outcome)
