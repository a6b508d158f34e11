"""Scores in few bits."""

import numpy as np

from mtcore.kernels.arrays import Array

_STEPS = 36

LEVELS = (-((np.arange(256) / _STEPS) ** 2)).astype(np.float32)
"""The natural logs that a byte can stand for. They are closest together for likely events."""


def nearest_levels(logs: Array) -> Array:
    """For each log-probability, the number of the nearest of the `LEVELS`."""
    return np.rint(_STEPS * np.sqrt(np.abs(logs))).clip(max=len(LEVELS) - 1).astype(np.uint8)


def coded(values: Array) -> tuple[Array, Array]:
    """The distinct values, and the number of each one among them. Nothing is lost."""
    levels = np.unique(values)
    return levels, narrowest(np.searchsorted(levels, values))


def narrowest(integers: Array) -> Array:
    """The same numbers, in the smallest type that holds them."""
    low, high = integers.min(initial=0), integers.max(initial=0)
    return integers.astype(np.min_scalar_type(min(low, -high - 1) if low else high))


def halved(values: Array) -> Array:
    """The values as 16-bit floats, if that loses nothing."""
    with np.errstate(over="ignore"):
        half = values.astype(np.float16)
    return half if values.dtype == np.float32 and (half == values).all() else values
