"""Draws from each model's prior, as one chain."""

import jax
import numpy as np
import xarray as xr
from numpyro.infer import Predictive
from scipy.special import log_ndtr, ndtri_exp

from bayesfactor.diagnostics import alignment, bootstrap
from bayesfactor.diagnostics.scope import Scope
from bayesfactor.results.plier import PlierFit
from bayesfactor.results.sda import SdaFit
from bayesfactor.sda.gibbs import Draw, ViewDraw


def of_sda(fit: SdaFit, genes: dict[str, np.ndarray], count: int, rng: np.random.Generator) -> dict[str, xr.Dataset]:
    views = fit.arrays()[0]
    predictive = Predictive(fit.numpyro().model, num_samples=count)

    @jax.jit  # so that nothing is computed or kept but these sites and genes
    def run(key: jax.Array) -> Draw:
        sites, owns = predictive(key), []
        for name, view in views.items():
            X, beta, rho, noise = (sites[f"{name}/{site}"] for site in ("X", "beta", "rho", "lambda"))
            contexts = tuple(sites[f"{name}/B{axis + 1}"] for axis in range(len(view.levels)))
            owns.append(ViewDraw(X[..., genes[name]], contexts, beta, rho, noise[..., genes[name]], None))
        return Draw(sites["A"], tuple(owns))

    drawn = jax.tree.map(lambda array: np.asarray(array)[None], run(jax.random.key(rng.integers(2**31))))
    return alignment.label(drawn, fit, views, Scope(np.arange(len(fit.components)), genes, ""))


def of_plier(
    fit: PlierFit, genes: dict[str, np.ndarray], count: int, rng: np.random.Generator
) -> dict[str, xr.Dataset]:
    """The model's prior on Z has no normaliser. Here U is exponential, and Z given U a normal cut off at zero."""
    (kept,), (l1, l2, l3) = genes.values(), (fit.settings[name] for name in ("l1", "l2", "l3"))
    shape, sets = (count, len(fit.components)), fit.membership(training=True)
    centre, spread = np.zeros((*shape, len(kept))), (2 * l1) ** -0.5
    if sets and l3:
        centred = sets.matrix[:, kept].toarray() - sets.matrix.sum(1)[:, None] / len(fit.fitted_genes)
        centre += rng.exponential(1 / (l3 * fit.groups["sets"]["penalty"].to_numpy()), (*shape, len(centred))) @ centred
    loadings = centre - spread * ndtri_exp(log_ndtr(centre / spread) - rng.exponential(size=centre.shape))
    scores = rng.normal(0, (2 * l2) ** -0.5, (*shape, len(fit.scores)))
    return bootstrap.as_chain(fit, kept, scores, loadings)
