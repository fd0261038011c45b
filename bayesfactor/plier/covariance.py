"""YY', which is all that the solver needs of the data, and its leading eigenvectors."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from bayesfactor.fitting.decomposition import leading_eigenvectors

Factors = tuple[np.ndarray, ...]  # their product is YY': either (Y, Y') or YY' itself

EXACT_SIDE = 2000  # up to here, a full eigendecomposition takes about a second
NEGLIGIBLE = 1e-3  # of the first singular value: below it, float32 cannot tell a square from zero
TILE = 512


class Spectrum(NamedTuple):
    values: np.ndarray  # singular values, largest first
    axes: np.ndarray  # one row of genes for each value that is not negligible


def _is_cheaper_squared(samples: int, genes: int) -> bool:
    return genes <= 2 * samples


def bytes_needed(samples: int, genes: int) -> int:
    return 4 * genes * min(genes, 2 * samples)


def _aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """JAX shares an array that starts on a 64-byte boundary, and copies any other."""
    spare = np.zeros(rows * columns + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][: rows * columns].reshape(rows, columns)


def accumulate(blocks: Iterable[np.ndarray], samples: int, genes: int) -> Factors:
    """YY' in whichever form is smaller and so quicker to multiply by, from one pass over blocks of samples x genes."""
    if not _is_cheaper_squared(samples, genes):
        rows, columns = _aligned_zeros(samples, genes), _aligned_zeros(genes, samples)
        columns[:] = np.concatenate(list(blocks), out=rows).T
        return columns, rows
    gram = _aligned_zeros(genes, genes)
    for block in blocks:
        blas.ssyrk(1, block.T, beta=1, c=gram.T, overwrite_c=True)  # the lower triangle, in place
    for first in range(0, genes, TILE):
        tile, later = slice(first, first + TILE), slice(first + TILE, None)
        gram[tile, tile] += np.tril(gram[tile, tile], -1).T
        gram[tile, later] = gram[later, tile].T
    return (gram,)


def total_squares(factors: Factors) -> float:
    """|Y|^2."""
    diagonal = np.diagonal(factors[0]) if len(factors) == 1 else np.einsum("ij,ij->i", factors[0], factors[0])
    return float(diagonal.sum(dtype=float))


def decompose(factors: Factors, rank: int) -> Spectrum:
    """Up to `rank` singular values of Y and their vectors. No seed changes them."""
    genes, side = len(factors[0]), len(factors[-1])
    if side <= EXACT_SIDE:
        squares, vectors = np.linalg.eigh(reduce(np.matmul, factors[::-1]).astype(float))
        squares, axes = squares[::-1][:rank], vectors[:, ::-1][:, :rank].T.astype(factors[0].dtype)
        axes = reduce(np.matmul, factors[1:], axes)
    else:
        squares, vectors = leading_eigenvectors(
            lambda columns: reduce(np.matmul, factors, columns.T).T, genes, rank, np.random.default_rng(0)
        )
        axes = vectors.T
    values = np.sqrt(np.maximum(squares, 0))
    axes = axes[values > NEGLIGIBLE * values.max(initial=0)]
    return Spectrum(values, axes / np.linalg.norm(axes, axis=1, keepdims=True))


def truncated(spectrum: Spectrum) -> Factors:
    """YY' of the data's projection on these axes."""
    rows = spectrum.axes * spectrum.values[: len(spectrum.axes), None].astype(spectrum.axes.dtype)
    return np.ascontiguousarray(rows.T), rows
