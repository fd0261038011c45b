"""One run of SDA, from arrays to arrays."""

from collections.abc import Sequence
from functools import partial
from math import inf
from typing import NamedTuple

import jax
import numpy as np
from scipy import sparse

from bayesfactor.fitting.checkpoint import Checkpoints
from bayesfactor.fitting.holdout import Links, hold_out, validate
from bayesfactor.fitting.loop import Info, Stop, iterate
from bayesfactor.sda import births, components, guidance, search
from bayesfactor.sda.evidence import supported
from bayesfactor.sda.settings import SdaSettings
from bayesfactor.sda.state import Posterior, Samples
from bayesfactor.sda.step import step as ascend
from bayesfactor.sda.tensor import Layout, shape_of


class Job(NamedTuple):
    """All that a run needs, in a form that can be sent to another machine."""

    layout: Layout
    capacity: int
    settings: SdaSettings
    membership: sparse.csr_array | None = None  # sets x genes of the first view
    checkpoints: Checkpoints | None = None


class Run(NamedTuple):
    posterior: Posterior  # living components only; the gene axis may be padded
    evidence: np.ndarray
    cut: float
    links: Links | None
    training: sparse.csr_array | None
    history: list[float]
    stop: Stop


def memory_needed(all_samples: Sequence[Samples], capacity: int, runs: int) -> float:
    """Bytes that a fit which fills its capacity needs, beyond the prepared data that it will release."""
    size, total = components.padded_size(capacity + births.LEAST_BIRTHS), 0.0
    for samples in all_samples:
        contexts, slots, genes = shape_of(samples)
        data = 2 * contexts * slots * genes - samples.values.size  # laid out, and its residual
        total += data + size * genes * (10 + 4 * runs) + contexts * size * (8 * size + 4 * slots)
    return 4 * total


def fit_run(job: Job, run: int) -> Run:
    settings, label = job.settings, "SDA" if job.settings.runs == 1 else f"SDA run {run + 1} of {job.settings.runs}"
    data = job.layout.load()
    # Every run hides the same genes, so that a link's test does not depend on which run reports it.
    training = None if job.membership is None else hold_out(job.membership, np.random.default_rng(settings.seed))
    problem = search.Problem(data, job.capacity, (settings.seed, run), training, settings.start == "random")
    loop = partial(iterate, tolerance=settings.tolerance, max_iterations=settings.max_iterations, label=label)
    state, history, stop = loop(
        partial(search.step, problem), search.init(problem), checkpoint=job.checkpoints and job.checkpoints.of(run)
    )
    posterior = blind = state.posterior
    if job.membership is not None and stop is Stop.CONVERGED:
        (posterior, _), more, stop = loop(
            partial(_restore_genes, problem._replace(membership=job.membership)), (blind, -inf)
        )
        history += more

    assessment = jax.device_get(ascend(data, posterior)[1])
    keep = np.flatnonzero(posterior.alive)
    if stop is Stop.ITERATION_LIMIT and not problem.plain:  # the last births have had no review
        keep = np.flatnonzero(supported(posterior, assessment.evidence, state.cut))
    keep = keep[np.argsort(-assessment.evidence[keep], kind="stable")[: job.capacity]]
    posterior, links = components.take(posterior, keep), None
    if training is not None:
        support = guidance.support(components.take(blind, keep).views[0])[:, : training.shape[1]]
        links = validate(support, posterior.views[0].set_weights, job.membership, training)
    return Run(posterior, assessment.evidence[keep], state.cut, links, training, history, stop)


def _restore_genes(problem: search.Problem, state: tuple[Posterior, float]) -> tuple[tuple[Posterior, float], Info]:
    """Once the links are chosen and can be tested, the held-out genes get the benefit of their sets too."""
    posterior, assessment = ascend(problem.tensor, search.guide(problem, state[0], admit=False))
    gain = abs(assessment.elbo - state[1]) / max(components.count_living(posterior), 1)
    return (posterior, assessment.elbo), Info(assessment.elbo, gain, "whole gene sets")
