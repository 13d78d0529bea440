"""A network's linear layer in compiled float32, which spends no time on inputs that are zero.

Each output is added up in the order of the inputs. So a row's result depends neither on the other
rows nor on the processor, as it would with BLAS.
"""

from typing import NamedTuple

import numpy as np

from parlour.engine import tiles
from parlour.kit import Array, allocating_kernel, bits, kernel

CACHE_LINE = 64  # In bytes.


class Layer(NamedTuple):
    """A layer's outputs come in tiles, of which the last is filled up with zeros."""

    weights: Array  # Tiles x inputs x the size of a tile.
    biases: Array  # Tiles x the size of a tile.


def layer(weight: Array, bias: Array) -> Layer:
    """The layer with torch's `weight`, which is outputs x inputs, and `bias`."""
    outputs, inputs = weight.shape
    missing = -outputs % tiles.SIZE
    weights = np.pad(weight, [(0, missing), (0, 0)]).reshape(-1, tiles.SIZE, inputs)
    biases = np.pad(bias, (0, missing)).reshape(-1, tiles.SIZE)
    return Layer(_aligned(weights.transpose(0, 2, 1)), _aligned(biases))


def _aligned(values: Array) -> Array:
    """A copy in float32 that starts on a line of the cache, where it is quicker to read."""
    memory = np.empty(values.size + CACHE_LINE, np.float32)
    start = -memory.ctypes.data % CACHE_LINE // memory.itemsize
    copy = memory[start : start + values.size].reshape(values.shape)
    copy[...] = values
    return copy


@allocating_kernel
def empty(rows: int, columns: int) -> Array:
    """Room for a layer's inputs, which is rounded up to whole tiles."""
    return np.empty((rows, columns + -columns % tiles.SIZE), np.float32)


@allocating_kernel
def apply(layer: Layer, inputs: Array, floor: float) -> Array:
    """The outputs for each row of `inputs`, raised to `floor`. Both are as wide as whole tiles."""
    outputs = empty(len(inputs), layer.biases.size)
    _apply(layer, inputs, np.float32(floor), outputs)
    return outputs


@kernel
def _apply(layer: Layer, inputs: Array, floor: np.float32, outputs: Array) -> None:
    for tile in range(len(layer.weights)):
        weights, biases = layer.weights[tile], layer.biases[tile]
        for row in range(len(inputs)):
            sums = _weighted_sums(weights, biases, inputs[row])
            tiles.store(outputs[row], tile * tiles.SIZE, tiles.at_least(sums, floor))


@kernel
def _weighted_sums(weights: Array, biases: Array, inputs: Array) -> Array:
    sums = tiles.load(biases, 0)
    for start in range(0, len(weights), tiles.SIZE):
        active = tiles.not_zero(tiles.load(inputs, start))
        if len(weights) - start < tiles.SIZE:  # What lies past the last input is not to be read.
            active &= bits.first_n(len(weights) - start)
        while active:
            i, active = start + bits.lowest(active), bits.without_lowest(active)
            sums = tiles.add_scaled(sums, inputs[i], tiles.load(weights, i * tiles.SIZE))
    return sums
