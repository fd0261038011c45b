import numpy as np
import pandas as pd
import pytest

import bayesfactor as bf
from tests.truth import match


def test_the_same_seed_gives_the_same_fit_in_any_order_of_samples(cohort, sda_fit):
    pd.testing.assert_frame_equal(bf.fit_sda(cohort.expression).pip, sda_fit.pip, check_exact=True)
    order = np.random.default_rng(0).permutation(cohort.expression.sizes["sample"])
    shuffled = bf.fit_sda(cohort.expression.isel(sample=order), seed=5)
    assert shuffled.scores.corrwith(sda_fit.scores).min() > 0.99  # so the order and signs are the same too


def test_variance_explained_is_that_of_the_reconstruction(sda_fit):
    data = sda_fit.prepared["expression"]
    samples = sda_fit.scores.loc[data["individual"].to_numpy(), "C2"].to_numpy()
    part = np.outer(samples * sda_fit.context_scores.loc[data["context1"].to_numpy(), "C2"], sda_fit.loadings["C2"])
    skin = (data["context1"] == "skin").to_numpy()
    assert sda_fit.summary().loc["C2", "variance_explained"] == pytest.approx(
        (part**2).sum() / float((data**2).sum()), 1e-3
    )
    assert sda_fit.variance_explained.loc["skin", "C2"] == pytest.approx(
        (part[skin] ** 2).sum() / float((data[skin] ** 2).sum()), 1e-3
    )
    assert sda_fit.summary()["variance_explained"].is_monotonic_decreasing


def test_networks_by_pip_and_by_fdr(sda_fit):
    pip = sda_fit.pip["C2"].sort_values(ascending=False)
    network = sda_fit.network("C2")
    assert set(network.index) == set(pip.index[pip > 0.5])
    assert ((network["lower"] <= network["loading"]) & (network["loading"] <= network["upper"])).all()
    size = len(sda_fit.network("C2", fdr=0.2))
    assert (1 - pip[:size]).mean() <= 0.2 < (1 - pip[: size + 1]).mean()
    with pytest.raises(bf.InputError, match="no component 'C99'"):
        sda_fit.network("C99")


def test_projection_returns_the_scores_of_training_individuals(cohort, sda_fit):
    pd.testing.assert_frame_equal(sda_fit.project(cohort.expression), sda_fit.scores, atol=0.1, check_index_type=False)


def test_new_individuals_are_scored_from_part_of_their_data(cohort):
    new = cohort.expression["individual"].isin(cohort.scores.index[110:]).to_numpy()
    fit = bf.fit_sda(cohort.expression[~new])
    partial = cohort.expression[new].isel(gene=np.random.default_rng(0).permutation(500)[:400])
    assert match(cohort.scores, fit.project(partial))["r"].min() > 0.75
    with pytest.raises(bf.InputError, match="20 of the fit's 500 genes"):
        fit.project(partial.isel(gene=slice(20)))


@pytest.mark.parametrize("normalize", ["quantile", "standardize"])
def test_missing_tissues_are_imputed_with_honest_intervals(normalize):
    whole = bf.datasets.simulate_cohort(150, 500, networks=5, confounders=1, effect=0.7, seed=2).expression * 2 + 5
    hidden = np.zeros(450, bool)
    hidden[np.arange(45) % 3 * 150 + np.arange(45)] = True
    imputed = bf.fit_sda(whole[~hidden], normalize=normalize).impute()
    truth = whole.sel(sample=imputed["sample"]).to_numpy()
    assert truth.shape == (45, 500)
    assert ((imputed["value"] - truth) ** 2).mean() < 0.95 * truth.var()
    assert 0.87 < ((imputed["lower"] < truth) & (truth < imputed["upper"])).mean() < 0.93
