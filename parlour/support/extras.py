"""Imports of the libraries that only an extra installs."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def need(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"this needs Parlour's {extra!r} extra ({error}). Install Parlour again with it: "
            f'pip install "parlour[{extra}] @ git+URL", or in a clone, pip install ".[{extra}]"'
        ) from error


def figure(width: float, height: float) -> "Figure":
    """An empty Matplotlib figure, of this size in inches."""
    need("matplotlib", "draw")
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")
