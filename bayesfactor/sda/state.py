"""The arrays that SDA's kernels see: the data, the priors and the guide's parameters.

A *view* is one data type, with its own genes. A *context* is one tissue, or one combination of the levels
of two axes such as tissue and time. Each context holds its samples in *slots*, so that samples which were
never measured cost nothing. Every parameter but the noise has components on its first axis.
"""

from typing import Any, NamedTuple

import numpy as np

Array = Any  # kernels take JAX arrays, and the search edits the same containers with NumPy


class Priors(NamedTuple):
    """beta ~ Gamma(slab_shape, slab_rate), lambda ~ Gamma(noise_shape, noise_rate), P(S = 1) = rho * inclusion_cap."""

    slab_shape: float
    slab_rate: float
    noise_shape: float
    noise_rate: float
    inclusion_cap: float


class Samples(NamedTuple):
    """One view before layout."""

    values: np.ndarray  # samples x genes; NaN marks a gene that the sample's whole context lacks
    individual: np.ndarray  # samples
    context: np.ndarray  # samples
    levels: np.ndarray  # contexts x context axes: each context's level on each axis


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
        import jax.numpy as jnp  # here, so that reading a saved fit does not wait for JAX
        from jax.scipy.special import digamma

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
