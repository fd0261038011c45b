"""One Gauss-Seidel sweep over components: the inner loop of both models."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array, lax

BLOCK = 16


def sweep(
    grams: Array, weights: Array, gradient: Array, current: Array, solve: Callable[..., Array], *parameters: Array
) -> Array:
    """Update the rows of `current` in turn, and return the pull that each one felt.

    Each column j is its own problem, with quadratic term M_j = sum_t weights[t, j] grams[t]. Row c feels

        pull[c, j] = gradient[c, j] + M_j[c, c] current[c, j] - sum_{k < c} M_j[c, k] (new - current)[k, j]

    and moves to `solve(pull[c], *(p[c] for p in parameters))`. Rows go in blocks, and a block's effect on
    the later ones is a single matrix product.

    grams      terms x components x components, symmetric
    weights    terms x columns, or terms x 1 where every column has the same M
    gradient   components x columns: the linear term minus M_j current
    """
    components, columns = current.shape
    size = min(components, BLOCK)
    count, spare = -(-components // size), -components % size
    terms, grams = len(grams), jnp.pad(grams, ((0, 0), (0, spare), (0, spare)))

    def padded(rows: Array) -> Array:
        return jnp.pad(rows, ((0, spare), (0, 0)))

    def blocked(rows: Array) -> Array:
        return padded(rows).reshape(count, size, -1)

    def update_block(gradient: Array, block: tuple) -> tuple[Array, Array]:
        first, gram_rows, old, own = block
        square = lax.dynamic_slice_in_dim(gram_rows, first, size, axis=2)
        coupling = (square.transpose(0, 2, 1).reshape(size * size, terms) @ weights).reshape(size, size, -1)

        def update_row(local: Array, row: Array) -> tuple[Array, Array]:
            pull = local[row] + coupling[row, row] * old[row]
            change = solve(pull, *(parameter[row] for parameter in own)) - old[row]
            return local - coupling[row] * change, pull

        _, pulls = lax.scan(update_row, lax.dynamic_slice_in_dim(gradient, first, size), jnp.arange(size))
        weighted = (solve(pulls, *own) - old)[:, None] * weights
        return gradient - gram_rows.reshape(size * terms, -1).T @ weighted.reshape(-1, columns), pulls

    gram_rows = grams.swapaxes(0, 1).reshape(count, size, terms, -1)
    blocks = (jnp.arange(count) * size, gram_rows, blocked(current), tuple(map(blocked, parameters)))
    return lax.scan(update_block, padded(gradient), blocks)[1].reshape(-1, columns)[:components]
