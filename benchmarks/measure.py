"""What the benchmarks share: CPU time, data files, and rows of results."""

import resource
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


def cpu_seconds() -> float:
    """User and system time of this process and of its finished children."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def timed(function: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    start = cpu_seconds()
    result = function(*arguments)
    return result, cpu_seconds() - start


def data_file(folder: Path, name: str) -> Path:
    return folder / name if (folder / name).exists() else folder / f"{name}.gz"


def show(name: str, **figures: float) -> None:
    cells = (f"{key.replace('_', ' ')} {value:.2f}" for key, value in figures.items())
    print(f"{name:<34}", *cells, sep="   ", flush=True)
