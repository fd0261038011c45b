"""Nesterov momentum between iterations.

Correlated components rotate into place by many small steps in one direction, since scores and loadings must
move together and coordinate ascent moves one at a time. Starting each step a little further along cuts the
iterations several times over. The search drops the momentum whenever the ELBO falls.
"""

from typing import NamedTuple

import jax

from bayesfactor.sda.state import Array, Posterior


class Momentum(NamedTuple):
    previous: tuple[Array, ...]  # the means one iteration ago
    streak: int  # iterations since the last restart


def _means(posterior: Posterior) -> tuple[Array, ...]:
    return posterior.scores.mean, *(own.loadings.slab_mean for own in posterior.views)


def at_rest(posterior: Posterior) -> Momentum:
    return Momentum(_means(posterior), 0)


@jax.jit
def _extrapolate(now: tuple[Array, ...], before: tuple[Array, ...], weight: float) -> tuple[Array, ...]:
    return jax.tree.map(lambda new, old: new + weight * (new - old), now, before)


def look_ahead(posterior: Posterior, momentum: Momentum) -> tuple[Posterior, Momentum]:
    """Where the next step should start, and the momentum after it."""
    now, streak = _means(posterior), momentum.streak
    if streak == 0:
        return posterior, Momentum(now, 1)
    before = jax.device_put(momentum.previous, tuple(mean.sharding for mean in now))  # a checkpoint's are in NumPy
    scores, *slabs = _extrapolate(now, before, streak / (streak + 3))
    pairs = zip(posterior.views, slabs, strict=True)
    views = tuple(own._replace(loadings=own.loadings._replace(slab_mean=slab)) for own, slab in pairs)
    return posterior._replace(scores=posterior.scores._replace(mean=scores), views=views), Momentum(now, streak + 1)
