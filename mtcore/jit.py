"""How Numba kernels are compiled. All are cached on disk and release the GIL."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

_COMMON = {"cache": True, "nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile a function that may allocate arrays."""
    return cast(Function, njit(**_COMMON)(function))


def leaf(function: Function) -> Function:
    """Compile a function that allocates nothing, and inline it into its callers.

    It does no reference counting, which would otherwise cost more than the work of a small
    function that takes a tuple of arrays.
    """
    return cast(Function, njit(**_COMMON, _nrt=False, forceinline=True)(function))
