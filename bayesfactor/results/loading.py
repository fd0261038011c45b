"""Open a saved fit."""

from os import PathLike
from pathlib import Path
from typing import Any

from bayesfactor.errors import InputError
from bayesfactor.results import folder
from bayesfactor.results.plier import PlierFit
from bayesfactor.results.sda import SdaFit


def load(path: str | PathLike[str]) -> Any:
    """The `SdaFit` or `PlierFit` in a result folder, or in its `fit.nc`."""
    path = Path(path)
    groups, metadata = folder.read_groups(path if path.is_file() else path / folder.FIT_FILE)
    metadata.pop("tables", None)
    kind = {SdaFit.model: SdaFit, PlierFit.model: PlierFit}.get(metadata.pop("model", None))
    if kind is None:
        raise InputError(f"{path} does not hold a fit.")
    return kind(groups, metadata)
