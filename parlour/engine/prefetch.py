"""Asks the processor to fetch a game's state shortly before its step.

The processor does so unasked only while states are small and it has its cache to itself. With
large ones, or on a busy machine, a step would be about a tenth slower.
"""

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Signature

from parlour.engine.compiler import built_by
from parlour.engine.linking import Values
from parlour.engine.state import Array

LINE = 64  # Bytes in a line of the cache.
HEAD = 640  # A state's busy fields come first. Fetching a long stack too undoes the gain.


def _fetch_lines(
    context: BaseContext, code: IRBuilder, signature: Signature, arguments: Values
) -> Value:
    states = signature.args[0]
    index = context.cast(code, arguments[1], signature.args[1], types.int64)
    pointer, i32 = context.get_value_type(types.voidptr), ir.IntType(32)
    data = context.make_array(states)(context, code, arguments[0]).data
    start = code.bitcast(code.gep(data, [index]), pointer)
    fetch_type = ir.FunctionType(ir.VoidType(), [pointer, i32, i32, i32])
    fetch = code.module.declare_intrinsic("llvm.prefetch", [pointer], fetch_type)
    for offset in range(0, min(states.dtype.size, HEAD), LINE):
        address = code.gep(start, [i32(offset)])
        code.call(fetch, [address, i32(1), i32(3), i32(1)])  # To write, into every cache, as data.
    return index


@built_by(_fetch_lines)
def prefetch(states: Array, index: int) -> int:
    """Only a hint: it changes nothing, and `index` may lie past the end."""
    return index
