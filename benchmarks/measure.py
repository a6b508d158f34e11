"""What the benchmarks share: CPU time, data files, and rows of results."""

import os
import resource
import subprocess
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from mtcore.formats.links import read_links
from mtcore.text.tokens import read_sentences
from reorder.examples import Examples, Text

Result = TypeVar("Result")


def cpu_seconds() -> float:
    """User and system time of this process and of its finished children."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def timed(function: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    start = cpu_seconds()
    result = function(*arguments)
    return result, cpu_seconds() - start


def run_measured(command: Sequence[object], folder: Path) -> tuple[float, float]:
    """The CPU seconds and peak gigabytes of a program."""
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen(list(map(str, command)), cwd=folder, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20


def data_file(folder: Path, name: str) -> Path:
    return folder / name if (folder / name).exists() else folder / f"{name}.gz"


def show(name: str, **figures: float) -> None:
    cells = (f"{key.replace('_', ' ')} {value:.2f}" for key, value in figures.items())
    print(f"{name:<34}", *cells, sep="   ", flush=True)


def show_comparison(rows: Sequence[dict[str, Any]], *metrics: str) -> None:
    """The rows of `compare`: each system's mean and spread, and its tests against the first."""
    for row, metric in product(rows, metrics):
        figures = row[metric]
        tests = (f"{key} {figures[key]:.4f}" for key in ("p", "p_runs") if figures[key] is not None)
        score = f"{metric} {figures['score']:.2f} ± {figures['spread'] or 0:.2f}"
        print(f"{row['name']:<34}", score, *tests, sep="   ", flush=True)


def read_examples(source: Path, links: Path) -> Examples:
    """A tokenised source with its links."""
    return Examples(Text(read_sentences(source)), read_links(links))
