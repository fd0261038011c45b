"""The generative model of Hore et al. (2016), to be read beside their Online Methods.

    Y[n, l, t] ~ Normal(sum_c A[n, c] B[t, c] X[c, l], 1 / lambda[l, t])    where individual n has tissue t
    X = W * S       W[c, l] ~ Normal(0, 1 / beta[c])       S[c, l] ~ Bernoulli(p[c, l])

The paper draws p[c, l] from rho[c] Beta(q, r) + (1 - rho[c]) delta_0. Each p governs one S, so it integrates
out exactly: S[c, l] ~ Bernoulli(rho[c] * cap), with cap = q / (q + r).

A matrix has no B, a four-way array has two, and each linked view has its own of everything but A.
"""

from collections.abc import Mapping

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax.scipy.special import logit
from numpyro.handlers import scope

from bayesfactor.sda.elbo import SET_WEIGHT_RATE, set_link_probability
from bayesfactor.sda.state import Array, View


def model(views: Mapping[str, View], components: int, membership: Array | None = None) -> None:
    """The sites are A and, for each view, NAME/B1, beta, rho, S, W, lambda and Y. `membership` is sets x genes."""
    individuals = next(iter(views.values())).presence.shape[1]
    A = numpyro.sample("A", dist.Normal().expand([components, individuals]).to_event())
    for index, (name, view) in enumerate(views.items()):
        with scope(prefix=name):
            _observe(view, A, membership if index == 0 else None)


def _observe(view: View, A: Array, membership: Array | None) -> None:
    components, (contexts, _, genes), priors = len(A), view.values.shape, view.priors

    B = jnp.ones((components, contexts))
    for axis, levels in enumerate(view.levels, start=1):
        B *= numpyro.sample(f"B{axis}", dist.Normal().expand([components, levels.shape[1]]).to_event()) @ levels.T

    beta = numpyro.sample("beta", dist.Gamma(priors.slab_shape, priors.slab_rate).expand([components]).to_event())
    rho = numpyro.sample("rho", dist.Beta(1.0, 1.0).expand([components]).to_event())
    log_odds = logit(rho * priors.inclusion_cap)[:, None]
    if membership is not None:
        log_odds += _set_weights(components, len(membership)) @ membership
    S = numpyro.sample("S", dist.Bernoulli(logits=log_odds).expand([components, genes]).to_event())
    W = numpyro.sample("W", dist.Normal(0, beta[:, None] ** -0.5).expand([components, genes]).to_event())
    X = numpyro.deterministic("X", W * S)

    noise = dist.Gamma(priors.noise_shape, priors.noise_rate).expand([contexts, genes])
    precision = numpyro.sample("lambda", noise.to_event())
    mean = jnp.einsum("cts,ct,cl->tsl", A[:, view.individual], B, X)
    measured = (view.observed[:, :, None] > 0) & (view.counts[:, None, :] > 0)
    numpyro.sample("Y", dist.Normal(mean, precision[:, None] ** -0.5).mask(measured).to_event(), obs=view.values)


def _set_weights(components: int, sets: int) -> Array:
    """Few gene sets are linked to a component, and a linked one can only raise its genes' odds."""
    linked = numpyro.sample("linked", dist.Bernoulli(set_link_probability(sets)).expand([components, sets]).to_event())
    weight = dist.Exponential(SET_WEIGHT_RATE).expand([components, sets]).mask(linked > 0)
    return linked * numpyro.sample("U", weight.to_event())
