"""Posterior spreads that the guide does not give directly."""

from collections.abc import Sequence
from functools import partial
from math import prod

import numpy as np
from scipy.special import ndtr, ndtri

from bayesfactor.sda.state import Array, Normal, Posterior, Samples, SpikeSlab, ViewPosterior


def joint_scores(grams: np.ndarray, presence: np.ndarray, linear: np.ndarray) -> Normal:
    """Each individual's scores given everything else, from `updates.score_terms`, solved jointly over components.

    The guide's own variance ignores that components share genes, and is too small where they do.
    """
    mean, variance = np.zeros((2, *linear.shape), linear.dtype)
    patterns, which = np.unique(presence.T, axis=0, return_inverse=True)
    for index, pattern in enumerate(patterns):
        covariance = np.linalg.inv(np.eye(len(linear)) + np.tensordot(pattern, grams, 1))
        columns = which.ravel() == index
        mean[:, columns], variance[:, columns] = covariance @ linear[:, columns], covariance.diagonal()[:, None]
    return Normal(mean, variance)


def marginal_spreads(posterior: Posterior, views: Sequence[Samples]) -> Posterior:
    """`posterior` with the variances to print for its individual scores, context scores and slabs.

    The guide's variance for one factor treats the others as known, and even counts their spread as information.
    Here only their means count. Scores are solved jointly over components. A loading's variance grows by each other
    component's PIP for the gene, times the squared correlation of the two components' scores.
    """
    scores = posterior.scores.mean
    owns, grams, presence = zip(*map(partial(_view_spreads, scores), posterior.views, views, strict=True), strict=True)
    variance = joint_scores(np.concatenate(grams), np.concatenate(presence), scores).variance
    return posterior._replace(scores=Normal(scores, variance), views=owns)


def _view_spreads(scores: np.ndarray, own: ViewPosterior, samples: Samples) -> tuple[ViewPosterior, Array, Array]:
    """The view with its variances replaced, and what it tells `joint_scores`."""
    member = np.arange(len(samples.levels))[:, None] == samples.context
    presence = np.zeros((len(member), scores.shape[1]), scores.dtype)
    presence[samples.context, samples.individual] = 1
    noise = own.noise.mean[:, : samples.values.shape[1]] * ~np.isnan(samples.values[member.argmax(1)])
    slab_mean, _, pip = (array[:, : noise.shape[1]] for array in own.loadings)
    axes = [axis.mean[:, levels] for axis, levels in zip(own.contexts, samples.levels.T, strict=True)]
    ones = np.ones((len(scores), len(member)), scores.dtype)
    activity, score_squares = prod(axes, start=ones), scores**2 @ presence.T

    factor = scores[:, samples.individual] * (activity * np.sqrt(noise.mean(1)))[:, samples.context]
    factor /= np.maximum(np.linalg.norm(factor, axis=1, keepdims=True), 1e-30)
    overlap = (factor @ factor.T) ** 2
    np.fill_diagonal(overlap, 0)
    information = (score_squares * activity**2) @ noise / (1 + overlap @ pip)
    loadings = SpikeSlab(slab_mean, 1 / (own.slab.mean[:, None] + information), pip)

    # Products of tiny loadings are denormal, which slows matrix products many times over.
    mean = np.where(pip > 1e-6, loadings.mean, 0)
    grams = np.stack([(weighted := mean * np.sqrt(row)) @ weighted.T for row in noise])
    contexts, by_context = [], score_squares * np.einsum("tcc->ct", grams)
    for index, (axis, levels) in enumerate(zip(own.contexts, samples.levels.T, strict=True)):
        others = prod(axes[:index] + axes[index + 1 :], start=ones)
        information = (by_context * others**2) @ np.eye(axis.mean.shape[1], dtype=scores.dtype)[levels]
        contexts.append(Normal(axis.mean, 1 / (1 + information)))
    grams *= activity.T[:, :, None] * activity.T[:, None]
    return own._replace(loadings=loadings, contexts=tuple(contexts)), grams, presence


def loading_quantile(pip: np.ndarray, mean: np.ndarray, variance: np.ndarray, probability: float) -> np.ndarray:
    """A quantile of the mixture of a spike at zero and, with probability `pip`, a normal slab."""
    spread, pip = np.sqrt(variance), np.maximum(pip.astype(float), 1e-300)
    negative = pip * ndtr(-mean / spread)
    within = np.where(probability <= negative, probability, probability - (1 - pip)) / pip
    at_zero = (negative < probability) & (probability <= negative + 1 - pip)
    return np.where(at_zero, 0, mean + spread * ndtri(np.clip(within, 1e-15, 1 - 1e-15)))
