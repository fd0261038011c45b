"""Choosing the number of latent variables, k."""

import numpy as np


def _running_medians(values: np.ndarray) -> np.ndarray:
    """Medians of three, repeated until nothing changes."""
    while len(values) > 2:
        smooth = np.concatenate([values[:1], np.median([values[:-2], values[1:-1], values[2:]], axis=0), values[-1:]])
        if np.array_equal(smooth, values):
            break
        values = smooth
    return values


def elbow(singular_values: np.ndarray) -> int:
    """The number of principal components before the spectrum's curvature first falls to its median."""
    curvature = np.abs(np.diff(singular_values, 2))
    if len(curvature) == 0:
        return 1
    smooth = _running_medians(curvature)
    smooth = smooth + _running_medians(curvature - smooth)
    return int(np.argmax(smooth <= np.median(smooth))) + 2


def default_components(significant: int, samples: int) -> int:
    """Constrained factors explain less each than principal components do, so the paper doubles their number."""
    return max(1, min(2 * significant, int(0.9 * samples)))
