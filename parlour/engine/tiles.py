"""Tiles of 64 float32 numbers, which compiled code holds in the processor's vector registers.

Running sums in an array would be loaded and stored at every step. No two operations are fused, so
the results are the same on every processor. Nothing here checks an array's bounds.
"""

import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import models, register_model

from parlour.engine.compiler import built_by
from parlour.engine.linking import Values
from parlour.engine.state import Array

SIZE = 64  # As many as an integer has bits.


class _TileType(types.Type):  # type: ignore[misc]
    """What Numba calls a tile. In Python, a tile is an array."""


_TILE = _TileType("tile")
_VECTOR = ir.VectorType(ir.FloatType(), SIZE)
register_model(_TileType)(lambda manager, tile: models.PrimitiveModel(manager, tile, _VECTOR))


def _address(
    context: BaseContext, code: IRBuilder, signature: Signature, arguments: Values
) -> Value:
    """Where the tile lies that the first two arguments, an array and a start, point to."""
    data = context.make_array(signature.args[0])(context, code, arguments[0]).data
    return code.bitcast(code.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _in_every_lane(code: IRBuilder, number: Value) -> Value:
    first = code.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
    return code.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), SIZE)(None))


def _load(context: BaseContext, code: IRBuilder, signature: Signature, arguments: Values) -> Value:
    return code.load(_address(context, code, signature, arguments), align=4)


@built_by(_load, _TILE)
def load(array: Array, start: int) -> Array:
    """The tile from `start` on in a contiguous float32 `array`, counted as if it were flat."""
    return array.ravel()[start : start + SIZE].copy()


def _store(context: BaseContext, code: IRBuilder, signature: Signature, arguments: Values) -> Value:
    code.store(arguments[2], _address(context, code, signature, arguments), align=4)
    return context.get_dummy_value()


@built_by(_store, types.none)
def store(array: Array, start: int, tile: Array) -> None:
    """Put `tile` where `load` would find it."""
    array.ravel()[start : start + SIZE] = tile


def _add_scaled(
    context: BaseContext, code: IRBuilder, signature: Signature, arguments: Values
) -> Value:
    total, factor, tile = arguments
    return code.fadd(total, code.fmul(_in_every_lane(code, factor), tile))


@built_by(_add_scaled, _TILE)
def add_scaled(total: Array, factor: np.float32, tile: Array) -> Array:
    return total + factor * tile


def _at_least(
    context: BaseContext, code: IRBuilder, signature: Signature, arguments: Values
) -> Value:
    tile, floor = arguments[0], _in_every_lane(code, arguments[1])
    return code.select(code.fcmp_ordered(">", tile, floor), tile, floor)


@built_by(_at_least, _TILE)
def at_least(tile: Array, floor: np.float32) -> Array:
    return np.where(tile > floor, tile, floor)


def _not_zero(
    context: BaseContext, code: IRBuilder, signature: Signature, arguments: Values
) -> Value:
    return code.bitcast(code.fcmp_unordered("!=", arguments[0], _VECTOR(None)), ir.IntType(SIZE))


@built_by(_not_zero)
def not_zero(tile: Array) -> int:
    """The places of the numbers that are not zero, as a set of `bits`."""
    return sum(1 << place for place in np.flatnonzero(tile).tolist())
