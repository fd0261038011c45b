import jax
import numpy as np
import numpyro
from numpyro.handlers import condition
from numpyro.infer import SVI, Predictive

from bayesfactor.sda.model import model
from bayesfactor.sda.tensor import Samples, lay_out


def test_the_collapsed_prior_is_the_papers_hierarchy():
    rng, q, r, rho, genes, draws = np.random.default_rng(0), 1, 3, 0.6, 3, 40_000
    chance = rng.beta(q, r, (draws, genes)) * (rng.random((draws, genes)) < rho)
    hierarchy = rng.random((draws, genes)) < chance
    view = lay_out(
        Samples(np.ones((1, genes), "f4"), np.zeros(1, int), np.zeros(1, int), np.zeros((1, 0), int)), 1, q / (q + r)
    )
    prior = condition(model, {"v/rho": np.array([rho])})
    collapsed = Predictive(prior, num_samples=draws, return_sites=["v/S"])(jax.random.key(0), {"v": view}, 1)["v/S"][
        :, 0
    ]
    patterns = [np.bincount(np.asarray(own) @ [1, 2, 4], minlength=8) / draws for own in (hierarchy, collapsed)]
    np.testing.assert_allclose(*patterns, atol=0.01)


def test_a_fit_drives_predictive(sda_fit):
    model, guide, _ = sda_fit.numpyro()
    draws = Predictive(model, guide=guide, num_samples=100, return_sites=["A", "expression/X"])(jax.random.key(0))
    np.testing.assert_allclose(draws["A"].mean(0).T, sda_fit.scores, atol=0.4)
    np.testing.assert_allclose(draws["expression/X"].mean(0).T, sda_fit.loadings, atol=0.1)


def test_stock_svi_starts_at_the_fits_elbo_and_repairs_a_disturbed_guide(sda_fit):
    model, guide, loss = sda_fit.numpyro()
    svi = SVI(model, guide, numpyro.optim.Adam(0.01), loss)
    shrunk = {"A_mean": 0.7 * sda_fit.scores.to_numpy().T}
    losses = svi.run(jax.random.key(0), 150, init_params=shrunk, progress_bar=False).losses
    fitted = -sda_fit.history.iloc[-1]
    assert abs(loss.loss(None, {}, model, guide) - fitted) < 1
    assert losses[0] > fitted + 300
    assert fitted - 5 < losses[-1] < fitted + 20
