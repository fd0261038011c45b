"""A fit's standardised residuals, and a replicate of them from data that its own model generated."""

from typing import NamedTuple

import numpy as np

from bayesfactor.diagnostics.variational import draw_guide
from bayesfactor.messages import quiet
from bayesfactor.results.plier import PlierFit
from bayesfactor.results.sda import SdaFit
from bayesfactor.results.sda_groups import to_posterior, to_samples
from bayesfactor.zoo.plier_refit import refit

# Gene pairs grow as the square of the genes, so a large fit is judged on a random part.
MOST_GENES, MOST_SAMPLES = 2000, 3000


class Residuals(NamedTuple):
    """Each is samples x genes, with NaN where nothing was measured."""

    before: np.ndarray  # the data
    observed: np.ndarray
    expected: np.ndarray


def some(count: int, most: int, rng: np.random.Generator) -> np.ndarray:
    return np.sort(rng.permutation(count)[:most])


def of_sda(view: SdaFit, rng: np.random.Generator) -> Residuals:
    """Residuals from one draw of the guide. Unlike those from its mean, they are standard normal under the model."""
    samples = to_samples(view.prepared, view.scores.index)
    rows, genes = some(len(samples.values), MOST_SAMPLES, rng), some(samples.values.shape[1], MOST_GENES, rng)
    values, context = samples.values[np.ix_(rows, genes)], samples.context[rows]
    scores, (own,) = draw_guide(to_posterior(view.groups, view.views), [genes], (), rng)
    factor = scores[:, samples.individual[rows]]
    for axis, levels in zip(own.contexts, samples.levels.T, strict=True):
        factor *= axis[:, levels[context]]
    observed = (values - factor.T @ own.loadings) * np.sqrt(own.noise)[context]
    return Residuals(values, observed, rng.standard_normal(values.shape, np.float32) + 0 * values)


def _signal(fit: PlierFit) -> np.ndarray:
    return fit.scores.to_numpy() @ fit.loadings.to_numpy().T


def noise_sd(fit: PlierFit) -> np.ndarray:
    """For each gene. The residuals alone understate it, since a fit with many latent variables absorbs noise."""
    values, signal = fit.prepared["expression"].to_numpy(), _signal(fit)
    return np.sqrt(np.maximum(np.nanvar(values, 0) - signal.var(0), np.nanvar(values - signal, 0)))


def of_plier(fit: PlierFit, rng: np.random.Generator) -> Residuals:
    """A point estimate absorbs some noise, so the replicate is fitted too. Each gene's residuals get an sd of one."""
    spread, values, signal = noise_sd(fit), fit.prepared["expression"].to_numpy(), _signal(fit)
    noise = rng.standard_normal(values.shape, np.float32) * spread
    data = fit.prepared.assign(expression=fit.prepared["expression"].copy(data=signal + noise - noise.mean(0)))
    with quiet():
        replicate = refit(PlierFit(fit.groups | {f"data.{fit.views[0]}": data}, fit.metadata))
    rows, genes = some(len(values), MOST_SAMPLES, rng), some(values.shape[1], MOST_GENES, rng)

    def standardised(own: PlierFit) -> np.ndarray:
        left = own.prepared["expression"].to_numpy()[np.ix_(rows, genes)]
        left -= own.scores.to_numpy()[rows] @ own.loadings.to_numpy()[genes].T
        return left / np.maximum(np.nanstd(left, 0), 1e-30)

    return Residuals(values[np.ix_(rows, genes)], standardised(fit), standardised(replicate))
