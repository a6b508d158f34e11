"""Run a trained network's linear layers in 8-bit integers, on a CPU that multiplies those fast.

Each token and each output has a scale of its own. With one scale for a whole batch, the few very
large values of a Transformer would leave no precision for the rest.
"""

import numpy as np
import torch
from torch import Tensor, nn

from mtcore.kernels.arrays import Array
from mtcore.kernels.jit import vector_kernel
from mtcore.training import tensors


def has_fast_int8() -> bool:
    return tensors.device().type == "cpu" and torch.cpu._is_vnni_supported()


def use_int8(network: nn.Module) -> None:
    """Replace the linear layers. The network can no longer be trained."""
    for module in list(network.modules()):
        for name, child in module.named_children():
            if type(child) is nn.Linear:
                setattr(module, name, Int8Linear(child))


class Int8Linear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._weights, self._scales = _quantised(layer.weight.detach())
        has_bias = layer.bias is not None
        self._bias = layer.bias.detach().numpy() if has_bias else np.zeros_like(self._scales)

    def forward(self, inputs: Tensor) -> Tensor:
        values, scales = _quantised(inputs.flatten(0, -2))
        sums = torch._int_mm(values, self._weights.T)
        outputs = torch.empty(sums.shape)
        _rescale(sums.numpy(), scales, self._scales, self._bias, outputs.numpy())
        return outputs.unflatten(0, inputs.shape[:-1])


def _quantised(rows: Tensor) -> tuple[Tensor, Array]:
    """Integers up to ±127, and what to multiply each row by."""
    floats = rows.contiguous().numpy()
    values = np.empty(floats.shape, np.int8)
    scales = np.empty(len(floats), np.float32)
    _quantise(floats, floats.view(np.int32), values, scales)
    return torch.from_numpy(values), scales


@vector_kernel
def _quantise(floats: Array, bits: Array, values: Array, scales: Array) -> None:
    for row in range(len(floats)):
        largest = np.int32(1 << 24)  # floats with no sign sort as their bits do, and faster
        for column in range(floats.shape[1]):
            largest = max(largest, np.int32(bits[row, column] & 0x7FFFFFFF))
        scales[row] = np.int32(largest).view(np.float32) / np.float32(127)
        factor = np.float32(1) / scales[row]
        for column in range(floats.shape[1]):
            values[row, column] = np.int32(np.rint(floats[row, column] * factor))


@vector_kernel
def _rescale(sums: Array, by_row: Array, by_column: Array, bias: Array, out: Array) -> None:
    for row in range(len(sums)):
        scale = by_row[row]
        for column in range(sums.shape[1]):
            out[row, column] = (
                np.float32(sums[row, column]) * scale * by_column[column] + bias[column]
            )
