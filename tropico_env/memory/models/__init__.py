"""`Memory`, and the reference models.

A saved agent stores only its model's name, so a name keeps its architecture for ever.
"""

from tropico_env.memory.models import (  # noqa: F401
    attention,
    deltanet,
    mirror,
    per_place,
    recurrent,
)
from tropico_env.memory.models.adapters import build
from tropico_env.memory.models.base import MEMORIES, NOTES, Memory, mlp, name_of, parameters

__all__ = ["MEMORIES", "NOTES", "Memory", "build", "mlp", "name_of", "parameters"]
