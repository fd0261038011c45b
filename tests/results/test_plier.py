import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesfactor as bf


@pytest.fixture(scope="module")
def truth():
    return bf.datasets.simulate_pathways(200, seed=1)


@pytest.fixture(scope="module")
def halves(truth):
    return truth.expression.iloc[:, :100], truth.expression.iloc[:, 100:]


@pytest.fixture(scope="module")
def fit(truth, halves):
    return bf.fit_plier(halves[0], truth.gene_sets | {"tiny": ["gene1", "gene2", "absent"]}, components=10)


@pytest.fixture(scope="module")
def found(fit):
    """Each confident latent variable's set."""
    return fit.summary().query("confident")["best_gene_set"]


def test_top_genes_and_markers_are_the_planted_ones(truth, fit, found):
    markers = fit.markers(top=10)
    assert markers.index.get_level_values("gene").is_unique and len(found) >= 5
    for component, name in found.items():
        network = fit.network(component, top=10)
        pd.testing.assert_frame_equal(network, fit.networks(top=10).loc[component])
        assert list(network.index) == list(fit.loadings[component].nlargest(10).index)
        used = fit.gene_sets.query("component == @component")["gene_set"]
        assert list(network["in_sets"]) == [any(g in truth.gene_sets[own] for own in used) for g in network.index]
        assert (truth.loadings.loc[markers.loc[component].index, name] > 0).all()


def test_the_overlap_lists_dropped_sets_too(fit):
    assert fit.overlap.loc["tiny"].to_dict() == {"listed": 3, "measured": 2, "share": 2 / 3, "used": False}
    assert fit.overlap["used"].sum() == 60


def test_any_set_is_tested_without_the_genes_that_the_fit_saw(truth, fit, found):
    component, name = next(iter(found.items()))
    names, training = fit.membership(training=True)
    seen = training[(fit.set_weights[component] > 0).to_numpy()].sum(0) > 0
    loadings = fit.parameters["unclipped"].to_pandas()[component][~seen]
    inside = loadings.index.isin(truth.gene_sets[name])
    best = fit.test_gene_sets(truth.gene_sets, component).iloc[0]
    assert (best["gene_set"], best["genes"]) == (name, inside.sum()) and name in names
    assert best["p"] == pytest.approx(stats.mannwhitneyu(loadings[inside], loadings[~inside], alternative="greater")[1])


def test_training_samples_project_to_their_scores_in_any_order_or_alone(fit, halves):
    pd.testing.assert_frame_equal(fit.project(halves[0][::-1]), fit.scores, atol=1e-4, check_index_type=False)
    np.testing.assert_allclose(fit.project(halves[0].iloc[:, [7]]), fit.scores.iloc[[7]], atol=1e-4)


def test_a_new_cohort_gets_its_true_scores_on_any_platform(truth, fit, halves, found):
    scores = fit.project(halves[1])
    assert min(scores[component].corr(truth.scores[name]) for component, name in found.items()) > 0.85
    rng = np.random.default_rng(0)
    other = halves[1] * rng.uniform(0.5, 2, (1000, 1)) + rng.normal(0, 3, (1000, 1))
    within = fit.project(other, within_cohort=True)
    np.testing.assert_allclose(within, fit.project(halves[1], within_cohort=True), atol=1e-4)
    assert within.corrwith(scores)[found.index].min() > 0.99


def test_missing_genes_keep_the_scale_of_the_scores(fit, halves, found):
    kept = halves[0].sample(frac=0.6, random_state=0)
    scores = fit.project(kept)
    assert scores.attrs["coverage"] == pytest.approx(fit.fitted_genes.isin(kept.index).mean())
    assert (scores.std() / fit.scores.std())[found.index].mean() == pytest.approx(1, abs=0.05)
    gaps = halves[0].copy()
    gaps.loc[~gaps.index.isin(kept.index), "sample1"] = np.nan
    np.testing.assert_allclose(fit.project(gaps), pd.concat([scores[:1], fit.scores[1:]]), atol=1e-4)


def test_low_coverage_is_refused(fit, halves):
    with pytest.raises(bf.InputError, match="Coverage is too low"):
        fit.project(halves[1][:300])
    assert fit.project(halves[1][:300], min_coverage=0.2).notna().all(axis=None)


def test_published_loadings_project_as_their_fit_does(fit, halves, tmp_path):
    bf.import_loadings(fit.loadings.loc[fit.fitted_genes], l2=fit.settings["l2"], out=tmp_path)
    np.testing.assert_allclose(bf.load(tmp_path).project(halves[0]), fit.scores, atol=1e-4)
    assert bf.import_loadings(fit.loadings).project(halves[0]).corrwith(fit.scores).min() > 0.98
    with pytest.raises(bf.InputError, match="genes in the rows"):
        bf.import_loadings(fit.loadings.T)


def test_two_studies_match_on_their_planted_sets(truth, fit, halves, found):
    other = bf.fit_plier(halves[1], truth.gene_sets, components=10)
    pairs = bf.match_components(fit, other)
    assert pairs["match"].is_unique and list(pairs["match_gene_set"][found.index]) == list(found)
    for component, pair in pairs.loc[found.index].iterrows():
        assert pair["correlation"] == pytest.approx(fit.loadings[component].corr(other.loadings[pair["match"]]))
        assert pair["reciprocal"] and pair["runner_up"] < 0.3
    with pytest.raises(bf.InputError, match="share 0 individuals"):
        bf.match_components(fit, other, by="scores")


def test_sda_components_match_whatever_their_sign(sda_fit):
    turned = bf.import_loadings(-sda_fit.loadings.iloc[:, :0:-1])
    pairs = bf.match_components(sda_fit, turned)
    assert pairs["match"].isna().tolist() == [True] + [False] * len(turned.components)
    assert list(pairs["match"][1:]) == list(pairs.index[1:])
    np.testing.assert_allclose(pairs["correlation"][1:], -1)
