"""What the torch models share: the device, batches by length, and weights as arrays."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np
import torch

from mtcore.kernels.arrays import Array, Ragged
from mtcore.memory import keep_freed_memory


@cache
def device() -> torch.device:
    keep_freed_memory()
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def seed(value: int) -> None:
    """As `torch.manual_seed`, which spends a millisecond on the devices that are absent."""
    torch.default_generator.manual_seed(value)
    if torch.cuda.is_available():
        torch.cuda.manual_seed(value)


def mixed_precision() -> AbstractContextManager[object]:
    """A context with bfloat16, where the hardware has it. Emulated, it would be far slower."""
    if device().type == "cuda":
        is_native = torch.cuda.get_device_capability()[0] >= 8
    else:
        is_native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return torch.autocast(device().type, torch.bfloat16, enabled=is_native)


class LSTM(torch.nn.LSTM):
    """Under autocast, cuDNN would run it in float16, whose small gradients vanish."""

    def forward(self, inputs: Any, state: Any = None) -> Any:
        if not inputs.is_cuda:
            return super().forward(inputs, state)
        with torch.autocast("cuda", enabled=False):
            return super().forward(inputs.float(), state)


def tensor(array: Array) -> torch.Tensor:
    return torch.as_tensor(array, device=device())


def padded(rows: Ragged, fill: int = 0) -> torch.Tensor:
    """[row, position]."""
    return tensor(rows.grid(fill))


def batches_by_length(
    lengths: Array,
    tokens: int,
    random: np.random.Generator | None = None,
    then_by: Array | None = None,
) -> list[Array]:
    """Row numbers in batches of about `tokens` with padding, shuffled if `random` is given."""
    rows = np.arange(len(lengths)) if random is None else random.permutation(len(lengths))
    keys = [key[rows] for key in (then_by, lengths) if key is not None]
    rows = rows[np.lexsort(keys)]
    starts = list[int]()
    for k, row in enumerate(rows):
        if not starts or (k + 1 - starts[-1]) * max(lengths[row], 1) > tokens:
            starts.append(k)
    batches = np.split(rows, starts)[1:]
    return batches if random is None else [batches[k] for k in random.permutation(len(batches))]


def weights_of(module: torch.nn.Module) -> dict[str, Array]:
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}


def load_weights(module: torch.nn.Module, arrays: dict[str, Array]) -> None:
    module.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
