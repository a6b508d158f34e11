"""Any torch network in the training loop."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mtcore.io.checkpoint import Checkpoint
from mtcore.io.model_file import History
from mtcore.kernels.arrays import Array
from mtcore.training import tensors
from mtcore.training.loop import Arrays, Learner, Schedule, run_passes

_WARM_UP = 0.04


@dataclass
class TorchLearner(Learner):
    """The learning rate rises briefly, and then falls linearly to 0 at the last step."""

    network: nn.Module
    optimiser: torch.optim.Optimizer
    loss: Callable[[Array], Tensor]  # of a batch of row numbers
    dev_figures: Callable[[], dict[str, float]]
    seed: int
    with_dropout: bool = True

    def fit(self, schedule: Schedule, checkpoint: Checkpoint) -> History:
        """Leave the network with the weights of its best pass."""
        self._rates = [group["lr"] for group in self.optimiser.param_groups]
        self._total_steps = sum(map(len, schedule.passes))
        self._trained = {name: p for name, p in self.network.named_parameters() if p.requires_grad}
        best, history = run_passes(self, schedule, checkpoint)
        self.network.load_state_dict({k: torch.tensor(v) for k, v in best.items()}, strict=False)
        return history

    def learn(self, batch: Array) -> None:
        done = (self.steps + 0.5) / self._total_steps
        for group, rate in zip(self.optimiser.param_groups, self._rates, strict=True):
            group["lr"] = rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        tensors.seed(self.seed + 7919 * self.steps)  # so no generator needs saving
        self.network.train(self.with_dropout)
        self.optimiser.zero_grad()
        self.loss(batch).backward()
        nn.utils.clip_grad_norm_(self._trained.values(), 1.0, foreach=True)
        self.optimiser.step()

    def weights(self) -> Arrays:
        return {name: p.detach().cpu().numpy().copy() for name, p in self._trained.items()}

    def evaluate(self, weights: Arrays) -> dict[str, float]:
        self.network.eval()
        return self.dev_figures()

    def state(self) -> Arrays:
        arrays = Arrays()
        for name, weights in self._trained.items():
            parts = {"weights": weights, **self.optimiser.state.get(weights, {})}
            arrays |= {f"{part} {name}": parts[part].detach().cpu().numpy() for part in parts}
        return arrays

    def restore(self, state: Arrays) -> None:
        for key, array in state.items():
            part, name = key.split(" ")
            weights = self._trained[name]
            values = torch.tensor(array, device=weights.device)
            if part == "weights":
                weights.data.copy_(values)
            else:
                self.optimiser.state[weights][part] = values.squeeze() if part == "step" else values
