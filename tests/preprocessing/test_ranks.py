import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

from bayesfactor.preprocessing.ranks import midranks, normal_scores

VALUES = st.sampled_from([0.0, 1.0, np.nan, np.inf, -np.inf]) | st.floats(-9, 9)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=VALUES))
def test_ranks_match_scipy(rows):
    ranks = stats.rankdata(rows, axis=1, nan_policy="omit")
    np.testing.assert_array_equal(midranks(rows), ranks - 1)
    counts = np.maximum((~np.isnan(rows)).sum(1, keepdims=True), 1)
    np.testing.assert_allclose(normal_scores(rows), stats.norm.ppf((ranks - 0.5) / counts), atol=1e-6)
