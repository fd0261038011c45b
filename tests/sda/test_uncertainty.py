import numpy as np
import pytest

from bayesfactor.results.sda_groups import to_posterior, to_samples
from bayesfactor.sda.uncertainty import joint_scores, loading_quantile, marginal_spreads


def test_joint_scores_solve_each_individuals_own_system():
    rng = np.random.default_rng(0)
    factors, linear, presence = (
        rng.normal(size=(2, 3, 5)),
        rng.normal(size=(3, 4)),
        np.array([[1, 1, 0, 1], [1, 0, 1, 1]]),
    )
    grams = factors @ factors.swapaxes(1, 2)
    found = joint_scores(grams, presence, linear)
    for person in range(4):
        covariance = np.linalg.inv(np.eye(3) + grams[presence[:, person] > 0].sum(0))
        np.testing.assert_allclose(found.mean[:, person], covariance @ linear[:, person])
        np.testing.assert_allclose(found.variance[:, person], covariance.diagonal())


@pytest.mark.parametrize("probability", [0.05, 0.5, 0.95])
def test_loading_quantiles_match_draws(probability):
    rng, pip, mean = np.random.default_rng(0), np.array([1, 0.7, 0.7, 0.2]), np.array([0.5, 1, -1, 0.1])
    draws = (rng.random((200_000, 4)) < pip) * rng.normal(mean, 0.3, (200_000, 4))
    found = loading_quantile(pip, mean, np.full(4, 0.09), probability)
    np.testing.assert_allclose(found, np.quantile(draws, probability, axis=0), atol=0.01)


def test_printed_spreads_are_a_little_wider_than_the_guides(sda_fit):
    guide = to_posterior(sda_fit.groups, sda_fit.views)
    wide = marginal_spreads(guide, [to_samples(sda_fit.prepared, sda_fit.scores.index)])
    (new,), (old,) = wide.views, guide.views
    for ratio in (
        wide.scores.variance / guide.scores.variance,
        new.loadings.slab_variance / old.loadings.slab_variance,
        new.contexts[0].variance / old.contexts[0].variance,
    ):
        assert ratio.min() > 0.98
        assert 1.01 < ratio.mean() < 1.5
    np.testing.assert_array_equal(new.loadings.mean, old.loadings.mean)
