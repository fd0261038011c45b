import numpy as np
import pytest

import bayesfactor as bf
from bayesfactor.results.sda import SdaFit


def with_components(fit, which):
    groups = {name: own.isel(component=which, missing_dims="ignore") for name, own in fit.groups.items()}
    return type(fit)(groups, fit.metadata)


def test_histograms_are_densities_and_match_for_a_good_fit(sda_check, plier_check):
    for table in (sda_check.residuals, sda_check.correlations, plier_check.residuals, plier_check.correlations):
        width = table["value"].diff().mean()
        assert table["observed"].sum() * width == pytest.approx(1)
        assert (table["observed"] - table["expected"]).abs().sum() * width < 0.08


def test_a_missing_component_is_noticed(sda_fit):
    found = bf.diagnostics.predictive_check(with_components(sda_fit, slice(1, None))).predictive.iloc[0]
    assert found["structure_left"]
    assert "still move together" in found["reason"]


def test_heavy_tails_are_noticed(sda_fit):
    data = sda_fit.prepared.copy(deep=True)
    data["expression"] += 6 * (np.random.default_rng(0).random(data["expression"].shape) < 0.01)
    found = bf.diagnostics.predictive_check(SdaFit(sda_fit.groups | {"data.expression": data}, sda_fit.metadata))
    assert found.predictive["heavy_tails"].all()


def test_new_individuals_are_predicted_better_with_every_component(sda_fit, cohort):
    rng, people = np.random.default_rng(5), 60
    scores = rng.standard_normal((people, cohort.scores.shape[1]))
    new = {
        tissue: cohort.loadings @ (scores * activity.to_numpy()).T + rng.standard_normal((500, people))
        for tissue, activity in cohort.context_scores.iterrows()
    }
    new = bf.read_expression({tissue: table.add_prefix("new") for tissue, table in new.items()})
    whole, part = (
        bf.diagnostics.held_out_error(fit, new).iloc[0] for fit in (sda_fit, with_components(sda_fit, slice(2)))
    )
    noise = (1 / (1 + cohort.loadings**2 @ cohort.context_scores.T**2)).mean(
        axis=None
    )  # no model can predict this share
    assert noise - 0.01 < whole["error"] < noise + 0.03
    assert whole["error"] < part["error"] - 0.01
    assert whole["individuals"] == people


def test_holding_out_prefers_enough_latent_variables(plier_check):
    fit = plier_check.fit
    few = type(fit)(fit.groups, fit.metadata | {"settings": fit.settings | {"components": 1}})
    enough, one = (bf.diagnostics.held_out_error(own).iloc[0] for own in (fit, few))
    assert enough["individuals"] == 12
    assert enough["error"] < one["error"] - 0.05
