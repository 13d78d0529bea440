"""Small sets (of actions, places or seats) as the bits of one integer."""

from typing import Any

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Signature

from parlour.engine.compiler import built_by, kernel
from parlour.engine.linking import Values


@kernel
def only(member: int) -> int:
    """The set of this `member` alone."""
    return 1 << member


@kernel
def first_n(n: int) -> int:
    """The set of the `n` numbers from 0 up."""
    return (1 << n) - 1


@kernel
def has(members: int, member: int) -> bool:
    """Whether `member` is among the `members`."""
    return (members >> member) & 1 == 1


@kernel
def count(members: int) -> int:
    """How many `members` there are."""
    n = 0
    while members:  # LLVM makes this one instruction.
        members &= members - 1
        n += 1
    return n


def _trailing_zeros(
    context: BaseContext, code: IRBuilder, signature: Signature, arguments: Values
) -> Value:
    members = context.cast(code, arguments[0], signature.args[0], types.int64)
    return code.cttz(members, ir.IntType(1)(0))


@built_by(_trailing_zeros)
def lowest(members: int) -> int:
    """The lowest of the `members`, of which there must be one."""
    return int(members & -members).bit_length() - 1


@kernel
def without_lowest(members: int) -> int:
    """The `members` but for the lowest."""
    return members & (members - 1)


def _compare_at_once(
    context: BaseContext, code: IRBuilder, signature: Signature, arguments: Values
) -> Value:
    """One vector comparison, where Numba would unroll the loop into 100 instructions."""
    data = context.make_array(signature.args[0])(context, code, arguments[0]).data
    limit = context.cast(code, arguments[1], signature.args[1], types.uint8)
    values = limits = ir.VectorType(ir.IntType(8), 16)(None)
    for i in map(ir.IntType(32), range(16)):  # LLVM joins the loads into one.
        values = code.insert_element(values, code.load(code.gep(data, [i])), i)
        limits = code.insert_element(limits, limit, i)
    members = code.bitcast(code.icmp_unsigned("<", values, limits), ir.IntType(16))
    return code.zext(members, ir.IntType(64))


@built_by(_compare_at_once)
def under(sixteen: Any, limit: int) -> int:
    """Which of 16 adjacent unsigned bytes are under `limit`."""
    return sum(only(i) for i in range(16) if sixteen[i] < limit)


def listed(members: int) -> list[int]:
    """The `members` as a list, for Python alone."""
    return [member for member in range(int(members).bit_length()) if has(int(members), member)]
