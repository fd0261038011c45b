"""The search over which components exist, as a step for the shared loop.

Coordinate ascent cannot create a component, is slow to remove one, and cannot join two. So the search works in
rounds: seed components from the residual, remove those without evidence, let the fit settle, and try merges.
After a round that adds next to nothing, the fit is left to converge.
"""

from math import inf, isfinite
from typing import NamedTuple

import jax
import numpy as np
from scipy import sparse

from bayesfactor.fitting.loop import Info
from bayesfactor.sda import births, components, guidance, merges
from bayesfactor.sda.evidence import noise_cut, supported
from bayesfactor.sda.momentum import Momentum, at_rest, look_ahead
from bayesfactor.sda.state import Posterior
from bayesfactor.sda.step import step as ascend
from bayesfactor.sda.tensor import Tensor

GRACE = 12  # iterations before a new component must show evidence
RANDOM_GRACE = 60
REVIEW = 4  # iterations between removals
ROUND_LENGTH = 24
SETTLED = 0.2  # ELBO gain per iteration and component at which a round ends
LEAST_GROWTH = 0.02  # the share by which a round must add to the components for another to follow
MERGE_TRIALS, MERGE_LENGTH = 3, 8
EXPECTED_GROWTH = 4  # room reserved for each starting component, so that a small fit compiles once
RECOMPILE_OPERATIONS = 4e9  # the saving per iteration that pays for compiling smaller arrays


class Problem(NamedTuple):
    tensor: Tensor
    capacity: int
    seed: tuple[int, int]  # the user's, and the run
    membership: sparse.csr_array | None = None  # sets x genes of the first view
    plain: bool = False  # a random start, and no births or merges


class Search(NamedTuple):
    posterior: Posterior
    momentum: Momentum
    round: int = 0
    age: int = 0  # iterations in this round
    patience: int = GRACE  # the age at which removals begin
    elders: int = 0  # components when it began
    last: bool = False
    merged: bool = False  # whether this round's merges are over
    cut: float = 0.0  # the least evidence that a component needs
    elbo: float = -inf
    reviewed: float = -inf  # the ELBO at the last review, if the components are still the same


def init(problem: Problem) -> Search:
    views, sets = jax.device_get(problem.tensor.views), 0 if problem.membership is None else problem.membership.shape[0]
    count = problem.capacity if problem.plain else 0
    posterior = births.at_random(views, count, sets, np.random.default_rng(problem.seed))
    posterior = _padded(problem, posterior, 0)
    state = Search(posterior, at_rest(posterior))
    return state._replace(round=1, patience=RANDOM_GRACE, last=True, merged=True) if problem.plain else state


def _padded(problem: Problem, posterior: Posterior, current: int) -> Posterior:
    views, size = problem.tensor.views, components.padded_size(len(posterior.alive))
    if 0 < (current - size) * 4 * sum(view.values.size for view in views) < RECOMPILE_OPERATIONS:
        size = current
    return components.pad(views, posterior, size)


def _replace(problem: Problem, state: Search, posterior: Posterior, size: int | None = None) -> Search:
    posterior = _padded(problem, posterior, size or len(state.posterior.alive))
    return state._replace(posterior=posterior, momentum=at_rest(posterior), elbo=-inf, reviewed=-inf)


def _new_round(problem: Problem, state: Search) -> Search:
    living, rng = components.living(state.posterior), np.random.default_rng([*problem.seed, state.round + 1])
    views, count = jax.device_get(problem.tensor.views), len(living.alive)
    if state.round == 0:
        born = births.at_start(views, living, problem.capacity, rng)
        size = components.padded_size(min(EXPECTED_GROWTH * len(born.alive), problem.capacity + births.LEAST_BIRTHS))
    else:
        size = len(state.posterior.alive)
        born = births.from_residual(views, living, problem.capacity, size, rng)
    state = _replace(problem, state, components.join(living, born), size)
    return state._replace(round=state.round + 1, age=0, elders=count, merged=False)


