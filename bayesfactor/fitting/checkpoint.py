"""Save a run's state, so that the same command resumes it and reaches the same result."""

import hashlib
import json
import os
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from bayesfactor import __version__
from bayesfactor.errors import InputError
from bayesfactor.io.writing import atomically
from bayesfactor.messages import say

SECONDS = 20.0


def fingerprint(settings: dict[str, Any], *arrays: np.ndarray) -> str:
    """Identifies the work: a checkpoint of other inputs, settings or code is never resumed."""
    digest = hashlib.sha256(json.dumps([__version__, settings, [a.shape for a in arrays]], sort_keys=True).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


class Checkpoints(NamedTuple):
    """A folder with one file for each run."""

    folder: Path
    fingerprint: str

    def verify(self) -> None:
        """Refuse, before any work, a folder that holds the runs of another job."""
        for path in sorted(self.folder.glob("run-*.npz")):
            if _read(path, "fingerprint")[0] != self.fingerprint:
                raise InputError(
                    f"{self.folder} holds an unfinished fit of other inputs or settings. Run the original command "
                    "to resume it, choose another folder, or pass --overwrite to discard it."
                )

    def of(self, run: int) -> Checkpoint:
        seconds = float(os.environ.get("BAYESFACTOR_CHECKPOINT_SECONDS", SECONDS))
        return Checkpoint(self.folder / f"run-{run + 1}.npz", self.fingerprint, seconds)


def _read(path: Path, *names: str) -> list[np.ndarray]:
    try:
        with np.load(path) as saved:
            return [saved[name] for name in names]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"The checkpoint {path} is damaged. Delete it, and that run starts again.") from error


class Checkpoint(NamedTuple):
    path: Path
    fingerprint: str
    seconds: float

    def save(self, state: Any, history: list[float], stop: str) -> None:
        leaves: dict[str, Any] = {str(index): np.asarray(leaf) for index, leaf in enumerate(jax.tree.leaves(state))}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with atomically(self.path) as temporary, temporary.open("wb") as file:
            np.savez(file, fingerprint=self.fingerprint, history=history, stop=str(stop), **leaves)

    def restore(self, template: Any) -> tuple[Any, list[float], str] | None:
        """The saved state in the containers of `template`, its history, and why it stopped if it did."""
        if not self.path.exists():
            return None
        examples, structure = jax.tree.flatten(template)
        history, stop, *leaves = _read(self.path, "history", "stop", *map(str, range(len(examples))))
        leaves = [
            leaf.item() if isinstance(like, int | float) else leaf for leaf, like in zip(leaves, examples, strict=True)
        ]
        say(f"{self.path.stem}: {'already finished' if stop.item() else f'resuming at iteration {len(history)}'}.")
        return jax.tree.unflatten(structure, leaves), history.tolist(), stop.item()
