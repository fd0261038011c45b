"""The mean-field guide, with the symbols of `model.py`, and its analytic loss for NumPyro's SVI.

Everything is independent under the guide except each pair (W, S). An included gene has its own normal W.
An excluded gene's W never reaches the data, so it keeps its prior, and the posterior can be exactly sparse.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax.nn import sigmoid
from jax.scipy.special import logit
from numpyro.distributions import constraints
from numpyro.handlers import scope, substitute
from numpyro.infer import ELBO

from bayesfactor.sda.elbo import elbo
from bayesfactor.sda.model import model
from bayesfactor.sda.state import Array, Gamma, Normal, Posterior, SpikeSlab, View

LOG_ODDS_LIMIT = 30.0


def guide(names: tuple[str, ...], start: Posterior) -> None:
    """A guide over the views `names`, whose parameters begin at `start`."""
    posterior = parameters(names, start)
    numpyro.sample("A", _normal(posterior.scores))
    for name, own in zip(names, posterior.views, strict=True):
        with scope(prefix=name):
            for axis, scores in enumerate(own.contexts, start=1):
                numpyro.sample(f"B{axis}", _normal(scores))
            beta = numpyro.sample("beta", dist.Gamma(*own.slab).to_event())
            numpyro.sample("rho", dist.Delta(own.rho).to_event())
            if own.set_weights.shape[1]:
                numpyro.sample("linked", dist.Delta((own.set_weights > 0) * 1.0).to_event())
                numpyro.sample("U", dist.Delta(own.set_weights).to_event())
            S = numpyro.sample("S", dist.Bernoulli(own.loadings.pip).to_event())
            mean = jnp.where(S, own.loadings.slab_mean, 0)
            variance = jnp.where(S, own.loadings.slab_variance, 1 / beta[:, None])
            numpyro.sample("W", _normal(Normal(mean, variance)))
            numpyro.sample("lambda", dist.Gamma(*own.noise).to_event())


def _normal(normal: Normal) -> dist.Distribution:
    return dist.Normal(normal.mean, jnp.sqrt(normal.variance)).to_event()


def parameters(names: tuple[str, ...], start: Posterior) -> Posterior:
    """Declare the guide's parameters to NumPyro. Gene-set weights stay where the fit left them."""

    def positive(name: str, value: Array) -> Array:
        return numpyro.param(name, jnp.asarray(value), constraint=constraints.positive)

    def normal(name: str, mean: Array, variance: Array) -> Normal:
        return Normal(numpyro.param(f"{name}_mean", jnp.asarray(mean)), positive(f"{name}_variance", variance))

    def gamma(name: str, value: Gamma) -> Gamma:
        return Gamma(positive(f"{name}_shape", value.shape), positive(f"{name}_rate", value.rate))

    views = []
    for name, own in zip(names, start.views, strict=True):
        log_odds = numpyro.param(f"{name}/S_logit", jnp.clip(logit(own.loadings.pip), -LOG_ODDS_LIMIT, LOG_ODDS_LIMIT))
        declared = own._replace(
            loadings=SpikeSlab(*normal(f"{name}/W", *own.loadings[:2]), sigmoid(log_odds)),
            slab=gamma(f"{name}/beta", own.slab),
            rho=numpyro.param(f"{name}/rho_point", jnp.asarray(own.rho), constraint=constraints.unit_interval),
            contexts=tuple(normal(f"{name}/B{axis}", *scores) for axis, scores in enumerate(own.contexts, start=1)),
            noise=gamma(f"{name}/lambda", own.noise),
        )
        views.append(declared)
    return start._replace(scores=normal("A", *start.scores), views=tuple(views))


class AnalyticELBO(ELBO):
    """Minus the closed-form ELBO. `Trace_ELBO` has the right value here, but a wrong gradient for the PIPs."""

    can_infer_discrete = True

    def __init__(self, views: Mapping[str, View], start: Posterior) -> None:
        super().__init__()
        self.views, self.start = views, start

    def loss_with_mutable_state(self, rng_key: Array, param_map: dict, *arguments: Any, **keywords: Any) -> Any:
        posterior = substitute(parameters, param_map)(tuple(self.views), self.start)
        return {"loss": -elbo(tuple(self.views.values()), posterior), "mutable_state": None}


class Program(NamedTuple):
    """A model and guide that take no arguments, for `Predictive`, `log_density` and `SVI`."""

    model: Callable[[], None]
    guide: Callable[[], None]
    loss: ELBO


def program(views: Mapping[str, View], posterior: Posterior, membership: Array | None = None) -> Program:
    bound = partial(model, views, len(posterior.alive), membership)
    return Program(bound, partial(guide, tuple(views), posterior), AnalyticELBO(views, posterior))
