"""Block-coordinate descent on PLIER's objective, with the symbols of `model.py` and latent variables in rows.

B is always at its optimum, (Z'Z + l2 I)^-1 Z'Y, so it is never stored, and Y matters only through YY'.
Each iteration fits Z to a B that is carried further along its last move. That costs no product with YY', since
everything needed is linear in B. An iteration that would raise the objective is done again without it.
"""

from math import inf
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from bayesfactor.fitting.loop import Info
from bayesfactor.plier import lasso

WARM_UP = 20  # iterations before the gene sets enter
RETUNE = 20  # iterations between resets of l3
RESETS = 10  # after so many, the target is out of reach, as with very few sets, and l3 stays
LOADING_SWEEPS = 3
BLOCK = 8
CHUNK_VALUES = 2**20  # loadings that are swept together, so that they stay in cache


class Penalties(NamedTuple):
    l1: float
    l2: float
    l3: float


class Problem(NamedTuple):
    factors: tuple[Array, ...]  # their product is YY'
    total: float  # |Y|^2
    sets: lasso.Design
    fraction: float | None  # of latent variables that should use gene sets; None holds l3 fixed
    tolerance: float


class Scores(NamedTuple):
    """B, through the matrices that the other blocks need."""

    projector: Array  # k x genes: B = projector Y
    cross: Array  # k x genes: B Y'


class State(NamedTuple):
    loadings: Array  # k x genes
    weights: np.ndarray  # k x sets
    prior: np.ndarray  # k x genes: C U
    scores: Scores
    previous: Scores
    penalties: Penalties
    iteration: int
    resets: int = 0
    streak: int = 0  # iterations since extrapolation last failed
    objective: float = inf
    change: float = inf


@jax.jit
def update_scores(factors: tuple[Array, ...], loadings: Array, l2: float) -> Scores:
    projector = cross = jnp.linalg.inv(loadings @ loadings.T + l2 * jnp.eye(len(loadings))) @ loadings
    for factor in factors:
        cross = cross @ factor
    return Scores(projector, cross)


