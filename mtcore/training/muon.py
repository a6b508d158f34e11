"""Muon (Jordan et al. 2024): a hidden matrix moves as far along each of its gradient's directions.

torch's own Muon computes in bfloat16, which many CPUs can only emulate.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.9
_ROUNDS = 4
_QUINTIC = (3.4445, -4.775, 2.0315)
_ADAM_STEP = 0.2
"""The root mean square of AdamW's steps. With it the two share a rate (Liu et al. 2025)."""
_NARROWEST = 8


class Muon(torch.optim.AdamW):
    """Muon for the matrices of linear layers and LSTMs, and AdamW for the other weights."""

    def __init__(self, network: nn.Module, *arguments: Any, **options: Any) -> None:
        super().__init__(network.parameters(), *arguments, **options)
        layers = (layer for layer in network.modules() if isinstance(layer, nn.Linear | nn.LSTM))
        weights = (part for layer in layers for part in layer.parameters())
        self._matrices = [w for w in weights if w.dim() == 2 and min(w.shape) >= _NARROWEST]
        for matrix in self._matrices:
            self.state[matrix]["momentum"] = torch.zeros_like(matrix)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        rate, decay = (self.param_groups[0][name] for name in ("lr", "weight_decay"))
        for matrix in self._matrices:
            gradient = matrix.grad
            matrix.grad = None  # so AdamW passes over it
            if gradient is None:
                continue
            momentum = self.state[matrix]["momentum"].lerp_(gradient, 1 - _MOMENTUM)
            direction = orthogonalised(gradient.lerp(momentum, _MOMENTUM))
            size = rate * _ADAM_STEP * math.sqrt(max(matrix.shape))
            matrix.mul_(1 - rate * decay).sub_(direction, alpha=size)
        super().step()


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        factor = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, factor, matrix, beta=linear)
    return matrix
