"""Independent draws from an SDA fit's variational posterior."""

from collections.abc import Iterable

import numpy as np

from bayesfactor.sda.gibbs import Draw, ViewDraw
from bayesfactor.sda.state import Gamma, Normal, Posterior


def draw_guide(
    posterior: Posterior, genes: Iterable[np.ndarray], shape: tuple[int, ...], rng: np.random.Generator
) -> Draw:
    """Every array has `shape` in front. `genes` are the positions to draw, for each view."""

    def normal(own: Normal) -> np.ndarray:
        return own.mean + np.sqrt(own.variance) * rng.standard_normal((*shape, *own.mean.shape), np.float32)

    def gamma(own: Gamma) -> np.ndarray:
        return rng.standard_gamma(own.shape, (*shape, *own.shape.shape), np.float32) / own.rate

    views = []
    for own, kept in zip(posterior.views, genes, strict=True):
        mean, variance, pip = (array[:, kept] for array in own.loadings)
        loadings = normal(Normal(mean, variance))
        loadings *= rng.random(loadings.shape, np.float32) < pip
        noise = gamma(Gamma(*(array[:, kept] for array in own.noise)))
        rho = np.broadcast_to(own.rho, (*shape, len(own.rho)))
        views.append(ViewDraw(loadings, tuple(map(normal, own.contexts)), gamma(own.slab), rho, noise, None))
    return Draw(normal(posterior.scores), tuple(views))
