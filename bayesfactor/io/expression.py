"""Read expression, in any form that people have it, into the form that `io.samples` describes."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.errors import InputError, examples
from bayesfactor.io import containers
from bayesfactor.io.files import stem
from bayesfactor.io.gene_ids import GeneMap, one_row_each, rename_genes, unversioned, with_ids
from bayesfactor.io.ids import as_ids, refuse_repeats
from bayesfactor.io.matrices import Matrix, TableSource, load_matrix, name_of, numbered
from bayesfactor.io.orientation import genes_in_rows
from bayesfactor.io.samples import assemble, text
from bayesfactor.io.sheets import sample_keys, without_paths
from bayesfactor.io.tables import read_table
from bayesfactor.io.threads import blocks
from bayesfactor.messages import say

CELLS = 3  # an AnnData with this many rows for the typical individual and context holds cells


def read_expression(
    source: Any,
    *,
    samples: TableSource | None = None,
    individual: str | None = None,
    context: str | Sequence[str] = (),
    orientation: str | None = None,
    gene_map: GeneMap | None = None,
    layer: str | None = None,
    pseudobulk: bool | None = None,
    min_cells: int | None = None,
    n_individuals: int | None = None,
    known_genes: Iterable[str] | None = None,
    known_samples: Iterable[str] | None = None,
) -> xr.DataArray:
    """Read a file, DataFrame, array, DataArray or AnnData, or a mapping from each tissue's name to one of those.

    samples        a sample sheet; an AnnData has its own
    individual     the sheet's column that names each sample's individual
    context        its one or two columns that name the tissue, time or cell type
    orientation    "genes-in-rows" or "samples-in-rows", for a table whose ids do not tell
    gene_map       new gene ids: a GTF, a table of two columns, a mapping, or the name of a column of annotation
    layer          an AnnData's layer, "X" or "raw" (default: "counts" if there is one)
    pseudobulk     pool the cells of each individual and context (default: for an AnnData of cells)
    min_cells      leave out smaller pools (default: 10, or half of the median pool if that is less)
    n_individuals  the rows in each context's block of the original SDA program's input
    known_genes    ids from gene sets or a fit, which tell the orientation and the kind of gene id to use
    known_samples  ids from other files, which tell the orientation
    """
    genes, people = (set(map(str, () if ids is None else ids)) for ids in (known_genes, known_samples))
    if _is_read(source) and samples is None and not (individual or context):
        return _renamed(source, gene_map, genes)
    sources, contexts = _named(source), [context] if isinstance(context, str) else list(context or ())
    loaded = [_load(own, layer, orientation, n_individuals) for own in sources.values()]
    if samples is None and not (individual or contexts):
        _, individual, contexts = loaded[0]
    matrices, sheet = [matrix for matrix, _, _ in loaded], None
    if samples is not None:
        axes = (axis for own in matrices for axis in (own, without_paths(own, set()), own.transposed()))
        sheet = read_table(samples, known_ids=[name for own in axes for name in own.columns.index])
        people |= set(sheet.index)
    del loaded

    tables, keys = [], []
    for (name, own), matrix in zip(sources.items(), genes_in_rows(matrices, orientation, genes, people), strict=True):
        matrix = without_paths(matrix, people)
        labels = sample_keys(matrix, sheet, name_of(samples), individual, contexts)
        if pseudobulk or (pseudobulk is None and containers.is_anndata(own) and _holds_cells(labels, individual)):
            from bayesfactor.io.pseudobulk import pool_cells

            if not individual:
                raise InputError("Pseudobulk needs --individual, the column that names each cell's donor.")
            matrix, labels = pool_cells(matrix, labels, min_cells)
        _check_samples(matrix, labels)
        matrix = one_row_each(containers.dense(matrix))
        say(
            f"Read {name or matrix.source.replace('The ', 'the ', 1)}: {len(matrix.rows):,} genes "
            f"({matrix.rows.index[0]}, ...) x {len(labels):,} samples ({labels.index[0]}, ...)."
        )
        if name:
            labels.insert(1, "file" if "tissue" in labels else "tissue", name)
        tables.append(matrix)
        keys.append(labels)
    del matrices
    joined, table = rename_genes(_join(tables, list(sources)), gene_map, genes), pd.concat(keys)
    if len(keys) > 1 and not table.iloc[:, 0].duplicated().any():
        say("No individual is in two of the files. If only their ids differ, link them with --samples.")
    names = table.index
    if isinstance(source, Mapping | list | tuple) and "" not in sources and (not individual or names.has_duplicates):
        names = names + ":" + table.iloc[:, 1].to_numpy()
    levels = {str(axis): column.to_numpy() for axis, column in table.iloc[:, 1:].items()}
    return assemble(np.ascontiguousarray(joined.values.T), names, joined.rows.index, table.iloc[:, 0], levels)


def _is_read(source: Any) -> bool:
    return isinstance(source, xr.DataArray) and source.dims == ("sample", "gene") and "individual" in source.coords


def _named(source: Any) -> dict[str, Any]:
    """Each context's source. A lone one has no name."""
    if isinstance(source, list | tuple) and source and all(isinstance(own, str | PathLike) for own in source):
        refuse_repeats(pd.Index([stem(own) for own in source]), "names", "The list of files")
        return {stem(own): own for own in source}
    if not isinstance(source, Mapping) or isinstance(source, xr.Dataset):
        return {"": source}
    named = dict(zip(as_ids(source), source.values(), strict=True))
    if not named or "" in named or len(named) < len(source):
        raise InputError("Give at least one context, and each a name of its own.")
    return named