def _descend(coupling: Array, loadings: Array, target: Array) -> Array:
    """Set each row in turn to max(target - coupling @ loadings, 0), with one matrix product for each block of rows.

    Every gene has the same coupling, which makes this three times as fast as the general `fitting.sweep`.
    """

    def update_block(index: Array, loadings: Array) -> Array:
        first = index * BLOCK % len(coupling)
        rows, old, wanted = (lax.dynamic_slice_in_dim(own, first, BLOCK) for own in (coupling, loadings, target))
        within = lax.dynamic_slice_in_dim(rows, first, BLOCK, axis=1)

        def update_row(pull: Array, row: Array) -> tuple[Array, Array]:
            new = jnp.maximum(pull[row], 0)
            return pull - within[:, row, None] * (new - old[row]), new

        _, new = lax.scan(update_row, wanted - rows @ loadings, jnp.arange(BLOCK))
        return lax.dynamic_update_slice_in_dim(loadings, new, first, 0)

    return lax.fori_loop(0, LOADING_SWEEPS * len(coupling) // BLOCK, update_block, loadings)


@jax.jit
def update_loadings(loadings: Array, score_gram: Array, cross: Array, prior: Array, l1: float) -> Array:
    """Coordinate descent on the non-negative problem, given BB' and BY'. Solving and clipping would not descend."""
    (count, genes), chunks = loadings.shape, -(-loadings.size // CHUNK_VALUES)
    curvature, spare = jnp.diagonal(score_gram)[:, None] + l1, -count % BLOCK
    coupling = jnp.pad(score_gram * (1 - jnp.eye(count)) / curvature, (0, spare))

    def chunked(rows: Array) -> Array:
        return jnp.pad(rows, ((0, spare), (0, -genes % chunks))).reshape(count + spare, chunks, -1).swapaxes(0, 1)

    target = (cross + l1 * prior) / curvature
    solved = lax.map(lambda chunk: _descend(coupling, *chunk), (chunked(loadings), chunked(target)))
    return solved.swapaxes(0, 1).reshape(count + spare, -1)[:count, :genes]


def unclip(loadings: np.ndarray, score_gram: np.ndarray, cross: np.ndarray, prior: np.ndarray, l1: float) -> np.ndarray:
    """The loadings, with each zero replaced by the negative value that it would take if it alone were free."""
    slope = cross + l1 * prior - score_gram @ loadings
    free = slope / (np.diagonal(score_gram)[:, None] + l1)
    return np.where(loadings > 0, loadings, np.minimum(free, 0)).astype(loadings.dtype)


@jax.jit
def _extrapolate(scores: Scores, previous: Scores, momentum: float) -> tuple[Scores, Array]:
    ahead = jax.tree.map(lambda now, before: now + momentum * (now - before), scores, previous)
    return ahead, ahead.cross @ ahead.projector.T


@jax.jit
def _measure(loadings: Array, prior: Array, new: Scores, old: Scores, l1: float) -> Array:
    """For each latent variable: its part of the objective, and the squares of B's move and of B."""
    # At B's optimum, |Y - ZB|^2 + l2 |B|^2 = |Y|^2 - <Z, YB'>.
    loss = l1 * (loadings - prior) ** 2 - loadings * new.cross
    moved = (new.projector - old.projector) * (new.cross - old.cross)
    return jnp.stack([loss.sum(1), moved.sum(1), (new.projector * new.cross).sum(1)])


def init(problem: Problem, loadings: np.ndarray, penalties: Penalties, weights: np.ndarray | None = None) -> State:
    """A start from k x genes loadings. With `weights` it is a warm start, and the gene sets act at once."""
    iteration = 0 if weights is None else WARM_UP
    if weights is None:
        weights = np.zeros((len(loadings), len(problem.sets.means)), loadings.dtype)
    with jax.default_matmul_precision("highest"):
        scores = update_scores(problem.factors, jax.device_put(loadings), penalties.l2)
    return State(jax.device_put(loadings), weights, problem.sets.predict(weights), scores, scores, penalties, iteration)


def _needs_reset(problem: Problem, state: State) -> bool:
    if problem.fraction is None or state.weights.size == 0 or state.resets == RESETS:
        return False
    # One that takes up a set is drawn towards it, so exact counts slip. Allow one, or 2% of many.
    count, using = len(state.weights), int(state.weights.any(1).sum())
    slack = max(min(1, count / 10), count / 50)
    return state.penalties.l3 == 0 or abs(using - round(problem.fraction * count)) > slack


def update_weights(problem: Problem, state: State) -> State:
    """U's block. It resets l3 on schedule, or as soon as nothing else is left to do."""
    loadings, penalties = np.asarray(state.loadings), state.penalties
    due = state.iteration % RETUNE == 0 or state.change <= problem.tolerance
    if problem.fraction is not None and due and _needs_reset(problem, state):
        threshold = lasso.threshold_for(problem.sets, loadings, round(problem.fraction * len(loadings)))
        penalties = penalties._replace(l3=2 * penalties.l1 * threshold)
        state = state._replace(penalties=penalties, objective=inf, streak=0, resets=state.resets + 1)
    weights = lasso.improve(problem.sets, loadings - state.prior, state.weights, penalties.l3 / (2 * penalties.l1))
    return state._replace(weights=weights, prior=problem.sets.predict(weights))


def _factorise(problem: Problem, state: State) -> State:
    """Z's block, then B's."""
    penalties, prior = state.penalties, jax.device_put(state.prior)
    with jax.default_matmul_precision("highest"):
        ahead, gram = _extrapolate(state.scores, state.previous, state.streak / (state.streak + 3))
        loadings = update_loadings(state.loadings, gram, ahead.cross, prior, penalties.l1)
        scores = update_scores(problem.factors, loadings, penalties.l2)
    loss, moved, size = np.asarray(_measure(loadings, prior, scores, ahead, penalties.l1)).sum(1, dtype=float)
    return state._replace(
        loadings=loadings,
        scores=scores,
        previous=state.scores,
        streak=state.streak + 1,
        objective=float(problem.total + loss + penalties.l3 * (state.weights @ problem.sets.costs).sum(dtype=float)),
        change=float(abs(moved) / max(size, 1e-30)),
    )


def step(problem: Problem, state: State) -> tuple[State, Info]:
    if state.iteration >= WARM_UP and state.weights.size:
        state = update_weights(problem, state)
    moved = _factorise(problem, state)
    if state.streak and not moved.objective <= state.objective:
        moved = _factorise(problem, state._replace(streak=0))
    settled = state.iteration > WARM_UP and not _needs_reset(problem, state)
    info = Info(moved.objective, moved.change if settled else inf, f"change {moved.change:.1e}")
    return moved._replace(iteration=state.iteration + 1), info
