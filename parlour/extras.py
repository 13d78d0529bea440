"""Imports of the libraries that only an extra installs."""

import importlib
from typing import Any


def need(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"this needs Parlour's {extra!r} extra ({error}): "
            f'in a clone of Parlour, run pip install ".[{extra}]"'
        ) from error
