import numpy as np
import pytest
from scipy import sparse, stats

from bayesfactor.fitting import holdout


@pytest.fixture
def membership():
    rng = np.random.default_rng(0)
    return sparse.csr_array((rng.random((30, 800)) < rng.uniform(0.02, 0.1, (30, 1))).astype(np.float32))


def test_a_fifth_of_each_set_is_hidden_from_every_set(membership):
    training = holdout.hold_out(membership, np.random.default_rng(0))
    hidden = (membership - training).toarray()
    assert hidden.min() == 0 and not training[:, hidden.any(0)].nnz
    np.testing.assert_allclose(hidden.sum(1) / membership.sum(1), 0.2, atol=0.05)
    assert (holdout.hold_out(membership, np.random.default_rng(1)) != training).nnz


def test_rank_tests_and_fdr_match_scipy(membership):
    strength = np.maximum(np.random.default_rng(0).normal(size=800) + membership[[0]].toarray()[0], 0)
    _, auc, p = holdout.rank_sets(strength, membership)
    for position, inside in enumerate(membership.toarray() > 0):
        expected = stats.mannwhitneyu(strength[inside], strength[~inside], alternative="greater")
        both = expected.statistic / inside.sum() / (~inside).sum(), expected.pvalue
        assert (auc[position], p[position]) == pytest.approx(both)
        assert holdout.rank_test(strength[inside], strength[~inside]) == pytest.approx(both)
    adjusted = holdout.benjamini_hochberg(np.append(p, np.nan))
    np.testing.assert_allclose(adjusted, np.append(stats.false_discovery_control(p), np.nan))
    assert holdout.rank_test(np.zeros(3), np.zeros(5)) == (0.5, 1)


def test_loadings_that_only_copy_overlapping_sets_are_not_validated(membership):
    twins = sparse.vstack([membership, membership]).tocsr()
    training, weights = holdout.hold_out(twins, np.random.default_rng(0)), np.hstack([np.eye(30)] * 2)
    strength = 5 * weights @ training + np.random.default_rng(1).random((30, 800))
    links = holdout.validate(strength, weights, twins, training)
    assert abs(links.auc.mean() - 0.5) < 0.06 and links.fdr.min() > 0.05
    assert holdout.validate(weights @ twins, weights, twins, training).auc.min() == 1
    assert np.isnan(holdout.validate(strength, weights, twins, twins).p).all()
