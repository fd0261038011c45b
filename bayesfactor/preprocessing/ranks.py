"""Ranks along rows, and the normal scores built on them."""

import numpy as np
from scipy import special


def midranks(rows: np.ndarray) -> np.ndarray:
    """Zero-based ranks within each row. Ties share their mean rank, and NaN stays NaN."""
    width = rows.shape[1]
    order = np.argsort(rows, axis=1) + np.arange(len(rows))[:, None] * width
    ordered = rows.ravel()[order]
    fresh = np.ones(rows.shape, bool)
    fresh[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(fresh)
    lengths = np.diff(starts, append=rows.size)
    ranks = np.empty(rows.size, np.float32)
    ranks[order.ravel()] = np.repeat(starts % width + (lengths - 1) / 2, lengths)
    return np.where(np.isnan(rows), np.nan, ranks.reshape(rows.shape))


def normal_scores(rows: np.ndarray) -> np.ndarray:
    """Each row's ranks as quantiles of the standard normal."""
    measured = np.count_nonzero(~np.isnan(rows), axis=1, keepdims=True).astype(np.float32)
    return special.ndtri((midranks(rows) + 0.5) / np.maximum(measured, 1))
