"""Progress on standard error: plain lines, or on a terminal one line that keeps changing.

Each worker process writes that line whole, so they need no lock and no thread to share it.
"""

import logging
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from mtcore import progress
from mtcore.errors import log

_ERASE = "\r\x1b[K"
_BAR = 20


class Display(logging.Handler):
    def __init__(self, is_experiment: bool) -> None:
        super().__init__()
        self.is_live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self.stages: Sequence[Path] = ()
        self._is_experiment = is_experiment
        self._start = time.monotonic()
        self._stage = ""

    def emit(self, record: logging.LogRecord) -> None:
        message = self.format(record)
        is_passing = getattr(record, "is_passing", False)
        is_lasting = getattr(record, "is_lasting", record.levelno >= logging.WARNING)
        self._stage = getattr(record, "stage", self._stage)
        if record.levelno == logging.WARNING:
            message = f"Warning: {message}"
        if not self.is_live:
            is_logged = self._is_experiment and record.levelno < logging.ERROR
            line = f"{self._logged(message) if is_logged else message}\n"
        elif not is_lasting and (is_passing or self._is_experiment):
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            line = _ERASE + self._status(message)[: columns - 1]
        else:
            line = f"{_ERASE}{message}\n"
        sys.stderr.write(line)
        sys.stderr.flush()

    def _logged(self, message: str) -> str:
        """The lines of workers mingle, so each names its stage."""
        if not message.startswith(self._stage):
            message = f"{self._stage}: {message}"
        count = f" [{self._done}/{len(self.stages)} stages]" if self.stages else ""
        return f"{time.strftime('%H:%M:%S')} {message}{count}"

    @property
    def _done(self) -> int:
        return sum(folder.exists() for folder in self.stages)

    def _status(self, message: str) -> str:
        if not self.stages:
            return message
        done = self._done
        total = len(self.stages)
        minutes, seconds = divmod(int(time.monotonic() - self._start), 60)
        kind = self._stage.partition("-")[0]
        detail = message.removeprefix(self._stage).lstrip(" .")
        bar = ("#" * (_BAR * done // total)).ljust(_BAR, ".")
        return f"[{bar}] {done}/{total} stages  {minutes}:{seconds:02}  {kind}  {detail}"


def show_progress(is_experiment: bool = False) -> Display:
    display = Display(is_experiment)
    log.handlers = [display]
    log.setLevel(logging.INFO)
    if display.is_live:
        progress.INTERVAL = 1.0
    return display


def expect_stages(folders: Sequence[Path]) -> None:
    for display in _displays():
        display.stages = folders


def end_status() -> None:
    """Clear the changing line, so that other output starts on a clean one."""
    if any(display.is_live for display in _displays()):
        print(_ERASE, end="", file=sys.stderr, flush=True)


def _displays() -> list[Display]:
    return [handler for handler in log.handlers if isinstance(handler, Display)]
