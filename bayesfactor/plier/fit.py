"""One run of PLIER, from arrays to arrays."""

from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from scipy import sparse

from bayesfactor.fitting.checkpoint import Checkpoints
from bayesfactor.fitting.holdout import hold_out
from bayesfactor.fitting.loop import Stop, iterate
from bayesfactor.plier import lasso, rank, solver
from bayesfactor.plier.settings import PlierSettings


class Job(NamedTuple):
    values: np.ndarray  # samples x genes, normalised
    membership: sparse.csr_array  # sets x genes
    settings: PlierSettings
    checkpoints: Checkpoints | None = None


class Run(NamedTuple):
    loadings: np.ndarray  # k x genes
    scores: np.ndarray  # k x samples
    weights: np.ndarray  # k x sets
    training: sparse.csr_array
    annotated: np.ndarray  # the genes that were fitted; the others' loadings were solved for afterwards
    penalties: solver.Penalties
    history: list[float]
    stop: Stop


def fit_run(job: Job, run: int) -> Run:
    settings, rng = job.settings, np.random.default_rng([job.settings.seed, run])
    annotated = job.membership.sum(0) > 0
    training = hold_out(job.membership, rng) if settings.holdout else job.membership
    values = job.values[:, annotated]
    _, singular_values, axes = np.linalg.svd(values, full_matrices=False)
    count = settings.components or rank.default_components(rank.elbow(singular_values), len(values))
    last = float(singular_values[count - 1])
    penalties = solver.Penalties(settings.l1 or last / 2, settings.l2 or last, settings.l3 or 0.0)
    problem = solver.Problem(
        (jnp.asarray(values.T), jnp.asarray(values)),
        float(np.square(singular_values, dtype=float).sum()),
        lasso.design(training[:, annotated]),
        settings.fraction if settings.l3 is None else None,
    )
    state, history, stop = iterate(
        partial(solver.step, problem),
        solver.init(problem, axes[:count], singular_values[:count], penalties),
        tolerance=settings.tolerance,
        max_iterations=settings.max_iterations,
        label="PLIER",
        checkpoint=job.checkpoints and job.checkpoints.of(run),
    )
    scores = np.asarray(state.scores.projector) @ values.T
    loadings = np.zeros((count, len(annotated)), np.float32)
    loadings[:, annotated] = state.loadings
    return Run(loadings, scores, state.weights, training, annotated, state.penalties, history, stop)
