"""One Gauss-Seidel sweep over components: the inner loop of SDA's updates and of its sampler."""

from collections.abc import Callable
from math import ceil

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

PANEL_BLOCKS = 8
MANY_COMPONENTS = 512  # past which larger products matter more than the cost of each row


def sweep(
    grams: Array, weights: Array, gradient: Array, current: Array, solve: Callable[..., Array], *parameters: Array
) -> Array:
    """Update the rows of `current` in turn, and return the pull that each one felt.

    Each column j is its own problem, with quadratic term M_j = sum_t weights[t, j] grams[t]. Row c feels

        pull[c, j] = gradient[c, j] + M_j[c, c] current[c, j] - sum_{k < c} M_j[c, k] (new - current)[k, j]

    and moves to `solve(pull[c], *(p[c] for p in parameters))`. Rows go in blocks, and a block's effect on
    each later panel of blocks is a single matrix product.

    grams      terms x components x components, symmetric
    weights    terms x columns, or terms x 1 where every column has the same M
    gradient   components x columns: the linear term minus M_j current
    """
    components, columns = current.shape
    size = min(components, 16 if components > MANY_COMPONENTS else 8)
    panels = ceil(components / size / PANEL_BLOCKS)
    panel = size * ceil(components / panels / size)
    spare, later_rows = panels * panel - components, np.triu(np.ones((size, size), bool), 1)[:, :, None]
    grams = jnp.pad(grams.transpose(1, 2, 0), ((0, spare), (0, spare), (0, 0)))

    def padded(rows: Array) -> Array:
        return jnp.pad(rows, ((0, spare), (0, 0)))

    def tile(row: Array, rows: int, column: Array) -> Array:
        return lax.dynamic_slice_in_dim(lax.dynamic_slice_in_dim(grams, row, rows), column, size, axis=1)

    def update_block(gradient: Array, block: list[Array]) -> tuple[Array, Array]:
        first, old, *own = block
        square = tile(first, size, first)
        coupling = ((square * later_rows).reshape(size * size, -1) @ weights).reshape(size, size, -1)

        def update_row(row: Array, pulls: Array) -> Array:
            return pulls - coupling[row] * (solve(pulls[row], *(parameter[row] for parameter in own)) - old[row])

        start = lax.dynamic_slice_in_dim(gradient, first, size) + jnp.diagonal(square).T @ weights * old
        pulls = lax.fori_loop(0, size - 1, update_row, start)
        weighted = ((solve(pulls, *own) - old)[:, None] * weights).reshape(-1, columns)

        def update_panel(index: Array, gradient: Array) -> Array:
            effect = tile(index * panel, panel, first).reshape(panel, -1) @ weighted
            left = lax.dynamic_slice_in_dim(gradient, index * panel, panel) - effect
            return lax.dynamic_update_slice_in_dim(gradient, left, index * panel, 0)

        return lax.fori_loop((first + size) // panel, panels, update_panel, gradient), pulls

    blocks = [padded(rows).reshape(len(grams) // size, size, -1) for rows in (current, *parameters)]
    pulls = lax.scan(update_block, padded(gradient), [jnp.arange(0, len(grams), size), *blocks])[1]
    return pulls.reshape(-1, columns)[:components]