def _review(problem: Problem, state: Search, evidence: np.ndarray) -> Search:
    """Remove the components without evidence, and the weakest of those over the capacity."""
    keep = supported(state.posterior, evidence, state.cut)
    if state.age == GRACE and state.round > 1 and not _has_grown(problem, state, keep.sum()):
        # Weak networks take longer to show themselves.
        return state._replace(last=True, patience=2 * GRACE, reviewed=-inf)
    if state.age == state.patience and state.last and not problem.plain:
        state = state._replace(cut=noise_cut(state.posterior, evidence))
        keep = supported(state.posterior, evidence, state.cut)
    keep[np.argsort(np.where(keep, -evidence, inf), kind="stable")[problem.capacity :]] = False
    if keep.sum() == components.count_living(state.posterior):
        return state
    return _replace(problem, state, components.take(state.posterior, np.flatnonzero(keep)))


def _has_grown(problem: Problem, state: Search, count: int) -> bool:
    return bool(min(count, problem.capacity) > state.elders * (1 + LEAST_GROWTH))


def guide(problem: Problem, posterior: Posterior, *, admit: bool = True) -> Posterior:
    """Refit the gene-set weights, if there are gene sets."""
    if problem.membership is None:
        return posterior
    posterior = jax.device_get(posterior)
    first = guidance.update_weights(
        jax.device_get(problem.tensor.views[0]), posterior.views[0], problem.membership, admit=admit
    )
    return posterior._replace(views=(first, *posterior.views[1:]))


def _try_merges(problem: Problem, state: Search, gain: float) -> Search:
    """Merge every likely pair at once. If the ELBO does not gain by it, try the likelier half."""
    living = components.living(state.posterior)
    pairs = merges.candidates(living)
    for _ in range(MERGE_TRIALS if len(pairs) else 0):
        trial = _padded(
            problem, merges.merge(jax.device_get(problem.tensor.views), living, pairs), len(state.posterior.alive)
        )
        for age in range(1, MERGE_LENGTH + 1):
            trial, assessment = ascend(problem.tensor, trial)
            trial = guide(problem, trial) if age == REVIEW else trial
        # Without the merge, those iterations would have gained something too.
        if assessment.elbo > state.elbo + gain * MERGE_LENGTH / 2:
            return state._replace(posterior=trial, momentum=at_rest(trial), elbo=-inf, reviewed=-inf)
        if len(pairs := pairs[: len(pairs) // 2]) == 0:
            break
    return state._replace(merged=True)


def step(problem: Problem, state: Search) -> tuple[Search, Info]:
    if state.round == 0:
        state = _new_round(problem, state)
    ahead, momentum = look_ahead(problem.tensor.place(state.posterior), state.momentum)
    posterior, assessment = ascend(problem.tensor, ahead)
    count, elbo = components.count_living(posterior), assessment.elbo
    if elbo < state.elbo or state.age < REVIEW:  # overshot, or still finding loadings
        momentum = momentum._replace(streak=0)
    state = state._replace(posterior=posterior, momentum=momentum, elbo=elbo, age=state.age + 1)
    info = Info(elbo, inf, f"round {state.round}, {count} components")
    if state.age % REVIEW or not isfinite(elbo):
        return state, info

    gain = abs(elbo - state.reviewed) / REVIEW
    state = state._replace(posterior=guide(problem, posterior), reviewed=elbo)
    if state.age < state.patience:
        return state, info
    state = _review(problem, state, np.asarray(assessment.evidence))
    if state.reviewed == -inf or gain == inf or (state.age < ROUND_LENGTH and gain > SETTLED * max(count, 1)):
        return state, info
    if not state.merged and not (state := _try_merges(problem, state, gain)).merged:
        return state, info
    # Merges can undo a round's births, which the next round would only repeat.
    if state.last or (state.round > 2 and not _has_grown(problem, state, count)):
        return state._replace(last=True), info._replace(change=gain / max(count, 1))
    return _new_round(problem, state), info
