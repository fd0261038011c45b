"""Where figures, graphs and reports are written."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from bayesfactor.errors import InputError


def claim_file(path: str | PathLike[str], suffixes: Sequence[str], overwrite: bool) -> Path:
    """Make sure, before any work, that the file is of a known kind and would replace nothing unasked."""
    path = Path(path)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot tell what to write to {path}. Its name should end in {' or '.join(suffixes)}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists already. Choose another name, or pass --overwrite.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
