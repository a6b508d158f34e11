"""How Numba kernels are compiled. All are cached on disk and release the GIL."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypeVar, cast

from numba import njit, types

Function = TypeVar("Function", bound=Callable[..., Any])


class _Kernel:
    """A function with one compiled form for Python to call, and another for kernels.

    The second has no code to unpack Python objects, and no copy for each constant argument.
    Those would be a third of the compile time.
    """

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        try:
            self._outer = njit(**options, cache=True)(function)
        except RuntimeError:  # neither the installation nor the home folder can be written to
            self._outer = njit(**options)(function)
        self._inner = njit(**options, no_cpython_wrapper=True)(function)
        self._numba_type_ = self._inner._numba_type_
        resolve = self._inner.get_call_template
        self._inner.get_call_template = lambda arguments, named: resolve(
            tuple(map(types.unliteral, arguments)), named
        )

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._outer(*arguments, **named)


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that may allocate arrays."""
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, _Kernel(function, options))


def inline_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, and inline it into its callers.

    It does no reference counting, which would otherwise cost more than the work of a small
    function that takes a tuple of arrays.
    """
    return kernel(function, _nrt=False, forceinline=True)


def vector_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, and whose sums may be reordered for SIMD."""
    return kernel(function, _nrt=False, fastmath=True)
