"""How Numba kernels are compiled. All are cached on disk and release the GIL."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that may allocate arrays."""
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, njit(**options, cache=True)(function))
    except RuntimeError:  # neither the installation nor the home folder can be written to
        return cast(Function, njit(**options)(function))


def inline_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, and inline it into its callers.

    It does no reference counting, which would otherwise cost more than the work of a small
    function that takes a tuple of arrays.
    """
    return kernel(function, _nrt=False, forceinline=True)


def vector_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, and whose sums may be reordered for SIMD."""
    return kernel(function, _nrt=False, fastmath=True)
