"""Take expression out of arrays, xarray objects and AnnData."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.errors import InputError, examples, require
from bayesfactor.io.files import reading, suffix
from bayesfactor.io.ids import as_ids, plain
from bayesfactor.io.matrices import Matrix, checked, numbered
from bayesfactor.io.orientation import GENE_AXIS, SAMPLE_AXIS


def is_anndata(source: Any) -> bool:
    return suffix(source) in (".h5ad", ".zarr") if isinstance(source, str | PathLike) else hasattr(source, "obs_names")


def from_anndata(source: Any, layer: str | None) -> Matrix:
    """The values may stay sparse. Without a `layer`, one called counts is preferred to X."""
    name = "The AnnData"
    if isinstance(source, str | PathLike):
        name, anndata = str(source), require("anndata", "formats")
        with reading(source) as file:
            file.stat()  # HDF5's own message for an absent file is obscure
            source = anndata.read_zarr(file) if suffix(file) == ".zarr" else anndata.read_h5ad(file)
    choices = {"X": source, **{key: source for key in source.layers if key}, "raw": source.raw}
    choices = {key: own for key, own in choices.items() if own is not None and (key != "X" or own.X is not None)}
    layer = layer or ("counts" if "counts" in choices else "X")
    if layer not in choices:
        raise InputError(f"{name} has no layer {layer!r}. It has {examples(choices, 20)}.")
    values = choices[layer].X if layer in ("X", "raw") else source.layers[layer]
    values = values.to_memory() if hasattr(values, "to_memory") else values
    rows, columns = (own.set_axis(as_ids(own.index)) for own in (source.obs, choices[layer].var))
    values = values if hasattr(values, "toarray") else np.asarray(values)
    return Matrix(name if layer == "X" else f"{name} (layer {layer})", values, rows, columns, "samples")


def from_array(source: Any) -> Matrix:
    """Two axes, which are genes x samples unless the orientation says otherwise."""
    values = source if hasattr(source, "toarray") else _numeric(source)
    if values.ndim != 2 or 0 in values.shape:
        raise InputError(f"An array must be genes x samples, or individuals x genes x contexts, not {values.shape}.")
    return Matrix("The array", values, numbered("gene", values.shape[0]), numbered("sample", values.shape[1]), "genes")


def _numeric(source: Any) -> np.ndarray:
    try:
        with np.errstate(over="ignore"):
            return np.ma.filled(np.ma.asarray(source, np.float32), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"Expression must be numbers: {error}") from error


def label_tensor(source: Any) -> xr.DataArray:
    """Individuals x genes x contexts, as in the SDA paper, with a second context axis if there is a fourth."""
    values = _numeric(source)
    if values.ndim > 4:
        raise InputError(f"An array can have at most four axes, not {values.ndim}.")
    return xr.DataArray(values, dims=("individual", "gene", "tissue", "time")[: values.ndim])


def from_xarray(source: xr.DataArray | xr.Dataset) -> tuple[Matrix, str | None, list[str]]:
    """The matrix, and the columns of its sample annotation that are the individual and the contexts."""
    if isinstance(source, xr.Dataset):
        if "expression" not in source and len(source.data_vars) != 1:
            raise InputError(f"Pass one variable of this Dataset: {examples(source.data_vars)}.")
        source = source["expression" if "expression" in source else next(iter(source.data_vars))]
    dimensions = list(map(str, source.dims))
    genes, people = ([own for own in dimensions if axis.fullmatch(plain(own))] for axis in (GENE_AXIS, SAMPLE_AXIS))
    if len(dimensions) < 2 or (len(dimensions) > 2 and not (genes and people)):
        raise InputError(f"A DataArray needs axes called gene and individual, and this has {examples(dimensions)}.")

    def axis(name: str) -> pd.DataFrame:
        ids = (
            as_ids(source[name].to_numpy(), name) if name in source.coords else numbered(name, source.sizes[name]).index
        )
        notes = {str(key): own.to_numpy() for key, own in source.coords.items() if own.dims == (name,) and key != name}
        return pd.DataFrame(notes, ids)

    if len(dimensions) == 2:
        in_rows = ("genes" if genes[0] == dimensions[0] else "samples") if genes else None
        return Matrix("The DataArray", _numeric(source), axis(dimensions[0]), axis(dimensions[1]), in_rows), None, []
    person = min(people, key=lambda name: plain(name).startswith("cell"))
    contexts = [name for name in dimensions if name not in (genes[0], person)]
    values = _numeric(source.transpose(*contexts, person, genes[0])).reshape(-1, source.sizes[genes[0]])
    keys = pd.MultiIndex.from_product([axis(name).index for name in (*contexts, person)], names=[*contexts, person])
    sheet = keys.to_frame().set_axis(as_ids(":".join((key[-1], *key[:-1])) for key in keys))
    measured = ~np.isnan(values).all(1)
    return Matrix("The DataArray", values[measured], sheet[measured], axis(genes[0]), "samples"), person, contexts


def dense(matrix: Matrix) -> Matrix:
    """The values as a float32 array, if that fits in memory."""
    values: Any = matrix.values
    if hasattr(values, "toarray"):
        import psutil

        if (needed := 4 * values.shape[0] * values.shape[1]) > (free := psutil.virtual_memory().available) / 2:
            raise InputError(
                f"{matrix.source} would take {needed / 1e9:.1f} GB as a dense matrix, and a copy as much again, but "
                f"{free / 1e9:.1f} GB are free. Sum its cells with --individual and --context, or take fewer genes."
            )
        values = values.astype(np.float32).toarray()
    return checked(matrix._replace(values=np.asarray(values, np.float32)))
