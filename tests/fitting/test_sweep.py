import jax
import jax.numpy as jnp
import numpy as np
import pytest

from bayesfactor.fitting.sweep import sweep


@pytest.mark.parametrize(("components", "shared"), [(1, False), (37, False), (64, True), (150, False), (530, True)])
def test_a_blocked_sweep_is_plain_gauss_seidel(components, shared):
    rng = np.random.default_rng(components)
    roots = rng.standard_normal((3, components, 100 + components))
    grams, weights = roots @ roots.swapaxes(1, 2), rng.uniform(0.5, 1, (3, 1 if shared else 5))
    matrices = np.einsum("tck,tj->jck", grams, np.broadcast_to(weights, (3, 5)))
    linear, current = 100 * rng.standard_normal((components, 5)), rng.random((components, 5))
    inverse = 1 / np.einsum("jcc->cj", matrices)

    def solve(pull, inverse):
        return jnp.maximum(pull * inverse, 0)

    gradient = linear - np.einsum("jck,kj->cj", matrices, current)
    pulls = jax.jit(sweep, static_argnums=4)(grams, weights, gradient, current, solve, inverse)
    expected = current.copy()
    for row in range(components):
        expected[row] = 0
        expected[row] = np.maximum((linear[row] - np.einsum("jk,kj->j", matrices[:, row], expected)) * inverse[row], 0)
    np.testing.assert_allclose(solve(pulls, inverse), expected, atol=1e-4)
