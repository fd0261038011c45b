"""Normalised expression as blocks of samples, whether the matrix is in memory or stays on disk."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import psutil
import xarray as xr

from bayesfactor.errors import InputError
from bayesfactor.io import stream as disk
from bayesfactor.io.containers import is_anndata
from bayesfactor.io.expression import read_expression
from bayesfactor.io.samples import assemble
from bayesfactor.io.tables import TableSource, read_variables
from bayesfactor.preprocessing import on_disk
from bayesfactor.preprocessing.prepare import prepare, transform

LARGE = 1e9  # bytes, as a dense matrix
STREAMED_OPTIONS = ("layer", "gene_map", "orientation")


class Blocks(NamedTuple):
    prepared: xr.Dataset  # the labels and the transform; `expression` too, if it is in memory
    read: Callable[[], Iterator[np.ndarray]]  # each call is one pass over samples x genes


def sample_names(data: xr.DataArray | xr.Dataset) -> pd.Index:
    """The individuals where each has one sample, and otherwise the samples."""
    individuals = pd.Index(data["individual"].to_numpy())
    return (individuals if individuals.is_unique else data.indexes["sample"]).rename("individual")


def _in_memory(prepared: xr.Dataset) -> Blocks:
    return Blocks(prepared, lambda: disk.split(prepared["expression"].to_numpy()))


def _covariates(source: TableSource | None, data: xr.DataArray) -> pd.DataFrame | None:
    known = [*data["sample"].to_numpy(), *data["individual"].to_numpy()]
    return None if source is None else read_variables(source, known_samples=known)


def _loaded(matrix: disk.DiskMatrix) -> xr.DataArray:
    values, first = np.empty((len(matrix.samples), len(matrix.genes)), np.float32), 0
    for block in matrix.blocks():
        values[first : (first := first + len(block))] = block
    notes = {name: ("feature", column.to_numpy()) for name, column in matrix.genes.items()}
    return xr.DataArray(
        values, {"sample": matrix.samples, "feature": matrix.genes.index, **notes}, ("sample", "feature")
    )


def _open(
    source: Any, reading: Mapping[str, Any] | None, genes: Iterable[str], stream: bool | None, obstacles: list[str]
) -> xr.DataArray | on_disk.Surveyed:
    """The data in memory, or a file to stream. `obstacles` are the options in use that need all samples at once."""
    options = {name: value for name, value in (reading or {}).items() if value is not None}
    known = set(options.pop("known_genes", genes))
    obstacles = obstacles + [f"--{name.replace('_', '-')}" for name in options if name not in STREAMED_OPTIONS]
    if stream and not disk.is_on_disk(source):
        raise InputError(f"Only a file that ends in {', '.join(disk.SUFFIXES)} can be streamed.")
    if stream and obstacles:
        raise InputError(f"--stream cannot be combined with {' or '.join(obstacles)}, which needs the whole matrix.")
    if disk.is_on_disk(source):
        matrix = disk.open_matrix(source, options.get("layer"), options.get("orientation"), known)
        size = 4 * len(matrix.samples) * len(matrix.genes)
        if stream or (stream is None and not obstacles and size > LARGE):
            return on_disk.survey(matrix, options.get("gene_map"), known)
        # Pooled cells are never made dense. Otherwise there is the matrix as read, and its normalised copy.
        if "individual" not in options and 2 * size > (free := psutil.virtual_memory().available):
            raise InputError(
                f"Holding {source} needs {2 * size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is available. "
                f"Leave out {' and '.join(obstacles) or '--no-stream'}, so that it can be streamed."
            )
        if not is_anndata(source) or not matrix.is_anndata:
            source, options = _loaded(matrix), options | {"layer": None, "orientation": None}
    return read_expression(source, known_genes=known, **options)


def prepare_blocks(
    source: Any,
    *,
    normalize: str,
    scale: str,
    covariates: TableSource | None,
    reading: Mapping[str, Any] | None,
    known_genes: Iterable[str],
    stream: bool | None = None,
) -> Blocks:
    """Read and `prepare`. By default, a large file is streamed unless an option needs it whole."""
    obstacles = ["--covariates"] * (covariates is not None) + ["--normalize quantile"] * (normalize == "quantile")
    data = _open(source, reading, known_genes, stream, obstacles)
    if isinstance(data, xr.DataArray):
        return _in_memory(prepare(data, normalize=normalize, scale=scale, covariates=_covariates(covariates, data)))
    prepared = on_disk.prepare_on_disk(data, normalize, scale)
    return Blocks(prepared, lambda: on_disk.normalised(data, prepared))


def transform_blocks(
    prepared: xr.Dataset, source: Any, *, covariates: TableSource | None, reading: Mapping[str, Any] | None
) -> Blocks:
    """Read and `transform`, so that what the new samples lack is NaN."""
    data = _open(source, reading, prepared.indexes["gene"], None, ["--covariates"] * (covariates is not None))
    if isinstance(data, xr.DataArray):
        return _in_memory(transform(prepared, data, _covariates(covariates, data)).to_dataset(name="expression"))
    names = data.samples

    def read() -> Iterator[np.ndarray]:
        first = 0
        for block in data.blocks():
            own = names[first : (first := first + len(block))]
            yield transform(prepared, assemble(block, own, data.genes, own, {})).to_numpy()

    labels = {"sample": names, "individual": ("sample", names.to_numpy()), "gene": prepared["gene"]}
    return Blocks(xr.Dataset(coords=labels), read)
