"""The check of a PLIER fit."""

import numpy as np
import pytest

import bayesfactor as bf
from bayesfactor.diagnostics import loading_draws


def test_planted_sets_are_stable_and_spare_latent_variables_are_not(plier_check, pathways):
    table = plier_check.table
    assert table["verdict"].tolist() == ["stable"] * 3 + ["unstable"] * 2
    assert set(table["gene_set"][:3]) == set(pathways.scores.columns)
    assert (table["frequency"][:3] > 0.9).all()
    assert (table["without_sets"][:3] > 0.9).all()
    assert set(plier_check.links.query("frequency > 0.9 and component <= 'LV3'")["gene_set"]) >= set(pathways.scores)


def test_score_intervals_hold_the_planted_scores(plier_check, pathways):
    covered = []
    for component, name in plier_check.table["gene_set"][:3].items():
        truth = pathways.scores[name] - pathways.scores[name].mean()
        truth *= plier_check.fit.scores[component].std() / truth.std()
        limits = plier_check.score_intervals().loc[component]
        covered.append(truth.between(limits["lower"], limits["upper"]))
    assert 0.82 < np.mean(covered) < 0.99


def test_loading_draws_cover_the_genes_on_top_despite_their_luck():
    rng = np.random.default_rng(0)
    in_sets = np.tile(np.arange(1500) < 40, (6, 1))
    truth = (rng.random(in_sets.shape) < np.where(in_sets, 0.7, 0.005)) * rng.gamma(4, 0.25, in_sets.shape)
    estimates = loading_draws.Estimates(rng.normal(truth, 0.2), np.full(truth.shape, 0.2))
    prior, top = loading_draws.learn_prior(estimates, in_sets), np.argsort(-estimates.value)[:, :60]
    chosen = loading_draws.Estimates(*(np.take_along_axis(own, top, 1) for own in estimates))
    truth, in_sets = (np.take_along_axis(own, top, 1) for own in (truth, in_sets))
    lower, upper = np.quantile([loading_draws.draw(chosen, prior, in_sets, rng) for _ in range(200)], [0.05, 0.95], 0)
    assert np.mean(np.abs(chosen.value - truth) < 1.645 * 0.2) < 0.6
    assert 0.87 < np.mean((lower <= truth) & (truth <= upper)) < 0.98


def test_a_saved_check_reads_back(plier_check, tmp_path):
    plier_check.save(tmp_path)
    loaded = bf.diagnostics.load_check(tmp_path)
    assert loaded.links.to_numpy().tolist() == plier_check.links.to_numpy().tolist()
    assert loaded.pips.empty
    assert set(plier_check.fit.network("LV1").index) <= set(loaded.loading_intervals("LV1").index)
    with pytest.raises(bf.InputError, match="no draws of context_scores"):
        loaded.context_intervals()


def test_components_cannot_be_chosen(plier_check):
    with pytest.raises(bf.InputError, match="every latent variable"):
        bf.check(plier_check.fit, ["LV1"])
