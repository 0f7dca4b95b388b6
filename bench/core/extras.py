"""Libraries that are installed only on request."""

import importlib
from types import ModuleType

from bench.core.errors import InputError


def extra(module: str, name: str, needed_by: str) -> ModuleType:
    """Import a module of the extra with that name."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{needed_by} needs the extra `{name}` ({error}). Install it: pip install 'skewbench[{name}]'."
        ) from None
