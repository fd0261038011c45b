"""The SDA paper's recipe: give samples one distribution, then make each gene standard normal.

A gene's training values are remembered at a few `knots`, whose `levels` are their quantiles, so that
a new sample can be placed among them.
"""

import numpy as np
from scipy import special

from bayesfactor.preprocessing.ranks import by_rank

FEWEST_GENES = 50  # the ranks of fewer genes are too coarse to stand for their values
KNOTS = 40


def _stretched(ordered: np.ndarray, positions: np.ndarray, count: int) -> np.ndarray:
    """`ordered` at `positions` along an axis of `count` places that spans it."""
    return np.interp(positions * ((len(ordered) - 1) / max(count - 1, 1)), np.arange(len(ordered)), ordered)


def sum_of_sorted(block: np.ndarray, length: int) -> np.ndarray:
    """The sum of the samples' sorted values, each stretched over its missing ones to `length`."""
    total = np.zeros(length)
    for row, count in zip(np.sort(block, axis=1), np.count_nonzero(~np.isnan(block), axis=1), strict=True):
        if count:
            total += row[:count] if count == length else _stretched(row[:count], np.arange(length), length)
    return total


def match_distribution(block: np.ndarray, reference: np.ndarray, *, keep_zeros: bool) -> np.ndarray:
    """Give each sample the sorted values `reference`.

    Zero counts can stay zero, because their shared rank measures only the library's depth.
    """
    matched = by_rank(block, lambda ranks, count: _stretched(reference, ranks, count))
    return np.where(block == 0, 0, matched) if keep_zeros else matched


def mostly_tied(genes: np.ndarray) -> np.ndarray:
    """Whether more than half of a row's values are the same."""
    ordered = np.sort(genes, axis=1)
    median = ordered[np.arange(len(genes)), (count := np.count_nonzero(~np.isnan(genes), axis=1)) // 2]
    return 2 * np.count_nonzero(genes == median[:, None], axis=1) > count


def knot_levels(samples: int, knots: int) -> np.ndarray:
    """Quantiles of some of the samples, evenly spread on the normal scale. A few samples all get one."""
    if samples <= knots:
        return (np.minimum(np.arange(knots), samples - 1) + 0.5) / samples
    reach = special.ndtri(0.5 / samples)
    ranks = np.rint(special.ndtr(np.linspace(reach, -reach, knots)) * samples - 0.5)
    spare = np.clip(ranks - np.arange(knots), 0, samples - knots)  # so that no two knots share a sample
    return (np.arange(knots) + np.maximum.accumulate(spare) + 0.5) / samples


def knots_of(genes: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Genes x knots, from genes x samples."""
    counts = np.count_nonzero(~np.isnan(genes), axis=1)
    return np.take_along_axis(np.sort(genes, axis=1), (counts[:, None] * levels).astype(int), axis=1)


def reference_of(knots: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The distribution that just these genes had in training, for new samples that lack the others."""
    mass = np.diff((levels[1:] + levels[:-1]) / 2, prepend=0, append=1)
    order = np.argsort(knots, axis=None)
    weights = mass[order % len(levels)]
    return np.interp(np.arange(len(knots)) + 0.5, np.cumsum(weights) - weights / 2, knots.ravel()[order])


def place(block: np.ndarray, knots: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Normal scores of samples x genes among the training values. Those beyond them get the outermost score."""
    below, reached = np.zeros((2, *block.shape), np.int8)
    for knot in np.ascontiguousarray(knots.T):
        below += knot < block
        reached += knot <= block
    left, right = np.maximum(reached - 1, 0), np.minimum(below, len(levels) - 1)
    gene, scores = np.arange(len(knots)), special.ndtri(levels).astype(np.float32)
    low, gap = knots[gene, left], knots[gene, right] - knots[gene, left]
    share = np.divide(block - low, gap, out=np.zeros_like(block), where=gap > 0)
    between = scores[left] + share * (scores[right] - scores[left])
    tied = special.ndtri((levels[:, None] + levels) / 2).astype(np.float32)[left, right]
    return np.where(np.isnan(block), np.nan, np.where(reached > below, tied, between))
