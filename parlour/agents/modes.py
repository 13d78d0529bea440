"""Puts a torch module in evaluation mode, without importing torch."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def eval_mode(policy: Any) -> Iterator[None]:
    """Turn off a torch module's dropout and the like, and then put each part back as it was."""
    owner = getattr(policy, "__self__", policy)
    parts = owner.modules() if is_instance(owner, "torch.nn", "Module") else ()
    training = [part for part in parts if part.training]
    for part in training:
        part.training = False
    try:
        yield
    finally:
        for part in training:
            part.training = True


def is_instance(value: object, module: str, name: str) -> bool:
    """Whoever holds an instance has imported its module, and nobody else should pay for that."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))
