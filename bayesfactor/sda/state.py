"""The arrays that SDA's kernels see: the data, the priors and the guide's parameters.

A *view* is one data type, with its own genes. A *context* is one tissue, or one combination of the levels
of two axes such as tissue and time. Each context holds its samples in *slots*, so that samples which were
never measured cost nothing. Every parameter but the noise has components on its first axis.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import digamma

Array = Any  # kernels take JAX arrays, and the search edits the same containers with NumPy


class Priors(NamedTuple):
    """beta ~ Gamma(slab_shape, slab_rate), lambda ~ Gamma(noise_shape, noise_rate), P(S = 1) = rho * inclusion_cap."""

    slab_shape: float
    slab_rate: float
    noise_shape: float
    noise_rate: float
    inclusion_cap: float


class View(NamedTuple):
    values: Array  # contexts x slots x genes
    individual: Array  # contexts x slots: whose sample fills the slot
    observed: Array  # contexts x slots: 1 where a sample fills it
    presence: Array  # contexts x individuals: the paper's indicator I
    counts: Array  # contexts x genes: how many values were measured
    squares: Array  # contexts x genes: their sum of squares
    levels: tuple[Array, ...]  # for each context axis, contexts x levels, one-hot
    priors: Priors


class Normal(NamedTuple):
    mean: Array
    variance: Array

    @property
    def square(self) -> Array:
        return self.mean**2 + self.variance


class Gamma(NamedTuple):
    shape: Array
    rate: Array

    @property
    def mean(self) -> Array:
        return self.shape / self.rate

    @property
    def mean_log(self) -> Array:
        return digamma(self.shape) - jnp.log(self.rate)


class SpikeSlab(NamedTuple):
    """q(S) = Bernoulli(pip) and q(W | S = 1) = Normal(slab_mean, slab_variance), each components x genes."""

    slab_mean: Array
    slab_variance: Array
    pip: Array

    @property
    def mean(self) -> Array:
        return self.pip * self.slab_mean

    @property
    def variance(self) -> Array:
        return self.pip * (self.slab_variance + (1 - self.pip) * self.slab_mean**2)

    @property
    def square(self) -> Array:
        return self.pip * (self.slab_variance + self.slab_mean**2)


class ViewPosterior(NamedTuple):
    loadings: SpikeSlab
    slab: Gamma  # components: the precision beta
    rho: Array  # components: a point mass
    contexts: tuple[Normal, ...]  # for each context axis, components x levels
    noise: Gamma  # contexts x genes: the precision lambda
    set_weights: Array  # components x gene sets: a point mass, with no columns when the fit is not guided
    set_odds: Array  # components x genes (x 1 when not guided): what the sets add to the prior log odds


class Posterior(NamedTuple):
    scores: Normal  # components x individuals
    views: tuple[ViewPosterior, ...]
    alive: Array  # components: 0 marks padding, which keeps array shapes, and so compiled code, in use


def map_components(function: Any, *posteriors: Posterior) -> Posterior:
    """Apply `function` to every array with a component axis. The noise is that of the first posterior."""

    def without_noise(posterior: Posterior) -> Posterior:
        return posterior._replace(views=tuple(view._replace(noise=Gamma(None, None)) for view in posterior.views))

    mapped = jax.tree.map(function, *map(without_noise, posteriors))
    views = (new._replace(noise=old.noise) for new, old in zip(mapped.views, posteriors[0].views, strict=True))
    return mapped._replace(views=tuple(views))
