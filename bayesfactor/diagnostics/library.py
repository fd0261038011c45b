"""ArviZ, whose two generations both work."""

import warnings
from types import ModuleType
from typing import Any

import xarray as xr


def arviz() -> ModuleType:
    # Version 0.23 announces its successor on import, which a user of this package cannot act on.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        import arviz

    return arviz


def container(groups: dict[str, xr.Dataset]) -> Any:
    """An `InferenceData` for ArviZ 0.x, and a `DataTree` for 1.x."""
    az = arviz()
    return az.InferenceData(**groups) if az.__version__.startswith("0.") else xr.DataTree.from_dict(groups)
