"""Summaries of all tests that stay small: a histogram of their strengths, and thinned peaks along the genome.

A test's strength is sqrt(df) |r|, which is nearly the size of a standard normal when there is no effect.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from bayesfactor.association.mixed import p_value

BINS_PER_UNIT = 256
BINS = 4 * BINS_PER_UNIT  # the last is open: its tests have p below 1e-4, and are kept one by one
POOLED_BINS = 2 * BINS
WINDOWS = 2048  # along the genome: between this many and twice as many


class Peaks(NamedTuple):
    """For each window of the genome and each phenotype: |r| of the strongest variant, and of the first."""

    chrom: np.ndarray
    pos: np.ndarray
    strongest: np.ndarray  # phenotypes x windows, NaN where untested
    first: np.ndarray


def histogram(size: np.ndarray, df: int, pooled: bool) -> np.ndarray:
    """Counts by strength of each row of `size`, which holds |r|, or of all rows together."""
    scaled = size * np.float32(BINS_PER_UNIT * np.sqrt(df))
    rows, width = (1, POOLED_BINS) if pooled else (len(size), BINS)
    bins = np.minimum(scaled, width - 1, out=scaled).astype(np.intp)
    bins += np.arange(rows)[:, None] * width
    return np.bincount(bins.ravel(), minlength=rows * width).reshape(rows, width)


def bin_p(df: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The p-values at places along the histogram. Bin i holds p-values up to that of place i."""
    return p_value(places / (BINS_PER_UNIT * np.sqrt(df)), df)


def _cumulative(counts: np.ndarray, df: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rising p-values, and how many tests are known to be at or below each."""
    kinds = np.unique(df)
    p = bin_p(kinds[:, None], np.arange(counts.shape[1])).ravel()
    order = np.argsort(p, kind="stable")
    return p[order], np.concatenate([counts[df == kind].sum(0) for kind in kinds])[order].cumsum()


def false_discovery_rates(
    p: np.ndarray, limit: float, counts: np.ndarray, df: np.ndarray, other_tests: int = 0
) -> np.ndarray:
    """Benjamini-Hochberg over every counted test and `other_tests` more, for `p`: all those at or below `limit`.

    A rate is exact unless a test past the limit sets it. It is then too high by at most a bin, under 2%.
    """
    order, tests = np.argsort(p, kind="stable"), counts.sum() + other_tests
    edges, below = _cumulative(counts, df)
    beyond = (edges * tests / np.maximum(below, 1))[edges > limit].min(initial=1)
    rates = np.empty(len(p))
    rates[order] = np.minimum.accumulate((p[order] * tests / np.arange(1, len(p) + 1))[::-1])[::-1]
    return np.minimum(rates, beyond)


def discovery_limit(counts: np.ndarray, df: np.ndarray, fdr: float, other_tests: int = 0) -> float:
    """A p-value that no test with this false discovery rate exceeds."""
    edges, below = _cumulative(counts, df)
    allowed = fdr * below / max(counts.sum() + other_tests, 1)
    reached = allowed >= np.append(0, edges[:-1])
    return float(np.minimum(allowed, edges)[reached].max())


def inflation(counts: np.ndarray, df: np.ndarray) -> np.ndarray:
    """Genomic inflation: each row's median chi-square over its expectation."""
    places, middle = np.arange(BINS + 1), np.array([-0.5, 0.5])
    medians = [np.interp(row.sum() / 2 + middle, np.append(0, row.cumsum()), places).mean() for row in counts]
    return np.where(counts.sum(1) > 0, special.chdtri(1, bin_p(df, np.array(medians))) / special.chdtri(1, 0.5), np.nan)


def window_width(extent: float) -> int:
    """A power of two, so that windows nest as more of the genome is seen."""
    return 2 ** int(np.log2(max(extent / WINDOWS, 1)))


def _windows(chrom: np.ndarray, pos: np.ndarray, width: int) -> np.ndarray:
    """Which variants open a window."""
    fresh = np.ones(len(pos), bool)
    fresh[1:] = (np.diff(pos // width) != 0) | (chrom[1:] != chrom[:-1])
    return fresh


def blank_peaks(chrom: np.ndarray, pos: np.ndarray, width: int, phenotypes: int) -> tuple[Peaks, np.ndarray]:
    """The windows of some variants, and each variant's window."""
    fresh = _windows(chrom, pos, width)
    return Peaks(
        chrom[fresh], pos[fresh], *np.full((2, phenotypes, fresh.sum()), np.nan, np.float32)
    ), fresh.cumsum() - 1


def mark_peaks(peaks: Peaks, phenotypes: np.ndarray, window: np.ndarray, size: np.ndarray) -> None:
    """Fill in some phenotypes' peaks from |r| at variants in these windows."""
    starts = np.flatnonzero(np.diff(window, prepend=-1))
    cells = np.ix_(phenotypes, window[starts])
    peaks.strongest[cells], peaks.first[cells] = np.maximum.reduceat(size, starts, 1), size[:, starts]


def merge(parts: list[Peaks], width: int) -> Peaks:
    """One set of windows of this width, in order along each chromosome."""
    chrom, pos, strongest, first = (np.concatenate(field, -1) for field in zip(*parts, strict=True))
    order = np.lexsort((pos, pd.factorize(chrom)[0]))
    starts = np.flatnonzero(_windows(chrom[order], pos[order], width))
    opening = order[starts]
    return Peaks(chrom[opening], pos[opening], np.fmax.reduceat(strongest.take(order, 1), starts, 1), first[:, opening])
