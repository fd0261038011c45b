"""Posterior spreads that the guide does not give directly."""

import numpy as np
from scipy.special import ndtr, ndtri

from bayesfactor.sda.state import Normal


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


def loading_quantile(pip: np.ndarray, mean: np.ndarray, variance: np.ndarray, probability: float) -> np.ndarray:
    """A quantile of the mixture of a spike at zero and, with probability `pip`, a normal slab."""
    spread, pip = np.sqrt(variance), np.maximum(pip.astype(float), 1e-300)
    negative = pip * ndtr(-mean / spread)
    within = np.where(probability <= negative, probability, probability - (1 - pip)) / pip
    at_zero = (negative < probability) & (probability <= negative + 1 - pip)
    return np.where(at_zero, 0, mean + spread * ndtri(np.clip(within, 1e-15, 1 - 1e-15)))
