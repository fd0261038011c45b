"""The part of a fit that is the same for every model: its folder, checkpoints and record."""

import contextlib
from dataclasses import asdict
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from bayesfactor import __version__
from bayesfactor.errors import InputError
from bayesfactor.fitting.checkpoint import Checkpoints, fingerprint
from bayesfactor.fitting.loop import Stop
from bayesfactor.messages import say
from bayesfactor.results import folder
from bayesfactor.results.fit import Fit
from bayesfactor.settings import Settings


class Output:
    """Where a fit is going. With no path, nothing is written."""

    def __init__(self, path: str | PathLike[str] | None, overwrite: bool) -> None:
        self.path, self.overwrite = None if path is None else Path(path), overwrite
        if self.path:
            # A folder with checkpoints was claimed already, and `checkpoints` makes sure that it was by this job.
            folder.claim(self.path, overwrite or bool(self._saved_runs()))

    def _saved_runs(self) -> list[Path]:
        return list((self.path / folder.CHECKPOINTS).glob("*run-*.npz")) if self.path else []

    def _discard_checkpoints(self) -> None:
        for path in self._saved_runs():
            path.unlink()
            with contextlib.suppress(OSError):  # until the last file has gone
                path.parent.rmdir()

    def checkpoints(self, settings: Settings, *arrays: np.ndarray) -> Checkpoints | None:
        """Checkpoints for the job that these settings and arrays define."""
        if self.path is None:
            return None
        checkpoints = Checkpoints(self.path.resolve() / folder.CHECKPOINTS, fingerprint(asdict(settings), *arrays))
        try:
            checkpoints.verify()
        except InputError:
            if not self.overwrite:
                raise
            self._discard_checkpoints()
        return checkpoints

    def finish(self, fit: Fit, notes: list[str]) -> None:
        fit.metadata["notes"] = list(notes)
        if self.path:
            fit.save(self.path, overwrite=True)
            self._discard_checkpoints()
        say(fit.headline() + (f" Results are in {self.path}." if self.path else ""))


def metadata(settings: Settings, views: list[str], stop: Stop, **resolved: Any) -> dict[str, Any]:
    """What `fit.nc` records beside the arrays. `resolved` are the values that the defaults took."""
    versions = {name: version(name) for name in ("jax", "numpyro", "numpy", "scipy", "pandas", "xarray")}
    return {
        "settings": asdict(settings) | resolved,
        "versions": {"bayesfactor": __version__, **versions},
        "views": views,
        "stop": str(stop),
        "notes": [],
    }
