"""Ranks along rows, and the normal scores built on them."""

from collections.abc import Callable

import numpy as np
from scipy import special


def by_rank(rows: np.ndarray, value: Callable[[np.ndarray, int], np.ndarray]) -> np.ndarray:
    """Replace each row by `value(ranks, count)`, where `count` of its entries are not NaN.

    Ranks start at zero, ties share their mean rank, and NaN stays NaN. A rank is a multiple of a half,
    so `value` is tabulated once for each count and then looked up.
    """
    width, missing = rows.shape[1], np.isnan(rows)
    counts = width - np.count_nonzero(missing, axis=1)
    if missing.any():  # NumPy's vectorised sort gives up on NaN
        rows = np.nan_to_num(rows, nan=np.inf)
    order = np.argsort(rows, axis=1)
    order += np.arange(len(rows))[:, None] * width
    ordered = rows.take(order)
    fresh = np.ones(rows.shape, bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=fresh[:, 1:])
    starts = np.flatnonzero(fresh)
    lengths = np.diff(starts, append=rows.size)
    doubled = np.repeat(2 * starts + lengths - 1, lengths).reshape(rows.shape)

    distinct, which = np.unique(counts, return_inverse=True)
    tables = np.full((len(distinct), 2 * width), np.nan, np.float32)
    for table, count in zip(tables, distinct, strict=True):
        if count:
            table[: 2 * count - 1] = value(np.arange(2 * count - 1) / 2, count)
    doubled += 2 * width * (which - np.arange(len(rows)))[:, None]
    result = np.empty(rows.size, np.float32)
    result[order] = tables.take(doubled)
    return result.reshape(rows.shape)


def midranks(rows: np.ndarray) -> np.ndarray:
    """Zero-based ranks within each row. Ties share their mean rank, and NaN stays NaN."""
    return by_rank(rows, lambda ranks, _: ranks)


def normal_scores(rows: np.ndarray) -> np.ndarray:
    """Each row's ranks as quantiles of the standard normal."""
    return by_rank(rows, lambda ranks, count: special.ndtri((ranks + 0.5) / count))
