"""What the torch models share: the device, batches by length, and weights as arrays."""

import ctypes
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import cache

import numpy as np
import torch

from mtcore.kernels.arrays import Array, Ragged

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # options of glibc's allocator


def _keep_freed_memory() -> None:
    """glibc otherwise maps each large tensor afresh, whose page faults cost a sixth more."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_MMAP_THRESHOLD, 1 << 25)
        mallopt(_TRIM_THRESHOLD, 1 << 28)


@cache
def device() -> torch.device:
    _keep_freed_memory()
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision() -> AbstractContextManager[object]:
    """bfloat16 where the hardware has it. Emulated, it would be far slower than float32."""
    if device().type == "cuda":
        is_native = torch.cuda.get_device_capability()[0] >= 8
    else:
        is_native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return torch.autocast(device().type, torch.bfloat16, enabled=is_native)


def tensor(array: Array) -> torch.Tensor:
    return torch.as_tensor(array, device=device())


def padded(rows: Ragged, fill: int = 0) -> torch.Tensor:
    """[row, position]."""
    return tensor(rows.grid(fill))


def batches_by_length(
    lengths: Array, tokens: int, random: np.random.Generator | None = None
) -> list[Array]:
    """Row numbers in batches of about `tokens` with padding, shuffled if `random` is given."""
    rows = np.arange(len(lengths)) if random is None else random.permutation(len(lengths))
    batches = list(_fill(rows[np.argsort(lengths[rows], kind="stable")], lengths, tokens))
    return batches if random is None else [batches[k] for k in random.permutation(len(batches))]


def _fill(rows: Array, lengths: Array, tokens: int) -> Iterator[Array]:
    start = 0
    for end, row in enumerate(rows):
        if end > start and (end + 1 - start) * max(lengths[row], 1) > tokens:
            yield rows[start:end]
            start = end
    if start < len(rows):
        yield rows[start:]


def weights_of(module: torch.nn.Module) -> dict[str, Array]:
    return {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}


def load_weights(module: torch.nn.Module, arrays: dict[str, Array]) -> None:
    module.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
