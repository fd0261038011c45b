import jax
import numpy as np
import numpyro
import pandas as pd
import pytest
from numpyro.infer import SVI, Predictive
from scipy import optimize

import bayesfactor as bf
from bayesfactor.plier import solver
from bayesfactor.results.links import is_confident
from bayesfactor.zoo.plier_refit import refit

K = 10


@pytest.fixture(scope="module")
def truth():
    return bf.datasets.simulate_pathways(seed=1)


def fit_to(truth, gene_sets="planted", **options):
    sets = truth.gene_sets if gene_sets == "planted" else gene_sets
    return bf.fit_plier(truth.expression, sets, **{"components": K} | options)


@pytest.fixture(scope="module")
def fit(truth):
    return fit_to(truth)


def planted(truth):
    return truth.scores.filter(like="set")


def test_planted_sets_are_found_named_and_confident(truth, fit):
    summary = fit.summary()
    for name, scores in planted(truth).items():
        correlation = fit.scores.corrwith(scores)
        assert correlation.max() > 0.9
        assert summary.loc[correlation.idxmax(), "name"] == f"{correlation.idxmax()} {name}"
    assert set(summary["best_gene_set"][summary["confident"]]) == set(planted(truth))
    assert fit.converged and summary["variance_explained"].is_monotonic_decreasing
    assert abs(fit.gene_sets["component"].nunique() - 0.7 * K) <= 1


def test_default_penalties_come_from_the_kth_singular_value(fit):
    last = np.linalg.svd(fit.fitted_values(), compute_uv=False)[K - 1]
    assert (fit.settings["l1"], fit.settings["l2"]) == pytest.approx((last / 2, last), rel=1e-4)


def test_given_penalties_are_kept(truth):
    fit = fit_to(truth, l1=5.0, l2=20.0, l3=1e6)
    assert [fit.settings[name] for name in ("l1", "l2", "l3")] == [5, 20, 1e6]
    assert fit.gene_sets.empty and "none has a confident" in fit.headline()


def test_genes_in_no_set_get_their_exact_loadings(truth, fit):
    others, l1 = fit.loadings.index.difference(fit.fitted_genes), fit.settings["l1"]
    assert len(others) > 10 and fit.loadings.loc[others].to_numpy().any()
    prior = -fit.membership(training=True).matrix.sum(1) @ fit.set_weights.to_numpy() / len(fit.fitted_genes)
    for gene in others:
        target = np.append(fit.prepared["expression"].sel(gene=gene), l1**0.5 * prior)
        exact, _ = optimize.nnls(np.vstack([fit.scores, l1**0.5 * np.eye(K)]), target)
        np.testing.assert_allclose(fit.loadings.loc[gene], exact, atol=1e-3)


def test_permuted_labels_give_uniform_p_values_even_with_overlapping_sets(truth):
    tables, genes = [], truth.expression.index
    for seed in range(12):
        other = dict(zip(genes, np.random.default_rng(seed).permutation(genes), strict=True))
        sets = {name: [other[gene] for gene in own] for name, own in truth.gene_sets.items()}
        sets |= {f"{name}_twin": own[3:] for name, own in sets.items()}
        tables.append(fit_to(truth, sets, seed=seed, fraction=1.0).gene_sets)
    links = pd.concat(tables)
    assert len(links) > 200 and (links["p"] < 0.05).mean() <= 0.08 and 0.4 < links["p"].mean() < 0.6
    assert sum(is_confident(table).any() for table in tables) <= 1  # an FDR of 0.05 allows one null fit in twenty


def test_without_holdout_nothing_is_reported_as_tested(truth):
    fit = fit_to(truth, holdout=False)
    assert len(fit.gene_sets) and fit.gene_sets[["auc", "p", "fdr"]].isna().all(axis=None)
    assert "untested" in fit.headline() and not fit.summary()["confident"].any()


def test_runs_differ_and_add_only_stability(truth):
    fit, repeated = (fit_to(truth, components=20, runs=runs) for runs in (1, 4))
    pd.testing.assert_frame_equal(repeated.loadings, fit.loadings, atol=1e-5)
    summary = repeated.summary()
    assert (summary["stability"][summary["confident"]] == 1).all() and summary["stability"].min() < 1
    assert fit.summary()["stability"].isna().all()


