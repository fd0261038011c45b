"""Read the output of the original SDA program, which is bare numbers in a folder for each saved iteration."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError
from bayesfactor.io.files import FilePath, lines, reading
from bayesfactor.io.ids import as_ids, clean, refuse_repeats
from bayesfactor.io.matrices import numbered

Labels = FilePath | Iterable[str]


class DataType(NamedTuple):
    """Each has a column for each component."""

    loadings: np.ndarray
    pip: np.ndarray
    context_scores: np.ndarray | None  # a plain matrix has none


class Estimates(NamedTuple):
    folder: Path
    scores: np.ndarray
    data_types: list[DataType]
    free_energy: np.ndarray


def _numbered_entries(folder: Path, prefix: str) -> list[Path]:
    """In the order of their numbers, so that it10000 follows it5000."""
    entries = [path for path in folder.iterdir() if re.fullmatch(rf"{prefix}\d+", path.name)]
    return sorted(entries, key=lambda path: int(path.name.removeprefix(prefix)))


def _numbers(path: Path) -> np.ndarray:
    with reading(path):
        if not path.stat().st_size:
            raise InputError(f"{path} is empty.")
        values = np.loadtxt(path, ndmin=2)
    if not np.isfinite(values).all():
        raise InputError(f"{path} has values that are infinite or NaN, so that run failed.")
    return values


def read_estimates(path: FilePath) -> Estimates:
    """From one `it<N>` folder, or from the latest one inside `path`."""
    with reading(path) as top:
        folder = top if (top / "A").is_file() else [top, *_numbered_entries(top, "it")][-1]
        loadings = _numbered_entries(folder, "X")
    if not loadings:
        raise InputError(f"{folder} is not the SDA program's output, which has it<N>/A, X1 and S1.")
    scores, data_types = _numbers(folder / "A"), []
    for file in loadings:
        pip, contexts = (folder / f"{letter}{file.name[1:]}" for letter in "SB")
        own = DataType(_numbers(file).T, _numbers(pip).T, _numbers(contexts) if contexts.exists() else None)
        if own.pip.shape != own.loadings.shape or any(
            values is not None and values.shape[1] != scores.shape[1] for values in own
        ):
            raise InputError(f"The sizes of {file} and its S and B do not match A's {scores.shape[1]} components.")
        data_types.append(own)
    trace = folder / "free_energy"
    history = _numbers(trace).ravel() if trace.exists() and trace.stat().st_size else np.empty(0)
    return Estimates(folder, scores, data_types, history)


def read_labels(source: Labels | None, count: int, kind: str) -> pd.Index:
    """A list, or a file with an id at the start of each line. Without one, they are numbered as the input would be."""
    if source is None:
        return numbered(kind, count).index
    if isinstance(source, str | PathLike):
        name, ids = str(source), as_ids(clean(line.split("\t")[0]) for line in lines(source) if line.strip())
    else:
        name, ids = f"The list of {kind}s", as_ids(source)
    # One line too many may be a header or the wrong list, which would mislabel everything.
    if len(ids) != count:
        raise InputError(f"{name} has {len(ids):,} ids, but the results have {count:,} {kind}s. Give no header.")
    refuse_repeats(ids, "ids", name)
    return ids
