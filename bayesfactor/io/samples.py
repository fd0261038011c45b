"""The form that expression takes inside the package.

It is a float32 DataArray of samples x genes, in which NaN is missing. Each sample has an `individual`, and a
level on each of up to two context axes, `context1` and `context2`. Their `axis` attribute is the user's name
for the axis, such as "tissue". No two samples share an individual and a context.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.errors import InputError, examples

CONTEXT_AXES = ("context1", "context2")
WHOLE = "all"  # the name of the only context of a plain matrix


def text(labels: Sequence | pd.Index | pd.Series | np.ndarray) -> np.ndarray:
    return np.array([str(label) for label in labels], dtype=object)


def assemble(
    values: np.ndarray, samples: Sequence, genes: Sequence, individuals: Sequence, contexts: Mapping[str, Sequence]
) -> xr.DataArray:
    if len(contexts) > len(CONTEXT_AXES):
        raise InputError(f"At most two context axes are supported, not {', '.join(contexts)}.")
    keys = pd.MultiIndex.from_arrays([text(individuals), *map(text, contexts.values())])
    if keys.has_duplicates:
        repeated = [" in ".join(key) for key in keys[keys.duplicated()].unique()]
        raise InputError(f"These individuals have more than one sample: {examples(repeated)}.")
    coordinates: dict = {"sample": text(samples), "gene": text(genes), "individual": ("sample", text(individuals))}
    for name, (axis, levels) in zip(CONTEXT_AXES, contexts.items(), strict=False):
        coordinates[name] = ("sample", text(levels), {"axis": axis})
    return xr.DataArray(np.asarray(values, np.float32), coordinates, ("sample", "gene"), name="expression")


def context_axes(data: xr.DataArray | xr.Dataset) -> list[str]:
    return [name for name in CONTEXT_AXES if name in data.coords]


def ordered_levels(labels: np.ndarray) -> pd.Index:
    """Numbers such as hours in numeric order, and anything else in order of appearance."""
    levels = pd.Index(pd.unique(labels))
    numbers = pd.to_numeric(levels, errors="coerce")
    return levels if numbers.isna().any() else levels[np.argsort(numbers, kind="stable")]


def context_labels(data: xr.DataArray | xr.Dataset) -> np.ndarray:
    """Each sample's context: "liver", or "liver / 2" with two axes."""
    axes = [data[name].to_numpy() for name in context_axes(data)] or [np.full(data.sizes["sample"], WHOLE)]
    return text([" / ".join(levels) for levels in zip(*axes, strict=True)])


def index_contexts(data: xr.DataArray | xr.Dataset) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    """The contexts in order, each sample's context as a position, and each context's level on each axis."""
    codes = [ordered_levels(data[name].to_numpy()).get_indexer(data[name].to_numpy()) for name in context_axes(data)]
    table = np.stack([np.zeros(data.sizes["sample"], int), *codes], axis=1)
    levels, first, position = np.unique(table, axis=0, return_index=True, return_inverse=True)
    return pd.Index(context_labels(data)[first], name="context"), position.ravel(), levels[:, 1:]
