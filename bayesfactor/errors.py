"""Errors that are the user's to fix. The command line prints them without a traceback."""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """A file, table or option cannot be used. The message names the cause and the remedy."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f'This needs {module}. Install it from a bayesfactor checkout with: pip install ".[{extra}]"'
        ) from error


def examples(names: Iterable[object], limit: int = 5) -> str:
    """The first few names, for a message."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + rest
