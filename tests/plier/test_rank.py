import numpy as np
import pytest

from bayesfactor.plier import rank


def test_the_smoother_keeps_a_line_and_removes_short_peaks():
    line = np.arange(12.0)
    np.testing.assert_array_equal(rank.tukey_smooth(line), line)
    for width in (1, 2):  # medians alone would keep the second
        flat = np.ones(12)
        flat[5 : 5 + width] = 9
        np.testing.assert_array_equal(rank.tukey_smooth(flat), np.ones(12))


@pytest.mark.parametrize("length", range(1, 8))
def test_the_elbow_of_a_short_spectrum_is_inside_it(length):
    assert 1 <= rank.elbow(1 / np.arange(1.0, length + 1)) <= length


def test_the_elbow_is_where_the_spectrum_straightens():
    position = np.arange(40.0)
    assert rank.elbow(100 - position + np.maximum(8 - position, 0) ** 3) == 10


@pytest.mark.parametrize("planted", [0, 4])
def test_permutation_counts_the_planted_components(planted):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(40, planted)) @ rng.normal(size=(planted, 200)) / 2 + rng.normal(size=(40, 200))
    values = ((values - values.mean(0)) / values.std(0)).astype(np.float32)
    p = rank.permutation_p(values, np.linalg.svd(values, compute_uv=False), rng)
    assert (p <= rank.LEVEL).sum() == planted
