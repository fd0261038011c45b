"""The search against planted signals. Fits share the shape of the `cohort` fixture, and so its compiled code."""

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

import bayesfactor as bf
from bayesfactor.results.sda_groups import to_samples
from bayesfactor.sda import components, search, tensor
from bayesfactor.sda.components import Seeds
from bayesfactor.sda.momentum import at_rest
from bayesfactor.sda.step import _update_scores, _update_view, step
from tests.truth import match


def test_planted_networks_and_their_genes_are_found(cohort, sda_fit):
    matched = match(cohort.scores, sda_fit.scores)
    assert sda_fit.converged
    assert len(sda_fit.components) == 6
    assert matched["r"].min() > 0.8
    networks = matched["component"].filter(like="network")
    called, real = sda_fit.pip[networks].to_numpy() > 0.5, cohort.loadings[networks.index].to_numpy() != 0
    assert (called & ~real).sum() / called.sum() < 0.1
    assert (called & real).sum() / real.sum() > 0.65
    summary = sda_fit.summary()
    assert list(summary.index[summary["kind"] == "dense"]) == [matched.loc["confounder1", "component"]]
    activity = sda_fit.activity()[matched["component"]]
    np.testing.assert_array_equal(activity, cohort.context_scores.loc[activity.index] != 0)


def noise_like(cohort, seed):
    return cohort.expression.copy(data=np.random.default_rng(seed).standard_normal(cohort.expression.shape, "f4"))


@pytest.mark.parametrize("seed", range(3))
def test_noise_gives_an_empty_fit_that_saves_and_loads(cohort, seed, tmp_path):
    bf.fit_sda(noise_like(cohort, seed), out=tmp_path)
    fit = bf.load(tmp_path)
    assert fit.converged
    assert fit.scores.shape == (150, 0)
    assert "no component" in repr(fit)


def test_one_gene_that_varies_alike_across_tissues_is_kept(cohort):
    data = noise_like(cohort, 7)
    genotype = pd.Series(np.random.default_rng(0).binomial(2, 0.4, 150), cohort.scores.index)
    data.values[:, 10] += 2 * genotype[data["individual"].to_numpy()].to_numpy()
    fit = bf.fit_sda(data)
    assert list(fit.components) == ["C1"]
    assert fit.network("C1").index[0] == "gene11"
    assert fit.activity()["C1"].all()
    assert fit.scores["C1"].corr(genotype) > 0.8


def test_a_full_capacity_keeps_the_strongest_and_says_so(cohort, sda_fit):
    fit = bf.fit_sda(cohort.expression, components=2)
    assert any("filled its capacity" in note for note in fit.notes)
    assert set(match(fit.scores, sda_fit.scores)["component"]) == set(
        sda_fit.summary()["log_bayes_factor"].nlargest(2).index
    )


def test_a_random_start_finds_the_large_components(cohort):
    fit = bf.fit_sda(cohort.expression, components=20, start="random")
    assert fit.converged
    assert (match(cohort.scores, fit.scores)["r"] > 0.8).sum() >= 2


def test_a_signal_split_in_two_is_merged_and_nothing_retraces(cohort, sda_fit):
    data = tensor.layout([to_samples(sda_fit.prepared, sda_fit.scores.index)], 150, 0.1).load()
    whole = sda_fit.arrays()[1]
    seeds = Seeds(whole.scores.mean[[0, *range(6)]], (whole.views[0].contexts[0].mean[[0, *range(6)]],))
    posterior = components.from_seeds(jax.device_get(data.views), seeds, 0)
    halves = np.zeros_like(posterior.views[0].loadings.pip)
    halves[0, :250], halves[1, 250:500] = 1, 1
    slab = np.pad(whole.views[0].loadings.mean[[0, *range(6)]], ((0, 0), (0, halves.shape[1] - 500)))
    own = posterior.views[0]
    own = own._replace(loadings=own.loadings._replace(slab_mean=slab, slab_variance=0 * slab + 1e-3, pip=halves))
    problem, compiled = search.Problem(data, 20, (0, 0)), (_update_view._cache_size(), _update_scores._cache_size())
    posterior = components.pad(data.views, posterior._replace(views=(own,)), 64)
    state = search.Search(posterior, at_rest(posterior), round=1, last=True)
    assert (step(data, step(data, state.posterior)[0])[1].evidence[:2] > 0).all()
    for _ in range(60):
        state, _ = search.step(problem, state)
    assert state.posterior.alive.sum() == 6
    assert (_update_view._cache_size(), _update_scores._cache_size()) == compiled


def test_the_original_programs_example(shared):
    folder = shared / "sda_binary"
    fit = bf.fit_sda(pd.DataFrame(np.loadtxt(folder / "simulated.data").T))
    r = np.abs(np.corrcoef(np.loadtxt(folder / "it200/A").T, fit.scores.T)[:10, 10:])
    rows, columns = linear_sum_assignment(-r)
    assert len(fit.components) == 10
    assert r[rows, columns].min() >= 0.97
    matched = match(pd.DataFrame(np.loadtxt(folder / "true_A")).rename(index=str), fit.scores)
    called, real = fit.pip[matched["component"]].to_numpy() > 0.5, np.loadtxt(folder / "true_X").T != 0
    assert (called & ~real).sum() / called.sum() < 0.11
