import numpy as np
import pytest

from bayesfactor.sda import proposals


@pytest.mark.parametrize("operations", [1e12, 1])
def test_tiled_hub_strengths_are_those_of_the_whole_correlation_matrix(operations, monkeypatch):
    monkeypatch.setattr(proposals, "TILE_VALUES", 1)
    monkeypatch.setattr(proposals, "HUB_OPERATIONS", operations)
    rng, sizes = np.random.default_rng(0), np.array([30, 20], np.float32)
    left = rng.standard_normal((2, 30, 1500), dtype=np.float32)
    left /= np.linalg.norm(left, axis=1, keepdims=True)
    correlation = left.swapaxes(1, 2) @ left * (1 - np.eye(1500))
    squared_z = [*(correlation**2 * sizes[:, None, None]), np.tensordot(sizes, correlation, 1) ** 2 / sizes.sum()]
    expected = np.maximum(np.array(squared_z) - 3, 0).sum(2)

    table = proposals._hub_table(left, sizes, 3, rng)
    tried = table.any(0)
    assert tried.all() if operations > 1 else 1000 < tried.sum() < 1200
    np.testing.assert_allclose(table[:, tried], expected[:, tried], rtol=1e-4)
