"""Small sets (of actions, places or seats) as the bits of one integer."""

from numba.cpython.unsafe.numbers import trailing_zeros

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


def listed(members: int) -> list[int]:
    return [member for member in range(int(members).bit_length()) if has(int(members), member)]
