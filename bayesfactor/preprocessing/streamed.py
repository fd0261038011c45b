"""Normalised expression as blocks of samples, whether the matrix is in memory or stays on disk."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.io.expression import read_expression
from bayesfactor.io.tables import TableSource, read_variables
from bayesfactor.preprocessing.prepare import prepare, transform

BLOCK_VALUES = 7_000_000  # deep enough for a fast matrix product, and small enough for the allocator to reuse


class Blocks(NamedTuple):
    prepared: xr.Dataset  # the labels and the transform; `expression` too, if it is in memory
    read: Callable[[], Iterator[np.ndarray]]  # each call is one pass over samples x genes


def sample_names(data: xr.DataArray | xr.Dataset) -> pd.Index:
    """The individuals where each has one sample, and otherwise the samples."""
    individuals = pd.Index(data["individual"].to_numpy())
    return (individuals if individuals.is_unique else data.indexes["sample"]).rename("individual")


def in_memory(prepared: xr.Dataset) -> Blocks:
    values = prepared["expression"].to_numpy()
    step = max(1, BLOCK_VALUES // values.shape[1])
    return Blocks(prepared, lambda: (values[first : first + step] for first in range(0, len(values), step)))


def _covariates(source: TableSource | None, data: xr.DataArray) -> pd.DataFrame | None:
    return None if source is None else read_variables(source)


def prepare_blocks(
    source: Any,
    *,
    normalize: str,
    scale: str,
    covariates: TableSource | None,
    reading: Mapping[str, Any] | None,
    known_genes: Collection[str],
    stream: bool | None = None,
) -> Blocks:
    data = read_expression(source, **(reading or {}))
    return in_memory(prepare(data, normalize=normalize, scale=scale, covariates=_covariates(covariates, data)))


def transform_blocks(
    prepared: xr.Dataset, source: Any, *, covariates: TableSource | None, reading: Mapping[str, Any] | None
) -> Blocks:
    data = read_expression(source, **(reading or {}))
    return in_memory(transform(prepared, data, _covariates(covariates, data)).to_dataset(name="expression"))
