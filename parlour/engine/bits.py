"""Small sets (of actions, places or seats) as the bits of one integer."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, overload

from parlour.engine.compiler import kernel


@kernel
def only(member: int) -> int:
    return 1 << member


@kernel
def first_n(n: int) -> int:
    return (1 << n) - 1


@kernel
def has(members: int, member: int) -> bool:
    return (members >> member) & 1 == 1


@kernel
def count(members: int) -> int:
    n = 0
    while members:  # LLVM makes this one instruction.
        members &= members - 1
        n += 1
    return n


@kernel
def lowest(members: int) -> int:
    """For compiled code only."""
    return int(trailing_zeros(members))


@kernel
def without_lowest(members: int) -> int:
    return members & (members - 1)


def under(sixteen: Any, limit: int) -> int:
    """Which of 16 adjacent unsigned bytes are under `limit`.

    It is no kernel, so clear Numba's cache after editing it or its compiled form.
    """
    return sum(only(i) for i in range(16) if sixteen[i] < limit)


@intrinsic
def _under_at_once(typing: Any, sixteen: Any, limit: Any) -> Any:
    """One vector comparison, where Numba would unroll the loop into 100 instructions."""

    def build(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 16)
        data = context.make_array(sixteen)(context, code, arguments[0]).data
        values = code.load(code.bitcast(data, vector.as_pointer()), align=1)
        limits = vector(None)
        for i in range(16):
            limits = code.insert_element(limits, arguments[1], ir.IntType(32)(i))
        members = code.bitcast(code.icmp_unsigned("<", values, limits), ir.IntType(16))
        return code.zext(members, ir.IntType(64))

    return types.int64(sixteen, types.uint8), build


@overload(under, jit_options={"_nrt": False, "forceinline": True}, strict=False)
def _under_compiled(sixteen: Any, limit: Any) -> Any:
    return lambda sixteen, limit: _under_at_once(sixteen, limit)


def listed(members: int) -> list[int]:
    return [member for member in range(int(members).bit_length()) if has(int(members), member)]
