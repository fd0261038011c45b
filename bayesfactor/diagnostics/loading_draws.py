"""Draws of PLIER's loadings that allow for the penalties and for the choice of top genes.

Bootstrap percentiles of the loadings themselves cover about 40% where they claim 90%. The penalties bias every refit
alike, and a gene is on top partly by luck. So each loading is first freed of the penalties by one regression step.
It is then drawn from its posterior under a prior learnt from all genes: a spike at zero, and some broad normal slabs.
"""

from typing import NamedTuple

import numpy as np

PARTS = 7  # the spike and the slabs
SLAB_WIDTH = 0.7  # of the distance between slabs
ROUNDS = 100
PSEUDO_COUNT = 0.5


class Estimates(NamedTuple):
    value: np.ndarray  # components x genes
    error: np.ndarray  # likewise: the standard error


class Prior(NamedTuple):
    centres: np.ndarray  # components x 1 x parts
    variances: np.ndarray  # likewise
    weights: np.ndarray  # components x 2 x parts: for genes outside and inside the component's gene sets


def unpenalised(values: np.ndarray, scores: np.ndarray, loadings: np.ndarray, noise: np.ndarray) -> Estimates:
    """Each loading by least squares with the gene's others fixed. `loadings` is components x genes."""
    squares = np.maximum((scores**2).sum(0), 1e-12)[:, None]
    return Estimates(loadings + scores.T @ (values - scores @ loadings) / squares, noise / np.sqrt(squares) + 1e-12)


def _likelihoods(estimates: Estimates, centres: np.ndarray, variances: np.ndarray) -> np.ndarray:
    total = estimates.error[..., None] ** 2 + variances
    logs = -((estimates.value[..., None] - centres) ** 2 / total + np.log(total)) / 2
    return np.exp(np.maximum(logs - logs.max(-1, keepdims=True), -50))


def learn_prior(estimates: Estimates, in_sets: np.ndarray) -> Prior:
    """The parts' weights by expectation-maximisation."""
    centres = np.maximum(estimates.value.max(1), 1e-6)[:, None, None] * np.linspace(0, 1, PARTS, dtype=np.float32)
    variances = (SLAB_WIDTH * centres[..., 1:2]) ** 2 * (centres > 0)
    weights = np.full((len(centres), 2, PARTS), 1 / PARTS, np.float32)
    for component, group in np.ndindex(weights.shape[:2]):
        own = Estimates(*(array[component, in_sets[component] == group] for array in estimates))
        likelihoods, current = _likelihoods(own, centres[component], variances[component]), weights[component, group]
        for _ in range(ROUNDS):
            counts = current * (1 / (likelihoods @ current) @ likelihoods) + PSEUDO_COUNT
            current[:] = counts / counts.sum()
    return Prior(centres, variances, weights)


def _posterior(estimates: Estimates, prior: Prior, in_sets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each part's probability, mean and variance, by component and gene."""
    chances = _likelihoods(estimates, *prior[:2]) * np.take_along_axis(prior.weights, in_sets[..., None] * 1, axis=1)
    value, noise = estimates.value[..., None], estimates.error[..., None] ** 2
    trust = prior.variances / (prior.variances + noise)
    return chances / chances.sum(-1, keepdims=True), prior.centres + trust * (value - prior.centres), trust * noise


def expected(estimates: Estimates, prior: Prior, in_sets: np.ndarray) -> np.ndarray:
    chances, means, _ = _posterior(estimates, prior, in_sets)
    return (chances * np.maximum(means, 0)).sum(-1)


def draw(estimates: Estimates, prior: Prior, in_sets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    chances, means, variances = _posterior(estimates, prior, in_sets)
    part = (rng.random((*in_sets.shape, 1)) > chances.cumsum(-1)[..., :-1]).sum(-1, keepdims=True)
    mean, variance = (np.take_along_axis(array, part, -1)[..., 0] for array in (means, variances))
    return np.maximum(mean + np.sqrt(variance) * rng.standard_normal(mean.shape, np.float32), 0)
