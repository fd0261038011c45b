"""Choosing the number of latent variables, k."""

import numpy as np

from bayesfactor.plier import covariance

PERMUTATIONS = 20
LEVEL = 0.1


def spectrum_length(samples: int) -> int:
    """How many singular values the choice looks at. The elbow depends on it, so it follows R PLIER up to 1,000."""
    return samples if samples <= 500 else int(np.clip(samples // 4, 200, 1000))


def _repeated_medians(values: np.ndarray) -> np.ndarray:
    """Medians of three until nothing changes, then Tukey's rule for the two ends."""
    smooth, before = values.copy(), np.empty(0)
    while not np.array_equal(smooth, before):
        before = smooth.copy()
        smooth[1:-1] = np.median([before[:-2], before[1:-1], before[2:]], axis=0)
    smooth[[0, -1]] = _end_value(smooth[[0, -1]], smooth[[1, -2]], smooth[[2, -3]])
    return smooth


def _end_value(end: np.ndarray, near: np.ndarray, far: np.ndarray) -> np.ndarray:
    return np.median([end, near, 3 * near - 2 * far], axis=0)


def _split(values: np.ndarray) -> np.ndarray:
    """Cut each peak or valley of two equal values, which medians cannot move, and treat its halves as ends."""
    left = np.arange(2, len(values) - 3)
    extreme = (values[left - 1] - values[left]) * (values[left + 2] - values[left]) > 0
    left, smooth = left[extreme & (values[left] == values[left + 1])], values.copy()
    for half, outward in ((left, -1), (left + 1, 1)):
        smooth[half] = _end_value(values[half], values[half + outward], values[half + 2 * outward])
    return smooth


def tukey_smooth(values: np.ndarray) -> np.ndarray:
    """Tukey's smoother "3RS3R, twice": medians, splitting and medians, of the values and then of what is left."""
    if len(values) < 3:
        return values
    smooth = np.zeros_like(values)
    for _ in range(2):
        smooth = smooth + _repeated_medians(_split(_repeated_medians(values - smooth)))
    return smooth


def elbow(singular_values: np.ndarray) -> int:
    """The number of principal components before the spectrum's curvature first falls to its median."""
    if len(singular_values) < 3:
        return 1
    curvature = tukey_smooth(np.abs(np.diff(singular_values, 2)))
    return int(np.argmax(curvature <= np.median(curvature))) + 2


def permutation_p(values: np.ndarray, singular_values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each singular value, how often shuffling each gene's samples gives as large a one (Buja and Eyuboglu 1992).

    The p-values never fall, so that a component counts only if all before it do.
    """
    reached, shuffled = np.ones(len(singular_values)), np.array(values.T, order="C")
    for _ in range(PERMUTATIONS):
        factors = covariance.accumulate([rng.permuted(shuffled, axis=1, out=shuffled).T], *values.shape)
        null = covariance.decompose(factors, len(singular_values)).values[: len(reached)]
        reached[: len(null)] += null >= singular_values[: len(null)]
    return np.maximum.accumulate(reached / (PERMUTATIONS + 1))


def default_components(significant: int, samples: int, rank: int) -> int:
    """Constrained factors explain less each than principal components do, so the paper doubles their number."""
    return max(1, min(2 * significant, int(0.9 * samples), rank))
