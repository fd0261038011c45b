"""One run of SDA, from arrays to arrays."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from scipy import sparse

from bayesfactor.fitting.checkpoint import Checkpoints
from bayesfactor.fitting.loop import Stop, iterate
from bayesfactor.sda import components, search, tensor
from bayesfactor.sda.settings import SdaSettings
from bayesfactor.sda.state import Posterior
from bayesfactor.sda.tensor import Samples
from bayesfactor.sda.uncertainty import joint_scores


class Job(NamedTuple):
    """All that a run needs, in a form that can be sent to another machine."""

    views: tuple[Samples, ...]
    individuals: int
    capacity: int
    settings: SdaSettings
    membership: sparse.csr_array | None = None  # sets x genes of the first view
    devices: int = 1
    checkpoints: Checkpoints | None = None


class Run(NamedTuple):
    posterior: Posterior  # living components only; the gene axis may be padded
    evidence: np.ndarray
    score_variance: np.ndarray
    history: list[float]
    stop: Stop


def fit_run(job: Job, run: int) -> Run:
    settings = job.settings
    data = tensor.build(job.views, job.individuals, settings.inclusion_cap, job.devices)
    problem = search.Problem(data, job.capacity, (settings.seed, run))
    state, history, stop = iterate(
        partial(search.step, problem),
        search.init(problem),
        tolerance=settings.tolerance,
        max_iterations=settings.max_iterations,
        label=f"SDA run {run + 1} of {settings.runs}",
        checkpoint=job.checkpoints and job.checkpoints.of(run),
    )
    living = np.flatnonzero(state.posterior.alive)
    posterior = components.take(state.posterior, living)
    presence = np.concatenate([jax.device_get(view.presence) for view in data.views])
    grams = np.asarray(state.score_grams)[:, living][:, :, living]
    variance = joint_scores(grams, presence, posterior.scores.mean).variance
    return Run(posterior, state.evidence[living], variance, history, stop)
