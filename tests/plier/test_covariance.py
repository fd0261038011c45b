from functools import reduce

import numpy as np
import pytest

from bayesfactor.plier import covariance


@pytest.mark.parametrize("samples", [12, 70])
@pytest.mark.parametrize("exact_side", [0, 2000])
def test_blocks_give_the_gram_matrix_and_its_spectrum(samples, exact_side, monkeypatch):
    monkeypatch.setattr(covariance, "TILE", 16)
    monkeypatch.setattr(covariance, "EXACT_SIDE", exact_side)
    rng = np.random.default_rng(0)
    values = (rng.normal(size=(samples, 4)) @ rng.normal(size=(4, 50))).astype(np.float32)
    factors = covariance.accumulate(np.array_split(values, 5), *values.shape)
    assert len(factors) == (1 if samples == 70 else 2)
    np.testing.assert_allclose(reduce(np.matmul, factors), values.T @ values, atol=1e-3)
    assert covariance.total_squares(factors) == pytest.approx((values**2).sum(), rel=1e-5)

    spectrum, (_, singular, axes) = covariance.decompose(factors, 6), np.linalg.svd(values)
    np.testing.assert_allclose(spectrum.values[:4], singular[:4], rtol=1e-4)
    np.testing.assert_allclose(np.abs(spectrum.axes @ axes[:4].T), np.eye(4), atol=1e-3)
    np.testing.assert_allclose(reduce(np.matmul, covariance.truncated(spectrum)), values.T @ values, atol=1e-2)
