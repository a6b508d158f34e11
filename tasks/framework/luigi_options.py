"""Options of the top tasks, which are flags of `luigi` and lines of `luigi.cfg`."""

from pathlib import Path
from typing import Any

import luigi

from mtcore.errors import LopsideError
from mtcore.kernels.threads import default_threads
from tasks.config import check_config
from tasks.framework.work_directory import Workspace

ANY = 2**31 - 1


def text(default: str, description: str) -> Any:
    return luigi.Parameter(default, description=description)


def names_in(option: str) -> list[str]:
    return [name.strip() for name in option.split(",") if name.strip()]


class Choice(luigi.Parameter):
    """Checked by `Options.check`, since Luigi answers a bad value with a traceback."""

    def __init__(self, default: str, choices: tuple[str, ...], description: str) -> None:
        super().__init__(default, description=f"{description}: {', '.join(choices)}")
        self.choices = choices

    def problem(self, value: str) -> str | None:
        return None if value in self.choices else f"Choose from {', '.join(self.choices)}."


class Choices(Choice):
    """Any of the choices, with commas between."""

    def problem(self, value: str) -> str | None:
        return next(filter(None, map(super().problem, names_in(value))), None)


class Count(luigi.IntParameter):
    def __init__(self, default: int, low: int, high: int, description: str) -> None:
        super().__init__(default, description=description)
        self.low, self.high = low, high

    def parse(self, text: str) -> int | str:
        return int(text) if text.strip().removeprefix("-").isdecimal() else text

    def problem(self, value: int | str) -> str | None:
        fits = isinstance(value, int) and self.low <= value <= self.high
        return None if fits else f"Give a whole number from {self.low} to {self.high}."


class Options(luigi.Task):
    """Those that every top task has."""

    work_dir = text("work", "where everything is written")
    encoding = text("utf-8", "encoding of the input files")
    seed = Count(1, 0, ANY - 100, "seed of all that is random")
    trials = Count(10_000, 1, 1_000_000, "trials of the permutation test")
    threads = Count(0, 0, 4096, "threads of a stage; 0 for half the cores, up to 8")
    shards = Count(1, 1, 10_000, "tasks that tagging, reordering, decoding and scoring split into")
    memory_mb = Count(2048, 16, ANY, "memory that a stage claims if it holds the corpus")

    @property
    def workspace(self) -> Workspace:
        folder, threads = Path(self.work_dir).expanduser().resolve(), self.threads
        return Workspace(folder, threads or default_threads(), self.memory_mb, None, self.shards)

    def check(self) -> None:
        check_config(self)
        for name, parameter in self.get_params():
            value = getattr(self, name)
            if isinstance(parameter, Choice | Count) and (problem := parameter.problem(value)):
                raise LopsideError(f"{name} is {value!r}. {problem}")
