"""Closed-form coordinate-ascent updates. Each maximises the ELBO over its own parameters.

A   individual scores     B   context scores     X = W * S   gene loadings
beta   slab precision     rho   share of the inclusion cap   lambda   noise precision
G_t = E[A' diag(I_t) A] * E[b_t b_t']             H_t = E[X diag(lambda_t) X']
"""

import jax.numpy as jnp
from jax.nn import sigmoid
from jax.scipy.special import logit

from bayesfactor.fitting.sweep import sweep
from bayesfactor.sda.elbo import prior_log_odds
from bayesfactor.sda.moments import Moments, context_moments, diagonal, individual_moments
from bayesfactor.sda.state import Array, Gamma, Normal, Posterior, SpikeSlab, View, ViewPosterior

# A smaller PIP is zero. Products of such numbers are denormal, which slows matrix products many times over.
LEAST_LOG_ODDS = -30.0
# rho never expects fewer genes than this, so a component can return to a view that it has left.
LEAST_EXPECTED_GENES = 0.1


def update_noise(view: View, residual_squares: Array) -> Gamma:
    return Gamma(view.priors.noise_shape + view.counts / 2, view.priors.noise_rate + residual_squares / 2)


def noise_precision(view: View, noise: Gamma) -> Array:
    """E[lambda], and zero for a gene that a context did not measure."""
    return noise.mean * (view.counts > 0)


def _inclusion(pull: Array, variance: Array, log_odds: Array) -> Array:
    log_odds = log_odds + pull**2 * variance / 2
    return jnp.where(log_odds > LEAST_LOG_ODDS, sigmoid(log_odds), 0)


def _loading(pull: Array, variance: Array, log_odds: Array) -> Array:
    return _inclusion(pull, variance, log_odds) * pull * variance


def update_loadings(view: View, own: ViewPosterior, grams: Array, unexplained: Array, allowed: Array) -> SpikeSlab:
    """q(W | S) q(S), from the pull r of the data on each loading. Loadings that are not `allowed` stay out.

    variance = 1 / (E[beta] + sum_t lambda_t G_t[c, c])        mean = r * variance
    logit PIP = prior log odds + (E[log beta] + log variance + r^2 variance) / 2
    """
    precision = noise_precision(view, own.noise)
    variance = 1 / (own.slab.mean[:, None] + diagonal(grams).T @ precision)
    log_odds = prior_log_odds(view, own) + (own.slab.mean_log[:, None] + jnp.log(variance)) / 2
    log_odds = jnp.where(allowed, log_odds, -jnp.inf)
    gradient = _over_contexts(unexplained, precision)
    pull = sweep(grams, precision, gradient, own.loadings.mean, _loading, variance, log_odds)
    return SpikeSlab(pull * variance, variance, _inclusion(pull, variance, log_odds))


def _over_contexts(terms: Array, weights: Array) -> Array:
    # Written as a chain of additions, which XLA fuses. Its CPU reduction over a leading axis is many times slower.
    return sum(terms[context] * weights[context] for context in range(len(weights)))


def update_slab(view: View, included: Array, loading_squares: Array) -> Gamma:
    """q(beta), from the sums over genes of the PIPs and of E[X^2]."""
    return Gamma(view.priors.slab_shape + included / 2, view.priors.slab_rate + loading_squares / 2)


def update_rho(view: View, rho: Array, included: Array, expected: Array, genes: Array) -> Array:
    """Move the prior log odds until the prior expects as many genes as the PIPs include.

    Without gene sets this is the exact optimum, rho * cap = mean PIP. With them it maximises a bound.
    """
    cap = view.priors.inclusion_cap
    share = jnp.clip(jnp.stack([included, expected]) / genes, 1e-12, 1 - 1e-6)
    inclusion = sigmoid(logit(rho * cap) + logit(share[0]) - logit(share[1]))
    return jnp.clip(inclusion / cap, LEAST_EXPECTED_GENES / genes, 1 - 1e-6)


def update_normal(grams: Array, weights: Array, linear: Array, current: Array) -> Normal:
    """A factor with a standard normal prior: the loadings' sweep, with the spike left out."""
    variance = 1 / (1 + diagonal(grams).T @ weights)
    gradient = linear - jnp.einsum("tck,tkn->cn", grams, current * weights[:, None])
    return Normal(sweep(grams, weights, gradient, current, jnp.multiply, variance) * variance, variance)


def score_terms(
    views: tuple[View, ...], posterior: Posterior, genes: tuple[Moments, ...]
) -> tuple[Array, Array, Array]:
    """Individual n's log likelihood is a' linear[:, n] - a' (sum_t presence[t, n] grams[t]) a / 2, over all views."""
    grams, linear = [], jnp.zeros_like(posterior.scores.mean.T)
    for view, own, moments in zip(views, posterior.views, genes, strict=True):
        context = context_moments(view, own.contexts, len(posterior.alive))
        grams.append(moments.second * context.second)
        linear = linear.at[view.individual].add(moments.first * context.first[:, None] * view.observed[:, :, None])
    return jnp.concatenate(grams), jnp.concatenate([view.presence for view in views]), linear.T


def update_contexts(view: View, scores: Normal, contexts: tuple[Normal, ...], genes: Moments) -> tuple[Normal, ...]:
    """Each context axis in turn."""
    individual = individual_moments(view, scores)
    linear = jnp.einsum("tcs,tsc->tc", individual.first, genes.first)
    for axis, levels in enumerate(view.levels):
        others = context_moments(view, contexts, len(scores.mean), skip=axis)
        grams = individual.second * genes.second * others.second
        updated = update_normal(grams, levels, (linear * others.first).T @ levels, contexts[axis].mean)
        contexts = (*contexts[:axis], updated, *contexts[axis + 1 :])
    return contexts


def rescale(views: tuple[View, ...], posterior: Posterior) -> Posterior:
    """Trade scale between each set of scores and the loadings, which leaves the likelihood as it was.

    Coordinate ascent takes thousands of iterations to cross this ridge, and a component's evidence is too
    low until it has. Scores times s, loadings over s and beta times s^2 is best at
    s^2 = (entries + 2 slab_shape) / (E[sum of squared scores] + 2 slab_rate E[beta]).
    """

    def best(scores: Normal, linked: list[tuple[View, Array]]) -> Array:
        shape = sum(view.priors.slab_shape for view, _ in linked)
        rate = sum(view.priors.slab_rate * beta for view, beta in linked)
        return (scores.mean.shape[1] + 2 * shape) / (scores.square.sum(1) + 2 * rate)

    def scaled(scores: Normal, square: Array) -> Normal:
        return Normal(scores.mean * jnp.sqrt(square)[:, None], scores.variance * square[:, None])

    pairs = list(zip(views, posterior.views, strict=True))
    shared, rescaled = best(posterior.scores, [(view, own.slab.mean) for view, own in pairs]), []
    for view, own in pairs:
        total, contexts = shared, []
        for scores in own.contexts:
            square = best(scores, [(view, own.slab.mean * total)])
            contexts.append(scaled(scores, square))
            total = total * square
        loadings = SpikeSlab(*scaled(Normal(*own.loadings[:2]), 1 / total), own.loadings.pip)
        slab = own.slab._replace(rate=own.slab.rate / total)
        rescaled.append(own._replace(loadings=loadings, slab=slab, contexts=tuple(contexts)))
    return posterior._replace(scores=scaled(posterior.scores, shared), views=tuple(rescaled))