def _load(
    source: Any, layer: str | None, orientation: str | None, n_individuals: int | None
) -> tuple[Matrix, str | None, list[str]]:
    """The matrix, and the individual and contexts in its annotation if its form implies them."""
    if containers.is_anndata(source):
        return containers.from_anndata(source, layer), None, []
    if layer is not None:
        raise InputError("Only AnnData has layers.")
    if isinstance(source, xr.DataArray | xr.Dataset):
        return containers.from_xarray(source)
    if isinstance(source, str | PathLike | pd.DataFrame):
        matrix = load_matrix(source, unlabelled=True)
        if matrix.in_rows == "samples" and orientation == "genes-in-rows":  # bare numbers, so the labels are ours
            matrix = containers.from_array(matrix.values)._replace(source=matrix.source)
        elif matrix.in_rows == "genes" and orientation:
            matrix = matrix._replace(in_rows=None)
    elif len(getattr(source, "shape", ())) > 2:
        return containers.from_xarray(containers.label_tensor(source))
    else:
        matrix = containers.from_array(source)
        if orientation == "samples-in-rows":
            matrix = containers.from_array(matrix.values.T)
    return (matrix, None, []) if n_individuals is None else _unstack(matrix, n_individuals)


def _unstack(matrix: Matrix, individuals: int) -> tuple[Matrix, str | None, list[str]]:
    """The original program's tensor is one block of individuals x genes for each context, one below another."""
    if matrix.in_rows != "samples":
        raise InputError(f"--n-individuals is for a file of bare numbers, and {matrix.source} is not one.")
    if individuals < 1 or len(matrix.rows) % individuals:
        raise InputError(
            f"The {len(matrix.rows):,} rows of {matrix.source} are not blocks of {individuals} individuals."
        )
    if len(matrix.rows) == individuals:
        return matrix, None, []
    values = matrix.values.reshape(-1, individuals, matrix.values.shape[1]).transpose(1, 2, 0)
    stacked, person, contexts = containers.from_xarray(containers.label_tensor(values))
    return stacked._replace(source=matrix.source), person, contexts


def _holds_cells(labels: pd.DataFrame, individual: str | None) -> bool:
    return bool(individual) and labels.value_counts().median() >= CELLS


def _check_samples(matrix: Matrix, labels: pd.DataFrame) -> None:
    refuse_repeats(labels.index, "sample ids", matrix.source)
    if len(labels) == 1 and len(matrix.rows.columns) and 2 * matrix.rows.index.nunique() <= len(matrix.rows):
        raise InputError(f"{matrix.source} has one value in each row. Pivot it into a table of genes x samples.")
    for name, column in labels.items():
        if column.isna().any():
            raise InputError(f"These samples have no {name}: {examples(labels.index[column.isna()])}.")
    if (repeated := labels.duplicated(keep=False)).any():
        first = labels[repeated].iloc[0]
        raise InputError(
            f"The samples {examples(labels.index[(labels == first).all(axis=1)])} are all {' in '.join(first)}. "
            "Keep one, tell them apart with --context, or pool them with --pseudobulk."
        )


def _join(tables: list[Matrix], names: list[str]) -> Matrix:
    """Put the contexts side by side, with NaN for the genes that one lacks."""
    every = pd.Index(np.concatenate([own.rows.index for own in tables])).unique()
    if len(tables) > 1 and unversioned(every).has_duplicates:
        say("The files have different versions of Ensembl ids, so the versions were removed.")
        tables = [one_row_each(with_ids(own, unversioned(own.rows.index))) for own in tables]
    notes = pd.concat([own.rows for own in tables])
    shared = notes.index[notes.index.duplicated()]
    for name, own, other in zip(names, tables, tables[1:] + tables[:1], strict=True):
        if len(tables) > 1 and not own.rows.index.isin(shared).any():
            raise InputError(
                f"{name} shares no gene with the other contexts: it has {examples(own.rows.index, 3)}, and they have "
                f"{examples(other.rows.index, 3)}. Give them the same ids, or link different data types with --view."
            )
    notes = notes[~notes.index.duplicated()]
    if len(tables) == 1 and tables[0].values.T.flags.c_contiguous:
        return tables[0]
    values, start = np.empty((sum(len(own.columns) for own in tables), len(notes)), np.float32), 0
    for own in tables:
        rows, block = own.rows.index.get_indexer(notes.index), values[start : (start := start + len(own.columns))]
        for part in blocks(len(rows), len(block)):
            block[:, part] = own.values[rows[part]].T
        block[:, rows < 0] = np.nan
    return Matrix("the data", values.T, notes, numbered("", 0), "genes")


def _renamed(data: xr.DataArray, gene_map: GeneMap | None, known: set[str]) -> xr.DataArray:
    """Data that were read before may still need other gene ids."""
    if gene_map is None and not known:
        return data
    genes = pd.DataFrame(index=as_ids(data.indexes["gene"]))
    matrix = Matrix("the data", data.to_numpy().T, genes, numbered("", 0), "genes")
    if (renamed := rename_genes(matrix, gene_map, known)) is matrix:
        return data
    result = xr.DataArray(np.ascontiguousarray(renamed.values.T), data["sample"].coords, data.dims, name=data.name)
    return result.assign_coords(gene=text(renamed.rows.index))
