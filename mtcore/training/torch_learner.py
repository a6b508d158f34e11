"""The training loop of every torch model. A resumed run ends exactly as an unbroken one."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from mtcore.errors import log
from mtcore.io.checkpoint import Checkpoint
from mtcore.io.model_file import History
from mtcore.kernels.arrays import Array
from mtcore.progress import progress

_PATIENCE = 3
_WARM_UP = 0.04


@dataclass(frozen=True)
class Course:
    label: str
    passes: list[list[Array]]
    """The row numbers of each batch of each pass."""
    loss: Callable[[Array], Tensor]
    review: Callable[[], dict[str, float]]
    """Dev figures, of which the first decides which pass is kept."""
    more_is_better: bool
    seed: int
    with_dropout: bool = True

    def name_of(self, number: int) -> str:
        return f"{self.label}, pass {number} of {len(self.passes)}"


def fit(
    network: nn.Module, optimiser: torch.optim.Optimizer, course: Course, checkpoint: Checkpoint
) -> History:
    """Leave the network with the weights of its best pass, and stop after three worse ones."""
    run, end = _Run(network, optimiser, course), 0
    run.resume(checkpoint)
    for number, batches in enumerate(course.passes, 1):
        end += len(batches)
        if number <= len(run.history):
            continue
        network.train(course.with_dropout)
        left = batches[len(batches) - (end - run.steps) :]
        for rows in progress(left, course.name_of(number), len(left)):
            run.learn(rows)
            if checkpoint.is_due:
                run.save(checkpoint)
        if run.review() >= _PATIENCE:
            break
    network.load_state_dict(run.best, strict=False)
    network.eval()
    return run.history


@dataclass
class _Run:
    network: nn.Module
    optimiser: torch.optim.Optimizer
    course: Course
    steps: int = 0
    history: History = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._rates = [group["lr"] for group in self.optimiser.param_groups]
        self._total = sum(map(len, self.course.passes))
        self._tuned = {name: p for name, p in self.network.named_parameters() if p.requires_grad}

    def learn(self, rows: Array) -> None:
        """The rate rises briefly, and then falls to 0 at the last step."""
        done = (self.steps + 0.5) / self._total
        for group, rate in zip(self.optimiser.param_groups, self._rates, strict=True):
            group["lr"] = rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        torch.manual_seed(self.course.seed + 7919 * self.steps)  # so no generator needs saving
        self.optimiser.zero_grad()
        self.course.loss(rows).backward()
        nn.utils.clip_grad_norm_(self._tuned.values(), 1.0)
        self.optimiser.step()
        self.steps += 1

    def review(self) -> int:
        """Score the pass just made. Returns how many have gone by since the best."""
        self.network.eval()
        self.history.append(self.course.review())
        name, value = next(iter(self.history[-1].items()))
        log.info("%s: dev %s %.2f", self.course.name_of(len(self.history)), name, value)
        values = [figures[name] for figures in reversed(self.history)]
        since = values.index(max(values) if self.course.more_is_better else min(values))
        if since == 0:
            self.best = {name: weights.detach().clone() for name, weights in self._tuned.items()}
        return since

    def save(self, checkpoint: Checkpoint) -> None:
        tensors = {f"best {name}": weights for name, weights in self.best.items()}
        for name, weights in self._tuned.items():
            parts = {"weights": weights, **self.optimiser.state.get(weights, {})}
            tensors |= {f"{part} {name}": values for part, values in parts.items()}
        arrays = {key: values.detach().cpu().numpy() for key, values in tensors.items()}
        checkpoint.save({"steps": self.steps, "history": self.history}, arrays)

    def resume(self, checkpoint: Checkpoint) -> None:
        if not (file := checkpoint.load()):
            return
        self.steps, self.history = file.header["steps"], file.header["history"]
        for key, array in file.arrays.items():
            part, name = key.split(" ")
            weights = self._tuned[name]
            values = torch.tensor(array, device=weights.device)
            if part == "weights":
                weights.data.copy_(values)
            elif part == "best":
                self.best[name] = values
            else:
                self.optimiser.state[weights][part] = values.squeeze() if part == "step" else values
