"""A learner's state, as JSON and arrays, so that a checkpoint needs no pickle.

A number, a string or None stands for itself. Anything else is a dict with one key, which says
what it was: "dict", "list", "tuple", "array" or "tensor". The last two name their array.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from parlour.engine import Array


def packed(state: object) -> tuple[Any, dict[str, Array]]:
    """Return the state as data for JSON, and its arrays, each named by its place in the state."""
    arrays: dict[str, Array] = {}

    def pack(value: object, path: str) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, bool | int | float | str | None):
            return value
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            arrays[path] = value
            return {"array": path}
        if isinstance(value, torch.Tensor):
            arrays[path] = as_array(value)
            return {"tensor": [path, str(value.dtype).removeprefix("torch.")]}
        if isinstance(value, Mapping):
            pairs = [[pack(key, path), pack(value[key], f"{path}[{key!r}]")] for key in value]
            return {"dict": pairs}
        if isinstance(value, list | tuple) and type(value) in (list, tuple):
            items = [pack(item, f"{path}[{number}]") for number, item in enumerate(value)]
            return {type(value).__name__: items}
        raise TypeError(
            f"{path} is a {type(value).__name__}, which only a pickle could save. A state may hold "
            "tensors, arrays, numbers, strings and None, in dicts, lists and tuples"
        )

    return pack(state, "state"), arrays


def unpacked(tree: Any, arrays: Mapping[str, Array]) -> Any:
    """Undo `packed`. The tensors are on the CPU."""
    if not isinstance(tree, dict):
        return tree
    ((kind, content),) = tree.items()
    if kind == "array":
        return arrays[content]
    if kind == "tensor":
        name, dtype = content
        return torch.from_numpy(arrays[name]).to(getattr(torch, dtype))
    if kind == "dict":
        return {unpacked(key, arrays): unpacked(value, arrays) for key, value in content}
    items = [unpacked(item, arrays) for item in content]
    return tuple(items) if kind == "tuple" else items


def as_array(tensor: torch.Tensor) -> Array:
    """NumPy has no bfloat16, but float32 holds each such number exactly."""
    tensor = tensor.detach().cpu()
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()
