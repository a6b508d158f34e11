"""How Numba kernels are compiled. All are cached on disk and release the GIL."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

_COMMON = {"nogil": True, "error_model": "numpy"}


def _compile(function: Function, **options: bool) -> Function:
    try:
        return cast(Function, njit(**_COMMON, **options, cache=True)(function))
    except RuntimeError:  # neither the installation nor the home folder can be written to
        return cast(Function, njit(**_COMMON, **options)(function))


def kernel(function: Function) -> Function:
    """Compile a function that may allocate arrays."""
    return _compile(function)


def inline_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, and inline it into its callers.

    It does no reference counting, which would otherwise cost more than the work of a small
    function that takes a tuple of arrays.
    """
    return _compile(function, _nrt=False, forceinline=True)
