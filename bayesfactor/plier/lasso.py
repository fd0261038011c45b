"""The gene-set weights: a non-negative lasso for each latent variable, on a small working set.

Minimises |z - C u|^2 + 2 threshold costs'u over u >= 0, where C is the membership with centred columns.
The centring is implicit and C'C is never formed, so memory grows only with the number of set members.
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
    costs: np.ndarray  # sets: each one's multiple of the penalty
    bits: Array  # sets x words: the membership again, 32 genes to a word

    def correlate(self, loadings: np.ndarray) -> np.ndarray:
        """C'Z, as k x sets, from k x genes."""
        return (self.membership @ loadings.T).T - np.outer(loadings.sum(1), self.means)

    def predict(self, weights: np.ndarray) -> np.ndarray:
        """C U, as k x genes, from k x sets."""
        prior = (sparse.csr_array(weights) @ self.membership).toarray()
        prior -= (weights @ self.means)[:, None]
        return prior


def design(membership: sparse.csr_array, costs: np.ndarray) -> Design:
    sets, genes = membership.nonzero()
    bits = np.zeros((membership.shape[0], -(-membership.shape[1] // 32)), np.uint32)
    np.bitwise_or.at(bits, (sets, genes // 32), (1 << genes.astype(np.int64) % 32).astype(np.uint32))
    means = (membership.sum(1) / membership.shape[1]).astype(membership.dtype)
    return Design(membership, means, costs.astype(membership.dtype), jax.device_put(bits))


@jax.jit
def _descend(bits: Array, working: Array, offsets: Array, slope: Array, weights: Array) -> Array:
    """Coordinate descent on every latent variable's working set at once. The arrays are working set x k."""

    def overlaps(own: Array) -> Array:
        return lax.population_count(bits[own][:, None] & bits[own]).sum(-1)

    grams = lax.map(overlaps, working.T).transpose(1, 2, 0) - offsets[:, None] * offsets

    def update(index: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        (slope, weights), row = carry, index % len(grams)
        # A set that holds every gene, or none, is constant and explains nothing.
        moved = jnp.where(grams[row, row] > 0.1, jnp.maximum(weights[row] + slope[row] / grams[row, row], 0), 0)
        return slope - grams[row] * (moved - weights[row]), weights.at[row].set(moved)

    return lax.fori_loop(0, SWEEPS * len(grams), update, (slope, weights))[1]


def improve(sets: Design, residual: np.ndarray, weights: np.ndarray, threshold: float) -> np.ndarray:
    """Descend from `weights`, whose `residual` is Z - C U, over the sets in use and those that most want to enter."""
    slope = sets.correlate(residual) - threshold * sets.costs
    size = WORKING_SET
    while size < np.count_nonzero(weights, axis=1).max() + 4:  # doubling, since each size is a compilation
        size *= 2
    size = min(size, weights.shape[1])
    working = np.argpartition(np.where(weights > 0, -np.inf, -slope), size - 1, axis=1)[:, :size].T
    rows, improved = np.arange(len(weights)), np.zeros_like(weights)
    offsets = sets.means[working] * residual.shape[1] ** 0.5
    improved[rows, working] = _descend(sets.bits, working, offsets, slope[rows, working], weights[rows, working])
    return improved


def threshold_for(sets: Design, loadings: np.ndarray, count: int) -> float:
    """The threshold at which `count` latent variables use a gene set.

    A column of U is non-zero exactly when its largest correlation passes the threshold, so no search is needed.
    """
    peaks = np.sort(np.maximum((sets.correlate(loadings) / sets.costs).max(1), 0))[::-1]
    bounds = np.concatenate([[2 * peaks[0]], peaks[peaks > 0], [0]])
    return float(bounds[min(count, len(bounds) - 2) :][:2].mean())
