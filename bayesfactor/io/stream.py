"""Read a matrix that stays on disk, a block of samples at a time: AnnData, or a plain array in HDF5 or Zarr."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError, examples, require
from bayesfactor.io.files import FilePath, reading, suffix
from bayesfactor.io.ids import as_ids, refuse_repeats
from bayesfactor.io.matrices import Matrix
from bayesfactor.io.orientation import genes_in_rows

SUFFIXES = (".h5ad", ".h5", ".hdf5", ".zarr")
BLOCK_VALUES = 7_000_000  # deep enough for a fast matrix product, and small enough for the allocator to reuse
LARGEST_READ = 100_000_000  # values
GENE_IDS = re.compile(r"gene|feature|symbol|probe", re.IGNORECASE)
SAMPLE_IDS = re.compile(r"sample|individual|barcode|cell|accession", re.IGNORECASE)


def is_on_disk(source: Any) -> bool:
    return isinstance(source, str | PathLike) and suffix(source) in SUFFIXES


def split(values: np.ndarray) -> Iterator[np.ndarray]:
    step = max(1, BLOCK_VALUES // values.shape[1])
    return (values[first : first + step] for first in range(0, len(values), step))


@contextmanager
def _opened(path: FilePath) -> Iterator[Any]:
    import h5py

    with reading(path) as file:
        if suffix(file) == ".zarr":
            yield require("zarr", "formats").open_group(file, mode="r")
        else:
            with h5py.File(file) as root:
                yield root


class DiskMatrix(NamedTuple):
    path: FilePath
    key: str  # of the array within the file
    samples: pd.Index
    genes: pd.DataFrame  # indexed by id, with any annotation as columns
    sample_axis: int
    is_anndata: bool

    def blocks(self) -> Iterator[np.ndarray]:
        """One pass over float32 samples x genes."""
        with _opened(self.path) as root:
            array, step = root[self.key], max(1, BLOCK_VALUES // len(self.genes))
            if not hasattr(array, "dtype"):
                array = require("anndata", "formats").io.sparse_dataset(array)
                # Rows cannot be cut from compressed columns, so those are held whole, but stay sparse.
                array = array if array.format == "csr" else array.to_memory().tocsr()
            elif array.chunks:  # whole chunks, so that none is decompressed twice
                depth = array.chunks[self.sample_axis]
                step = min(max(step // depth, 1) * depth, max(1, LARGEST_READ // len(self.genes)))
            for first in range(0, len(self.samples), step):
                block = array[:, first : first + step].T if self.sample_axis else array[first : first + step]
                block = block.toarray() if hasattr(block, "toarray") else block
                yield from split(np.ascontiguousarray(block, np.float32))


def _arrays(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name in sorted(group):
        node = group[name]
        yield from [(prefix + name, node)] if hasattr(node, "dtype") else _arrays(node, f"{prefix}{name}/")


def _from_anndata(root: Any, path: FilePath, layer: str | None) -> DiskMatrix:
    keys = {"X": "X", **{name: f"layers/{name}" for name in root.get("layers", ())}, "raw": "raw/X"}
    keys = {name: key for name, key in keys.items() if key in root}
    layer = layer or ("counts" if "counts" in keys else "X")
    if layer not in keys:
        raise InputError(f"{path} has no layer {layer!r}. It has {examples(keys, 20)}.")
    read = require("anndata", "formats").io.read_elem
    samples, genes = read(root["obs"]), read(root["raw/var" if layer == "raw" else "var"])
    return DiskMatrix(path, keys[layer], as_ids(samples.index), genes.set_axis(as_ids(genes.index)), 0, True)


def _ids(array: Any) -> pd.Index:
    return as_ids(own.decode() if isinstance(own, bytes) else own for own in array[:])


def _from_arrays(root: Any, path: FilePath, layer: str | None, orientation: str | None, known: set[str]) -> DiskMatrix:
    """One two-dimensional array of numbers, and anywhere in the file an array of text for each of its axes."""
    arrays = dict(_arrays(root))
    matrices = [key for key, own in arrays.items() if own.ndim == 2 and own.dtype.kind in "fiu"]
    if len(chosen := [key for key in matrices if layer in (None, key)]) != 1:
        raise InputError(
            f"Name one dense matrix of {path} with --layer. It has {examples(matrices, 20)}."
            if matrices
            else f"{path} holds no dense matrix of numbers. Save sparse data as h5ad."
        )
    shape = arrays[chosen[0]].shape
    texts = {key: own for key, own in arrays.items() if own.ndim == 1 and own.dtype.kind in "OSUT"}
    # An array's own name says more than its folder's: ARCHS4 keeps sample titles beside the accessions.
    ranked = sorted(texts, key=lambda key: not any(own.search(key.split("/")[-1]) for own in (GENE_IDS, SAMPLE_IDS)))
    labels = [[key for key in ranked if texts[key].shape[0] == length] for length in shape]
    if shape[0] == shape[1] and labels[0]:
        if orientation is None:
            raise InputError(f"The matrix in {path} is square. Pass --orientation genes-in-rows or samples-in-rows.")
        labels = [[key for key in labels[0] if own.search(key)] for own in (GENE_IDS, SAMPLE_IDS)]
        labels = labels if orientation == "genes-in-rows" else labels[::-1]
    if not all(labels):
        raise InputError(
            f"The matrix in {path} is {shape[0]:,} x {shape[1]:,}, and needs an array of text ids for each axis, "
            f"such as genes and samples. The file's arrays of text are {examples(texts) or 'none'}."
        )
    named = [any(GENE_IDS.search(key) and not SAMPLE_IDS.search(key) for key in keys) for keys in labels]
    in_rows = None if orientation or named[0] == named[1] else "genes" if named[0] else "samples"
    rows, columns = (pd.DataFrame(index=_ids(texts[keys[0]])) for keys in labels)
    outline = Matrix(str(path), np.broadcast_to(np.float32(0), shape), rows, columns, in_rows)
    gene_axis = int(genes_in_rows([outline], orientation, known, set())[0].rows is not rows)
    genes = (rows, columns)[gene_axis].assign(
        **{key.split("/")[-1]: _ids(texts[key]).to_numpy() for key in labels[gene_axis][1:]}
    )
    candidates = (_ids(texts[key]) for key in labels[1 - gene_axis])
    samples = next((ids for ids in candidates if ids.is_unique), (columns, rows)[gene_axis].index)
    return DiskMatrix(path, chosen[0], samples, genes, 1 - gene_axis, False)


def open_matrix(path: FilePath, layer: str | None, orientation: str | None, known_genes: set[str]) -> DiskMatrix:
    """Read the labels, and no values. The arguments are those of `read_expression`."""
    with _opened(path) as root:
        if "obs" in root and "var" in root and not hasattr(root["obs"], "dtype"):
            matrix = _from_anndata(root, path, layer)
        else:
            matrix = _from_arrays(root, path, layer, orientation, known_genes)
    if not (len(matrix.samples) and len(matrix.genes)):
        raise InputError(f"The matrix in {path} is empty.")
    refuse_repeats(matrix.samples, "sample ids", str(path))
    return matrix
