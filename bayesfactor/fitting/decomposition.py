"""Leading singular vectors, from which both models start."""

from collections.abc import Callable

import numpy as np

OVERSAMPLING = 10


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """Whitening through the small Gram matrix: matrix products, where a tall QR would take ten times as long."""
    precise = columns.astype(float)
    values, vectors = np.linalg.eigh(precise.T @ precise)
    keep = values > values[-1] * 1e-13
    return (precise @ (vectors[:, keep] / np.sqrt(values[keep]))).astype(columns.dtype)


def leading_eigenvectors(
    times_gram: Callable[[np.ndarray], np.ndarray], size: int, rank: int, rng: np.random.Generator, passes: int = 4
) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues, largest first, and size x rank eigenvectors of a Gram matrix, by randomised subspace iteration.

    Fewer come back where the matrix has lower rank.
    """
    image = times_gram(rng.standard_normal((size, min(size, rank + OVERSAMPLING)), dtype=np.float32))
    for _ in range(passes):
        basis = _orthonormal(image)
        if basis.shape[1] == 0:
            return np.zeros(0), basis
        image = times_gram(basis)
    values, vectors = np.linalg.eigh(basis.T.astype(float) @ image)
    order = np.argsort(-values)[:rank]
    return np.maximum(values[order], 0), basis @ vectors[:, order].astype(basis.dtype)
