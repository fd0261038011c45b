"""One run of PLIER, from arrays to arrays."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from bayesfactor.fitting.checkpoint import Checkpoints
from bayesfactor.fitting.holdout import hold_out
from bayesfactor.fitting.loop import Stop, iterate
from bayesfactor.plier import covariance, lasso, solver
from bayesfactor.plier.settings import PlierSettings

EXTENSION_ROUNDS = 200


class Job(NamedTuple):
    factors: covariance.Factors  # of the fitted genes, as is everything here
    spectrum: covariance.Spectrum
    membership: sparse.csr_array  # sets x genes
    costs: np.ndarray  # sets: each one's multiple of l3
    components: int
    settings: PlierSettings
    checkpoints: Checkpoints | None = None


class Run(NamedTuple):
    unclipped: np.ndarray  # k x genes: its positive part is the loadings, and the rest ranks the genes at zero
    projector: np.ndarray  # k x genes: the scores are projector Y
    weights: np.ndarray  # k x sets
    training: sparse.csr_array  # the membership, less the genes that were held out
    penalties: solver.Penalties
    history: list[float]
    stop: Stop


def _start(spectrum: covariance.Spectrum, count: int, rng: np.random.Generator | None) -> np.ndarray:
    """The singular vectors, or a random rotation of them, each turned so that its longer tail survives clipping."""
    axes = spectrum.axes[:count] * np.sqrt(spectrum.values[:count, None]).astype(spectrum.axes.dtype)
    if rng:
        axes = np.linalg.qr(rng.standard_normal((count, count)))[0].astype(axes.dtype) @ axes
    skew = np.einsum("ij,ij,ij->i", axes, axes, axes)[:, None]
    return np.maximum(np.where(skew < 0, -axes, axes), 0)


def fit_run(job: Job, run: int) -> Run:
    """The first run has the paper's start. The others start at random, and each hides its own genes."""
    settings, rng = job.settings, np.random.default_rng([job.settings.seed, run])
    training = hold_out(job.membership, rng) if settings.holdout else job.membership
    last = float(job.spectrum.values[job.components - 1])
    penalties = solver.Penalties(settings.l1 or last / 2, settings.l2 or last, settings.l3 or 0.0)
    start = _start(job.spectrum, job.components, rng if run else None)
    return solve(job.factors, training, job.costs, settings, start, penalties, None, job.checkpoints, run)


def solve(
    factors: covariance.Factors,
    training: sparse.csr_array,
    costs: np.ndarray,
    settings: PlierSettings,
    loadings: np.ndarray,
    penalties: solver.Penalties,
    weights: np.ndarray | None = None,
    checkpoints: Checkpoints | None = None,
    run: int = 0,
) -> Run:
    """Descend from these `loadings`, and for a warm start from these `weights`."""
    problem = solver.Problem(
        jax.device_put(factors),
        covariance.total_squares(factors),
        lasso.design(training, costs),
        settings.fraction if settings.l3 is None else None,
        settings.tolerance,
    )
    # After each small product, BLAS's idle threads would spin on the cores that XLA needs for the large ones.
    with threadpool_limits(1, "blas"):
        state, history, stop = iterate(
            partial(solver.step, problem),
            solver.init(problem, loadings, penalties, weights),
            tolerance=settings.tolerance,
            max_iterations=settings.max_iterations,
            label=f"PLIER, run {run + 1} of {settings.runs}" if settings.runs > 1 else "PLIER",
            checkpoint=checkpoints and checkpoints.of(run),
        )
    projector, cross = map(np.asarray, state.scores)
    unclipped = solver.unclip(np.asarray(state.loadings), cross @ projector.T, cross, state.prior, penalties.l1)
    return Run(unclipped, projector, state.weights, training, state.penalties, history, stop)


def score(
    blocks: Iterable[np.ndarray], projectors: list[np.ndarray], fitted: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray, float]:
    """One pass over blocks of samples x all genes.

    It gives each run's k x samples scores B, the first run's BY' for the genes that were not `fitted`, and |Y|^2.
    """
    stacked, count = np.concatenate(projectors), len(projectors[0])
    scores, cross, total = [], np.zeros((count, np.count_nonzero(~fitted)), stacked.dtype), 0.0
    for block in blocks:
        scores.append(stacked @ block.compress(fitted, axis=1).T)
        cross += scores[-1][:count] @ block.compress(~fitted, axis=1)
        total += np.einsum("ij,ij->i", block, block).sum(dtype=float)
    return np.split(np.concatenate(scores, axis=1), len(projectors)), cross, total


def extend(run: Run, scores: np.ndarray, cross: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """The unclipped loadings of all genes. Those not `fitted` are in no set, so their C U is the centring alone."""
    gram, loadings, l1 = scores @ scores.T, np.zeros_like(cross), run.penalties.l1
    prior = -(run.weights @ run.training.sum(1))[:, None] / run.training.shape[1]
    with jax.default_matmul_precision("highest"):
        for _ in range(EXTENSION_ROUNDS if cross.size else 0):
            before, loadings = loadings, np.asarray(solver.update_loadings(loadings, gram, cross, prior, l1))
            if np.abs(loadings - before).max() <= 1e-4 * loadings.max():
                break
    unclipped = np.empty((len(scores), len(fitted)), loadings.dtype)
    unclipped[:, fitted], unclipped[:, ~fitted] = run.unclipped, solver.unclip(loadings, gram, cross, prior, l1)
    return unclipped
