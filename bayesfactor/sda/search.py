"""The search over which components exist, as a step for the shared loop.

Coordinate ascent cannot create a component, and is slow to remove one. So the search works in rounds: seed
components from the residual, let the fit settle, and remove those without evidence. It ends after a round
that gains nothing.
"""

from math import inf
from typing import NamedTuple

import jax
import numpy as np

from bayesfactor.fitting.loop import Info
from bayesfactor.sda import components, proposals
from bayesfactor.sda.components import Seeds
from bayesfactor.sda.state import Posterior
from bayesfactor.sda.step import step as ascend
from bayesfactor.sda.tensor import Tensor

GRACE = 8  # iterations before a new component must show evidence
REVIEW = 4  # iterations between removals
ROUND_LENGTH = 40
SETTLED = 0.1  # ELBO gain per iteration and component at which a round ends
START_SHARE = 0.8
RECOMPILE_OPERATIONS = 1e10  # the saving per iteration that pays for compiling smaller arrays


class Problem(NamedTuple):
    tensor: Tensor
    capacity: int
    seed: tuple[int, int]  # the user's, and the run


class Search(NamedTuple):
    posterior: Posterior
    evidence: np.ndarray
    score_grams: np.ndarray
    tried: tuple[np.ndarray, ...]  # for each view, the genes that have already seeded a component
    round: int = 0
    age: int = 0  # iterations in this round
    elbo: float = -inf
    before: float = -inf  # the ELBO when this round began
    searching: bool = True


def init(problem: Problem) -> Search:
    views = jax.device_get(problem.tensor.views)
    nothing = Seeds(np.zeros((0, views[0].presence.shape[1])), tuple(np.zeros((0, len(view.counts))) for view in views))
    tried = tuple(np.zeros(view.counts.shape[1], bool) for view in views)
    return Search(components.from_seeds(views, nothing, 0), np.zeros(0), np.zeros(0), tried)


def _with_components(problem: Problem, state: Search, posterior: Posterior) -> Search:
    views, current = problem.tensor.views, len(state.posterior.alive)
    size = components.padded_size(len(posterior.alive))
    if 0 < (current - size) * 4 * sum(view.values.size for view in views) < RECOMPILE_OPERATIONS:
        size = current
    return state._replace(posterior=components.pad(views, posterior, size), evidence=np.zeros(size), elbo=-inf)


def _births(problem: Problem, state: Search) -> Search:
    views, rng = jax.device_get(problem.tensor.views), np.random.default_rng([*problem.seed, state.round])
    living = components.take(state.posterior, np.flatnonzero(state.posterior.alive))
    count = len(living.alive)
    room = problem.capacity - count
    if state.round > 0:
        room = min(room, components.padded_size(count + max(16, count // 4)) - count)
    born, tried = [living], list(state.tried)
    for index, (view, own) in enumerate(zip(views, living.views, strict=True)):
        share = -(-room // (len(views) - index))
        if share == 0:
            continue
        left = proposals.residual(view, living.scores, own)
        profiles = proposals.spectral(
            view, left, share if state.round == 0 else min(share, 16), START_SHARE if state.round == 0 else 1, rng
        )
        if state.round > 0 and (most := share - len(profiles)):
            sources = (
                proposals.hubs(view, left, most, tried[index], rng),
                proposals.single_genes(view, left, most, tried[index]),
            )
            pooled = proposals.Candidates(*map(np.concatenate, zip(*sources, strict=True)))
            best = np.argsort(-pooled.strength, kind="stable")[:most]
            profiles = np.concatenate([profiles, pooled.profiles[best]])
            tried[index] = tried[index].copy()
            tried[index][pooled.genes[best]] = True
        room -= len(profiles)
        born.append(components.from_seeds(views, proposals.seed(views, index, profiles), 0))
    grown = _with_components(problem, state, components.join(*born))
    return grown._replace(tried=tuple(tried), round=state.round + 1, age=0, before=state.elbo)


def step(problem: Problem, state: Search) -> tuple[Search, Info]:
    if state.round == 0:
        state = _births(problem, state)
    posterior, assessment = ascend(problem.tensor, state.posterior)
    alive, evidence, elbo = np.asarray(posterior.alive) > 0, np.asarray(assessment.evidence), assessment.elbo
    gain = abs(elbo - state.elbo) / max(alive.sum(), 1)
    state = state._replace(
        posterior=posterior, evidence=evidence, score_grams=assessment.score_grams, elbo=elbo, age=state.age + 1
    )
    info = Info(elbo, inf, f"round {state.round}, {alive.sum()} components")
    if state.age < GRACE or not np.isfinite(elbo):
        return state, info
    if (evidence[alive] <= 0).any():
        if state.age % REVIEW == 0:
            state = _with_components(problem, state, components.take(posterior, np.flatnonzero(alive & (evidence > 0))))
        return state, info
    if not state.searching:
        return state, info._replace(change=gain)
    if gain < SETTLED or (state.age >= ROUND_LENGTH and gain < inf):
        if (state.round > 1 and elbo - state.before < 10) or alive.sum() >= problem.capacity:
            return state._replace(searching=False), info
        state = _births(problem, state)
    return state, info
