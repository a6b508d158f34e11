"""Let a kernel ask for memory ahead of its use, so that many cache misses overlap."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_READ, _INTO_ALL_CACHES, _DATA = 0, 3, 1


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """In a kernel, start to load an element of a flat array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values = context.make_array(array)(context, builder, arguments[0])
        element = cgutils.get_item_pointer(context, builder, array, values, arguments[1:])
        address = builder.bitcast(element, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, *map(cgutils.int32_t, (_READ, _INTO_ALL_CACHES, _DATA))])

    return types.void(array, types.int64), generate
