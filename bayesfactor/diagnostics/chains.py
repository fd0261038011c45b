"""Run dispersed Gibbs chains around an SDA fit."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from numpyro.infer import MCMC
from tqdm import tqdm

from bayesfactor.diagnostics.scope import Scope
from bayesfactor.messages import is_quiet
from bayesfactor.sda import components
from bayesfactor.sda.gibbs import Draw, Gibbs, Target, ViewDraw
from bayesfactor.sda.state import Array, Posterior

SEGMENT = 10  # draws in one compiled call; between calls the progress bar moves and Ctrl-C is heard
SCORE_NOISE = 0.4  # in units of the prior's sd
SCORE_MIXING = 0.3
CONTEXT_NOISE = 0.2


def dispersed_start(posterior: Posterior, scope: Scope, rng: np.random.Generator) -> Draw:
    """The fit's scores with noise, and with some of the other components' scores, which is where chains are slow."""

    def noise(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, np.float32)

    fitted, count, views = components.take(posterior, scope.components), len(scope.components), []
    for own, genes in zip(fitted.views, scope.genes.values(), strict=True):
        contexts = tuple(axis.mean + CONTEXT_NOISE * noise(*axis.mean.shape) for axis in own.contexts)
        outside = np.delete(own.loadings.square, genes, axis=1).sum(1)
        loadings = (own.loadings.slab_mean * (rng.random(own.loadings.pip.shape) < own.loadings.pip))[:, genes]
        rho = np.clip(own.rho, 1e-6, 0.99)
        views.append(ViewDraw(loadings, contexts, own.slab.mean, rho, own.noise.mean[:, genes], outside))
    mixing = np.eye(count) + SCORE_MIXING * noise(count, count) / np.sqrt(count)
    scores = mixing @ fitted.scores.mean + SCORE_NOISE * noise(*fitted.scores.mean.shape)
    return jax.tree.map(np.float32, Draw(scores, tuple(views)))


@jax.jit
def _segment(key: Array, targets: tuple[Target, ...], start: Draw, sweeps: Array) -> tuple[Draw, Draw]:
    kernel = Gibbs({str(index): target for index, target in enumerate(targets)}, sweeps)
    mcmc = MCMC(kernel, num_warmup=0, num_samples=SEGMENT, progress_bar=False)
    mcmc.run(key, init_params=start, extra_fields=("draw",))
    return mcmc.last_state.draw, mcmc.get_extra_fields()["draw"]


class Chains(NamedTuple):
    draws: Draw  # every array is chains x draws x ...
    last: list[Draw]


def advance(
    targets: dict[str, Target], starts: list[Draw], warm_up: int, draws: int, sweeps: int, rng: np.random.Generator
) -> Chains:
    """Discard `warm_up` draws from each start, and keep `draws`. A draw is `sweeps` Gibbs sweeps after the last."""
    placed, states = jax.device_put((tuple(targets.values()), starts))
    kept = jax.tree.map(lambda array: np.empty((len(starts), draws, *array.shape), array.dtype), starts[0])

    def store(chain: int, first: int, into: np.ndarray, values: Array) -> None:
        into[chain, first : first + SEGMENT] = np.asarray(values)[: draws - first]

    def run(first: int, chain: int, seed: int) -> Draw:
        state, drawn = jax.block_until_ready(_segment(jax.random.key(seed), placed, states[chain], sweeps))
        if first >= 0:
            jax.tree.map(partial(store, chain, first), kept, drawn)
        return state

    firsts = range(-warm_up // SEGMENT * SEGMENT, draws, SEGMENT)
    # A sweep is many small operations, which XLA does not spread over cores, so the chains do that.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for first in tqdm(firsts, "Sampling", leave=False, disable=is_quiet() or None):
            seeds = rng.integers(2**31, size=len(starts)).tolist()
            states = list(pool.map(partial(run, first), range(len(starts)), seeds))
    return Chains(kept, states)
