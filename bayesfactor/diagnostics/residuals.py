"""A fit's standardised residuals, and a replicate of them from data that its own model generated."""

from typing import NamedTuple

import numpy as np

from bayesfactor.io.samples import context_axes
from bayesfactor.results.sda import SdaFit
from bayesfactor.results.sda_groups import to_posterior, to_samples
from bayesfactor.sda.state import Normal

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

    def drawn(normal: Normal) -> np.ndarray:
        return normal.mean + np.sqrt(normal.variance) * rng.standard_normal(normal.mean.shape, np.float32)

    posterior = to_posterior(view.groups, view.views)
    (own,), samples = posterior.views, to_samples(view.prepared, view.scores.index)
    rows, genes = some(len(samples.values), MOST_SAMPLES, rng), some(samples.values.shape[1], MOST_GENES, rng)
    values, context = samples.values[np.ix_(rows, genes)], samples.context[rows]
    scores = drawn(posterior.scores)[:, samples.individual[rows]]
    for axis in range(len(context_axes(view.prepared))):
        scores *= drawn(own.contexts[axis])[:, samples.levels[context, axis]]
    mean, variance, pip = (array[:, genes] for array in own.loadings)
    loadings = drawn(Normal(mean, variance)) * (rng.random(pip.shape) < pip)
    precision = rng.gamma(own.noise.shape[:, genes]) / own.noise.rate[:, genes]
    observed = (values - scores.T @ loadings) * np.sqrt(precision).astype(np.float32)[context]
    return Residuals(values, observed, rng.standard_normal(values.shape, np.float32) + 0 * values)
