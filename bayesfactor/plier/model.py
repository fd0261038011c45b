"""PLIER as a NumPyro model, whose negative log density is the penalised objective plus a constant.

|Y - Z B|^2 + l1 |Z - C U|^2 + l2 |B|^2 + l3 |U|_1,    Z >= 0, U >= 0

Y   genes x samples      Z   genes x k loadings      B   k x samples scores
C   genes x sets membership, with centred columns    U   sets x k weights

Each set's l3 can be multiplied by a cost of its own.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from numpyro.distributions import constraints
from numpyro.infer import ELBO, Trace_ELBO

from bayesfactor.plier.solver import Penalties


class Point(NamedTuple):
    Z: Array
    B: Array
    U: Array


def model(Y: Array, membership: Array, components: int, penalties: Penalties, costs: Array | float = 1.0) -> None:
    (genes, samples), C = Y.shape, membership - membership.mean(0)
    rate = jnp.maximum(penalties.l3 * jnp.reshape(costs, (-1, 1)), 1e-12)  # l3 = 0 is the flat limit
    lasso = dist.Exponential(rate, validate_args=False)  # whose declared support leaves out 0, where most of U lies
    U = numpyro.sample("U", lasso.expand([C.shape[1], components]).to_event())
    # A truncated normal's normaliser would depend on U, and its mode would not be PLIER's.
    Z = numpyro.sample("Z", dist.ImproperUniform(constraints.nonnegative, (), (genes, components)))
    numpyro.factor("Z_near_sets", dist.Normal(C @ U, (2 * penalties.l1) ** -0.5).log_prob(Z).sum())
    B = numpyro.sample("B", dist.Normal(0, (2 * penalties.l2) ** -0.5).expand([components, samples]).to_event())
    numpyro.sample("Y", dist.Normal(Z @ B, 2**-0.5).to_event(), obs=Y)


def guide(start: Point) -> None:
    """A point mass, so that the ELBO is the log density and its optimum is the MAP."""
    for name, value in start._asdict().items():
        # Constrained parameters are optimised as logarithms, which an exact zero lacks.
        inside = jnp.asarray(value) if name == "B" else jnp.maximum(value, 1e-12)
        point = numpyro.param(
            f"{name}_point", inside, constraint=constraints.real if name == "B" else constraints.positive
        )
        numpyro.sample(name, dist.Delta(point).to_event())


class Program(NamedTuple):
    """A model and guide that take no arguments, for `Predictive`, `log_density` and `SVI`."""

    model: Callable[[], None]
    guide: Callable[[], None]
    loss: ELBO


def program(Y: np.ndarray, membership: np.ndarray, start: Point, penalties: Penalties, costs: np.ndarray) -> Program:
    bound = partial(model, jnp.asarray(Y), jnp.asarray(membership), len(start.B), penalties, jnp.asarray(costs))
    return Program(bound, partial(guide, start), Trace_ELBO())
