"""The evidence lower bound in closed form, term by term."""

import jax.numpy as jnp
from jax.nn import softplus
from jax.scipy.special import digamma, gammaln, logit, xlog1py, xlogy

from bayesfactor.sda.moments import residual_moments, sample_moments
from bayesfactor.sda.state import Array, Gamma, Normal, Posterior, View, ViewPosterior

SET_WEIGHT_RATE = 0.25  # of the exponential prior on the log odds that a gene set adds


def normal_divergence(normal: Normal) -> Array:
    """KL from the standard normal, for each component."""
    return 0.5 * (normal.square - 1 - jnp.log(normal.variance)).sum(1)


def gamma_divergence(gamma: Gamma, shape: float, rate: float) -> Array:
    return (
        (gamma.shape - shape) * digamma(gamma.shape)
        - gammaln(gamma.shape)
        + gammaln(shape)
        + shape * jnp.log(gamma.rate / rate)
        + gamma.shape * (rate / gamma.rate - 1)
    )


def prior_log_odds(view: View, posterior: ViewPosterior) -> Array:
    return logit(posterior.rho * view.priors.inclusion_cap)[:, None] + posterior.set_odds


def is_gene(view: View) -> Array:
    """False for the columns that only pad the gene axis."""
    return view.counts.sum(0) > 0


def loading_divergence(view: View, posterior: ViewPosterior) -> Array:
    """KL of q(W | S) q(S), for each component. An excluded gene's W keeps its prior, and costs nothing."""
    (mean, variance, pip), slab = posterior.loadings, posterior.slab
    odds = prior_log_odds(view, posterior)
    # The entropy's slope is infinite at 0 and 1, where the PIP's own slope is zero.
    inner = jnp.where((pip > 0) & (pip < 1), pip, 0.5)
    entropy = jnp.where(inner == pip, -xlogy(inner, inner) - xlog1py(1 - inner, -inner), 0)
    slab_cost = slab.mean[:, None] * (mean**2 + variance) - 1 - jnp.log(variance) - slab.mean_log[:, None]
    return (softplus(odds) - pip * odds - entropy + pip * slab_cost / 2) @ is_gene(view).astype(pip.dtype)


def set_link_probability(sets: int) -> float:
    """The prior probability that a component uses any one gene set."""
    return 1 / (sets + 1)


def set_cost(weights: Array) -> Array:
    """Minus the log prior of the gene-set weights, for each component."""
    chance = set_link_probability(max(weights.shape[1], 1))
    used = -jnp.log(chance * SET_WEIGHT_RATE) + SET_WEIGHT_RATE * weights
    return jnp.where(weights > 0, used, -jnp.log1p(-chance)).sum(1)


def view_divergence(view: View, own: ViewPosterior) -> Array:
    """For each component, the KL of a view's slab precision, context scores and gene-set weights."""
    slab = gamma_divergence(own.slab, view.priors.slab_shape, view.priors.slab_rate)
    return slab + sum(map(normal_divergence, own.contexts)) + set_cost(own.set_weights)


def gene_terms(view: View, noise: Gamma, residual_squares: Array) -> Array:
    """For each gene, the expected log likelihood minus the KL of its noise precisions."""
    likelihood = view.counts * (noise.mean_log - jnp.log(2 * jnp.pi)) / 2 - noise.mean * residual_squares / 2
    return (likelihood - gamma_divergence(noise, view.priors.noise_shape, view.priors.noise_rate)).sum(0)


def elbo(views: tuple[View, ...], posterior: Posterior) -> Array:
    divergence, total = normal_divergence(posterior.scores), 0.0
    for view, own in zip(views, posterior.views, strict=True):
        _, squares = residual_moments(view, sample_moments(view, posterior.scores, own.contexts), own.loadings)
        total += gene_terms(view, own.noise, squares).sum()
        divergence += loading_divergence(view, own) + view_divergence(view, own)
    return total - divergence @ posterior.alive