def test_runs_on_a_cluster_give_the_same_fit(truth, fit, local_cluster):
    local = {"n_workers": 1, "processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with local_cluster(**local) as cluster:
        remote = fit_to(truth, runs=2, scheduler=cluster.scheduler_address)
    np.testing.assert_allclose(remote.scores, fit.scores, atol=1e-5)
    assert remote.summary()["stability"].notna().all()


def test_an_interrupted_fit_resumes_to_the_same_result(truth, fit, tmp_path, monkeypatch):
    step = solver.step

    def interrupted(problem, state):
        if state.iteration == 25:
            raise KeyboardInterrupt
        return step(problem, state)

    monkeypatch.setenv("BAYESFACTOR_CHECKPOINT_SECONDS", "0")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(solver, "step", interrupted)
        fit_to(truth, out=tmp_path)
    assert any("resuming at iteration 25" in note for note in fit_to(truth, out=tmp_path).notes)
    loaded = bf.load(tmp_path)
    np.testing.assert_array_equal(loaded.scores, fit.scores)
    assert loaded.summary().to_csv() == fit.summary().to_csv()


def test_a_costly_set_gives_way_to_its_copy(truth):
    name = planted(truth).columns[0]
    sets = truth.gene_sets | {"copy": truth.gene_sets[name]}
    for costly, cheap in ((name, "copy"), ("copy", name)):
        used = set(fit_to(truth, sets, set_penalties={costly: 3}).gene_sets["gene_set"])
        assert cheap in used and costly not in used
    for penalties, message in (({"absent": 1}, "not among"), ({name: 0}, "positive"), ({name: "high"}, "positive")):
        with pytest.raises(bf.InputError, match=message):
            fit_to(truth, set_penalties=penalties)


def test_sparsity_removes_the_loadings_that_are_noise(truth, fit):
    sparse = fit_to(truth, sparsity=3.0)
    for component, name in sparse.summary().query("confident")["best_gene_set"].items():
        kept, true = sparse.loadings[component] > 0, truth.loadings[name] > 0
        assert kept[~true].mean() < 0.02 and kept[true].mean() > 0.7
    pd.testing.assert_frame_equal(sparse.dense_loadings, fit.loadings)
    np.testing.assert_allclose(sparse.project(truth.expression), fit.scores, atol=1e-4)


def test_collapsed_latent_variables_are_dropped_or_explained(truth):
    fit = fit_to(truth, l2=200.0)
    assert 0 < len(fit.components) < K and any("collapsed" in note for note in fit.notes)
    assert fit.converged and fit.loadings.any().all()
    with pytest.raises(bf.InputError, match="Every latent variable collapsed"):
        fit_to(truth, l2=1e7)


def test_smoothing_fits_the_leading_principal_components(truth):
    fit = fit_to(truth, smooth=12)
    values = fit.prepared["expression"].sel(gene=fit.fitted_genes).to_numpy()
    left, singular, right = np.linalg.svd(values, full_matrices=False)
    np.testing.assert_allclose(fit.fitted_values(), left[:, :12] * singular[:12] @ right[:12], atol=2e-3)
    np.testing.assert_allclose(fit.project(truth.expression), fit.scores, atol=1e-4)
    assert fit.summary()["confident"].sum() == 6


def test_the_baseline_has_no_links(truth, tmp_path):
    fit = fit_to(truth, None, out=tmp_path)
    assert fit.converged and fit.gene_sets.empty and len(fit.fitted_genes) == len(truth.expression)
    assert min(fit.scores.corrwith(scores).max() for _, scores in planted(truth).items()) > 0.85
    assert "no gene sets" in repr(bf.load(tmp_path))


def test_a_small_panel_with_one_latent_variable():
    genes = [f"g{index}" for index in range(300)]
    sets = {f"set{first}": genes[first : first + 25] for first in range(0, 100, 25)}
    panel = bf.datasets.simulate_pathways(40, genes, sets, planted=1, confounders=0)
    fit = bf.fit_plier(panel.expression, sets, components=1)
    assert fit.converged and fit.summary()["best_gene_set"].tolist() == list(panel.scores)
    assert len(fit.loadings) == 300 and len(fit.markers()) == 20


def test_one_gene_set_converges_although_the_fraction_is_out_of_reach(truth):
    name = planted(truth).columns[0]
    fit = fit_to(truth, {name: truth.gene_sets[name]})
    assert fit.converged and fit.summary()["confident"].sum() == 1 and len(fit.fitted_genes) == len(fit.loadings)


def test_impossible_requests_are_explained(truth):
    with pytest.raises(bf.InputError, match="only 99 directions"):
        fit_to(truth, components=100)
    with pytest.raises(bf.InputError, match=r"Only 15 of .* --gene-map"):
        fit_to(truth, {"mouse": [*truth.expression.index[:15], *(f"Gm{index}" for index in range(500))]})
    with pytest.raises(bf.InputError, match="The largest has 2"):
        fit_to(truth, {"small": ["gene1", "gene2"]})


def test_a_fit_drives_numpyro(fit):
    model, guide, loss = fit.numpyro()
    losses = SVI(model, guide, numpyro.optim.Adam(1e-4), loss).run(jax.random.key(0), 5, progress_bar=False).losses
    assert np.isfinite(losses).all() and np.ptp(losses) < 1e-4 * fit.history.iloc[-1]
    drawn = Predictive(guide, num_samples=1)(jax.random.key(0))
    np.testing.assert_allclose(drawn["B"][0].T, fit.scores)


def test_a_refit_with_counts_equals_a_fit_to_repeated_samples(truth, fit):
    assert refit(fit).scores.corrwith(fit.scores).min() > 0.999
    counts = pd.Series(np.tile([2, 0], 50), fit.scores.index)
    again = refit(fit, sample_weights=counts[::-1])
    drawn = again.scores[counts > 0] - again.scores[counts > 0].mean()
    values = fit.fitted_values()[counts > 0]
    loadings = again.loadings.loc[fit.fitted_genes].to_numpy()
    slope = 2 * (values - values.mean(0) - drawn.to_numpy() @ loadings.T).T @ drawn.to_numpy()
    sets = again.membership(training=True).matrix[:, again.parameters["fitted"].to_numpy()].toarray().T
    slope -= again.settings["l1"] * (loadings - (sets - sets.mean(0)) @ again.set_weights.to_numpy())
    assert np.abs(slope[loadings > 0]).max() < 0.01 * again.settings["l1"]


def test_a_refit_takes_other_gene_sets_or_none(truth, fit):
    renamed = refit(fit, gene_sets={f"new {name}": own for name, own in truth.gene_sets.items()}, seed=1).summary()
    confident = fit.summary().query("confident")["best_gene_set"]
    assert renamed["best_gene_set"][confident.index].tolist() == [f"new {name}" for name in confident]
    assert refit(fit, gene_sets={}).gene_sets.empty


def test_each_way_of_choosing_k(truth):
    assert bf.choose_components(truth.expression, truth.gene_sets, method="permutation").components == 16
    elbow = bf.choose_components(truth.expression, truth.gene_sets).components
    assert elbow == fit_to(truth, components=None, max_iterations=1).settings["components"] >= 16
    sweep = bf.choose_components(truth.expression, truth.gene_sets, method="sweep", candidates=[K, 3])
    assert sweep.components == K and sweep.table["confident"][K] == 6
    with pytest.raises(bf.InputError, match="needs gene sets"):
        bf.choose_components(truth.expression, method="sweep")


def test_whole_blood_meets_the_papers_figures(shared):
    folder = shared / "whole_blood"
    expression = bf.read_expression(folder / "expression.tsv.gz")
    sets = bf.read_gene_sets(folder / "blood_markers.gmt", folder / "canonical_pathways.gmt")
    cytof = pd.read_csv(folder / "cytof.tsv.gz", sep="\t", index_col=0)
    fits = [bf.fit_plier(expression, sets, seed=seed) for seed in range(5)]
    best = [own.scores.join(cytof).corr("spearman").loc[own.components, cytof.columns].max().mean() for own in fits]
    assert {len(own.components) for own in fits} == {30} and np.median(best) >= 0.695
    assert np.median([own.summary()["confident"].sum() for own in fits]) >= 13
