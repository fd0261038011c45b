"""Block-coordinate descent on PLIER's objective, with the symbols of `model.py` and latent variables in rows.

B is always at its optimum, (Z'Z + l2 I)^-1 Z'Y, so it is never stored, and Y matters only through YY'.
"""

from math import inf
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from bayesfactor.fitting.loop import Info
from bayesfactor.fitting.sweep import sweep
from bayesfactor.plier import lasso

WARM_UP = 20  # iterations before the gene sets enter
RETUNE = 20  # iterations between resets of l3
LOADING_SWEEPS = 3


class Penalties(NamedTuple):
    l1: float
    l2: float
    l3: float


class Problem(NamedTuple):
    factors: tuple[Array, ...]  # their product is YY'
    total: float  # |Y|^2
    sets: lasso.Design
    fraction: float | None  # of latent variables that should use gene sets; None holds l3 fixed


class Scores(NamedTuple):
    """B, through the matrices that the other blocks need."""

    projector: Array  # k x genes: B = projector Y
    cross: Array  # k x genes: B Y'


class State(NamedTuple):
    loadings: Array  # k x genes
    weights: np.ndarray  # k x sets
    scores: Scores
    penalties: Penalties
    iteration: int = 0


def update_scores(factors: tuple[Array, ...], loadings: Array, l2: float) -> Scores:
    projector = cross = jnp.linalg.inv(loadings @ loadings.T + l2 * jnp.eye(len(loadings))) @ loadings
    for factor in factors:
        cross = cross @ factor
    return Scores(projector, cross)


def update_loadings(loadings: Array, scores: Scores, prior: Array, l1: float) -> Array:
    """Coordinate descent on the non-negative problem. The paper's solve-then-clip is not a descent step."""
    gram = scores.cross @ scores.projector.T + l1 * jnp.eye(len(loadings))
    inverse = 1 / jnp.diagonal(gram)[:, None]

    def solve(pull: Array, inverse: Array) -> Array:
        return jnp.maximum(pull * inverse, 0)

    def descend(_: int, current: Array) -> Array:
        gradient = scores.cross + l1 * prior - gram @ current
        return solve(sweep(gram[None], jnp.ones((1, 1)), gradient, current, solve, inverse), inverse)

    return lax.fori_loop(0, LOADING_SWEEPS, descend, loadings)


@jax.jit
def _factorise(factors: tuple[Array, ...], loadings: Array, old: Scores, prior: Array, l1: float, l2: float) -> tuple:
    loadings = update_loadings(loadings, old, prior, l1)
    new = update_scores(factors, loadings, l2)
    # At B's optimum, |Y - ZB|^2 + l2 |B|^2 = |Y|^2 - <Z, YB'>.
    loss = (l1 * (loadings - prior) ** 2 - loadings * new.cross).sum(1)
    moved = jnp.vdot(new.projector - old.projector, new.cross - old.cross)
    return loadings, new, loss, moved / jnp.maximum(jnp.vdot(new.projector, new.cross), 1e-30)


def init(problem: Problem, axes: np.ndarray, singular_values: np.ndarray, penalties: Penalties) -> State:
    """Start from the k x genes singular vectors, each turned so that its longer tail survives the clipping."""
    signs = np.where((axes**3).sum(1, keepdims=True) < 0, -1, 1)
    loadings = np.maximum(axes * signs * np.sqrt(singular_values)[:, None], 0).astype(axes.dtype)
    scores = jax.jit(update_scores)(problem.factors, loadings, penalties.l2)
    return State(jnp.asarray(loadings), np.zeros((len(axes), len(problem.sets.means)), axes.dtype), scores, penalties)


def step(problem: Problem, state: State) -> tuple[State, Info]:
    weights, penalties, settled = state.weights, state.penalties, state.iteration > WARM_UP
    if state.iteration >= WARM_UP and weights.size:
        correlations = problem.sets.correlate(np.asarray(state.loadings))
        if problem.fraction is not None and state.iteration % RETUNE == 0:
            using = np.count_nonzero(weights.any(1))
            if not settled or abs(using - problem.fraction * len(weights)) > 1:
                penalties = penalties._replace(
                    l3=2 * penalties.l1 * lasso.threshold_for(correlations, problem.fraction)
                )
        weights = lasso.improve(problem.sets, correlations, weights, penalties.l3 / (2 * penalties.l1))
    with jax.default_matmul_precision("highest"):
        prior = problem.sets.predict(weights)
        loadings, scores, loss, change = _factorise(
            problem.factors, state.loadings, state.scores, prior, *penalties[:2]
        )
    objective = problem.total + np.asarray(loss).sum(dtype=float) + penalties.l3 * weights.sum(dtype=float)
    info = Info(float(objective), float(change) if settled else inf, f"change {float(change):.1e}")
    return State(loadings, weights, scores, penalties, state.iteration + 1), info
