"""Let a kernel call a Python function by its address, so that the kernel can still be cached."""

import ctypes
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_INTEGER = ctypes.c_int64
_Step = ctypes.CFUNCTYPE(ctypes.c_double, _INTEGER, _INTEGER, ctypes.POINTER(_INTEGER))


class StepCallback:
    """A function from a state and a word to a score and a state. Keep this while it is in use."""

    def __init__(self, function: Callable[[int, int], tuple[float, int]]) -> None:
        def step(state: int, word: int, following: Any) -> float:
            score, following[0] = function(state, word)
            return score

        self._step = _Step(step)
        self.address = ctypes.cast(self._step, ctypes.c_void_p).value or 0


@intrinsic
def call_step(_: Any, address: Any, state: Any, word: Any) -> Any:
    """In a kernel, the result of the `StepCallback` at an address."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integer = ir.IntType(64)
        kind = ir.FunctionType(ir.DoubleType(), [integer, integer, integer.as_pointer()])
        function = builder.inttoptr(arguments[0], kind.as_pointer())
        following = cgutils.alloca_once(builder, integer)
        score = builder.call(function, [*arguments[1:], following])
        return context.make_tuple(builder, signature.return_type, [score, builder.load(following)])

    return types.Tuple((types.float64, types.int64))(*[types.int64] * 3), generate
