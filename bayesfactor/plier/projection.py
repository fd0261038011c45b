"""Scores of new samples: B's block of the objective, on the genes that each sample has."""

import numpy as np


def _ridge(rows: np.ndarray, values: np.ndarray, penalty: float) -> np.ndarray:
    precise = rows.astype(float)
    gram = precise @ precise.T + penalty * np.eye(len(rows))
    return np.linalg.solve(gram, rows @ values.T).T.astype(values.dtype)


def project(values: np.ndarray, loadings: np.ndarray, l2: float, axes: np.ndarray | None = None) -> np.ndarray:
    """Samples x k scores, from samples x genes `values` in which NaN is missing, and k x genes `loadings`.

    Z'Z falls with the share of genes that are present. l2 is lowered with it, or scores would shrink with coverage.
    A fit of smoothed data gives its orthonormal `axes`, and each sample is smoothed on them first.
    """
    present, scores = ~np.isnan(values), np.empty((len(values), len(loadings)), values.dtype)
    patterns: dict[bytes, list[int]] = {}
    for sample, pattern in enumerate(np.packbits(present, axis=1)):
        patterns.setdefault(pattern.tobytes(), []).append(sample)
    for samples in patterns.values():
        genes = present[samples[0]]
        own = values[samples].compress(genes, axis=1)
        if axes is None:
            scores[samples] = _ridge(loadings[:, genes], own, l2 * genes.mean())
        else:
            scores[samples] = _ridge(loadings, _ridge(axes[:, genes], own, 1e-6) @ axes, l2)
    return scores
