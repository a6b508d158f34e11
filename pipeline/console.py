"""What the terminal shows: progress on standard error, and the table of systems."""

import logging
from collections.abc import Sequence
from typing import Any

from mtcore.errors import log

METRIC_NAMES = {"bleu": "BLEU", "ter": "TER", "chrf": "chrF"}


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        if record.levelno >= logging.WARNING:
            record.message = f"Warning: {record.message}"
        return super().formatMessage(record)


def show_progress(with_time: bool = False) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(message)s" if with_time else None, "%H:%M:%S"))
    log.handlers = [handler]
    log.setLevel(logging.INFO)


def systems_table(systems: Sequence[dict[str, Any]]) -> list[list[str]]:
    """A heading, and a row of cells for each system."""
    rows = [["System", *(cell for name in METRIC_NAMES.values() for cell in (name, "p"))]]
    for system in systems:
        rows.append([system["name"]])
        for figures in (system[metric] for metric in METRIC_NAMES):
            spread = "" if figures["spread"] is None else f" ± {figures['spread']:.2f}"
            p = "" if figures["p"] is None else f"{max(figures['p'], 1e-4):.4f}"
            rows[-1] += [f"{figures['score']:.2f}{spread}", p]
    return rows


def format_table(rows: Sequence[Sequence[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip() for row in rows
    ]
