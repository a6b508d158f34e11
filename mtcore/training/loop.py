"""Train in passes, keep the weights that are best on dev, and stop early.

A run that resumes from its checkpoint ends exactly as an unbroken one does.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mtcore.errors import log
from mtcore.io.checkpoint import Checkpoint
from mtcore.io.model_file import History
from mtcore.kernels.arrays import Array
from mtcore.progress import progress

Arrays = dict[str, Array]

_MOST_HELD_OUT = 1000
_BEST = "best "


class Learner(ABC):
    """A model in training, with its optimiser. `steps` counts the batches that it has learnt."""

    steps = 0

    @abstractmethod
    def learn(self, batch: Any) -> None:
        """Take one step on a batch."""

    @abstractmethod
    def weights(self) -> Arrays:
        """A copy of the weights that the model would have if training ended now."""

    @abstractmethod
    def evaluate(self, weights: Arrays) -> dict[str, float]:
        """Dev figures for the current `weights`. The first decides which pass is kept."""

    @abstractmethod
    def state(self) -> Arrays:
        """All that `restore` needs to go on from here."""

    def restore(self, state: Arrays) -> None:
        for name, array in self.state().items():
            array[...] = state[name]


class Schedule(NamedTuple):
    label: str
    passes: Iterable[Sequence[Any]]  # the batches of each
    improves: Callable[[float, float], bool]  # whether a dev figure replaces the best so far
    patience: int = 3  # stop after so many passes that do not
    first_pass: int = 1  # the number that the log gives it


def run_passes(
    learner: Learner, schedule: Schedule, checkpoint: Checkpoint
) -> tuple[Arrays, History]:
    """The weights of the best pass, and the dev figures of each."""
    history: History = []
    best = Arrays()
    best_pass = 0
    end = 0
    if file := checkpoint.load():
        learner.steps, history, best_pass = file.header["progress"]
        names = [name for name in file.arrays if name.startswith(_BEST)]
        best = {name.removeprefix(_BEST): file.arrays.pop(name) for name in names}
        learner.restore(file.arrays)
    passes = list(schedule.passes)
    left = sum(map(len, passes)) - learner.steps
    work = progress(range(left), schedule.label, left)
    for index, batches in enumerate(passes):
        end += len(batches)
        if index < len(history):
            continue
        label = f"{schedule.label}, pass {schedule.first_pass + index}"
        remaining = batches[len(batches) - (end - learner.steps) :]
        for batch in remaining:
            next(work)
            learner.learn(batch)
            learner.steps += 1
            if checkpoint.is_due:
                arrays = learner.state() | {_BEST + name: array for name, array in best.items()}
                checkpoint.save({"progress": [learner.steps, history, best_pass]}, arrays)
        history.append(learner.evaluate(weights := learner.weights()))
        name, figure = next(iter(history[-1].items()))
        log.info("%s: dev %s %.2f", label, name, figure)
        if not index or schedule.improves(figure, history[best_pass][name]):
            best = weights
            best_pass = index
        elif index - best_pass >= schedule.patience:
            break
    return best, history


def hold_out(size: int, one_in: int, seed: int) -> tuple[Array, Array]:
    """The rows to train on, and a random dev set of `one_in` so many rows, up to 1,000."""
    rows = np.random.default_rng(seed).permutation(size)
    count = max(1, min(_MOST_HELD_OUT, size // one_in))
    log.info("Holding out %d sentences as a dev set", count)
    return np.sort(rows[count:]), rows[:count]
