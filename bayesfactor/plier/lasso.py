"""The gene-set weights: a non-negative lasso for each latent variable, on a small working set.

Minimises |z - C u|^2 + 2 threshold |u|_1 over u >= 0, where C is the membership with centred columns.
It needs only C'C and C'z, and the centring is implicit, so the membership stays sparse.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from scipy import sparse

WORKING_SET = 16
SWEEPS = 20


class Design(NamedTuple):
    membership: sparse.csr_array  # sets x genes
    means: np.ndarray  # sets
    gram: np.ndarray  # sets x sets: C'C

    def correlate(self, loadings: np.ndarray) -> np.ndarray:
        """C'Z, as k x sets, from k x genes."""
        return (self.membership @ loadings.T).T - np.outer(loadings.sum(1), self.means)

    def predict(self, weights: np.ndarray) -> np.ndarray:
        """C U, as k x genes, from k x sets."""
        used = np.flatnonzero(weights.any(0))
        return weights[:, used] @ self.membership[used] - (weights @ self.means)[:, None]


def design(membership: sparse.csr_array) -> Design:
    means = membership.mean(1).astype(membership.dtype)
    return Design(
        membership, means, (membership @ membership.T).toarray() - membership.shape[1] * np.outer(means, means)
    )


@jax.jit
def _descend(grams: Array, slope: Array, weights: Array) -> Array:
    """Coordinate descent on every latent variable's working set at once."""

    def update(index: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        (slope, weights), row = carry, index % len(grams)
        moved = jnp.maximum(weights[row] + slope[row] / jnp.maximum(grams[row, row], 1e-6), 0)
        return slope - grams[row] * (moved - weights[row]), weights.at[row].set(moved)

    return lax.fori_loop(0, SWEEPS * len(grams), update, (slope, weights))[1]


def improve(sets: Design, correlations: np.ndarray, weights: np.ndarray, threshold: float) -> np.ndarray:
    """Descend from `weights`, over the sets in use and those that most want to enter."""
    used = np.flatnonzero(weights.any(0))
    slope = correlations - weights[:, used] @ sets.gram[used] - np.float32(threshold)
    size = min(WORKING_SET * (1 + (np.count_nonzero(weights, axis=1).max() + 4) // WORKING_SET), weights.shape[1])
    working = np.argpartition(np.where(weights > 0, -np.inf, -slope), size - 1, axis=1)[:, :size].T
    rows, improved = np.arange(len(weights)), np.zeros_like(weights)
    improved[rows, working] = _descend(
        sets.gram[working[:, None], working], slope[rows, working], weights[rows, working]
    )
    return improved


def threshold_for(correlations: np.ndarray, fraction: float) -> float:
    """The threshold at which this share of the latent variables use a gene set.

    A column of U is non-zero exactly when its largest correlation passes the threshold, so no search is needed.
    """
    peaks = np.sort(np.maximum(correlations.max(1), 0))[::-1]
    bounds, count = np.concatenate([[2 * peaks[0]], peaks, [0.8 * peaks[-1]]]), round(fraction * len(peaks))
    return float(bounds[count] + bounds[count + 1]) / 2
