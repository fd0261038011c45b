"""Recognise counts or TPM, and put them on a log scale. Every function takes a block of samples x genes."""

import numpy as np

LARGEST_LOG = 30  # a billion reads, in log2
TAIL = 3  # unlogged expression reaches many times its own mean
LARGEST_DOSAGE = 2
FEWEST_GENES = 10  # fewer cannot tell a library's size from its biology
LARGEST_VOTE = 5
LOW_COUNT = 10
UNEVEN = 0.2  # the standard deviation of log totals; TPM has none
FEWEST_SAMPLES = 10


def looks_like_counts(block: np.ndarray) -> bool:
    """Nothing is negative, and the values are whole numbers or have a tail that no log scale has."""
    values = block[~np.isnan(block)]
    if values.size == 0 or values.min() < 0:
        return False
    whole = values.max() > LARGEST_DOSAGE and np.array_equal(values, np.rint(values))
    return bool(whole or values.max() > max(LARGEST_LOG, TAIL * values.mean(dtype=float)))


def size_factors(block: np.ndarray, profile: np.ndarray) -> np.ndarray:
    """Each sample's depth relative to `profile`, the genes' mean counts. NaN in either is left out.

    A plain total follows a few huge genes, such as haemoglobin, and a median of ratios fails on sparse counts.
    Here the top quarter of the genes have one vote each, the others less, and no vote may be far above the rest.
    """
    expressed = profile > 0
    if expressed.sum() < FEWEST_GENES:
        return np.ones(len(block), np.float32)
    upper_quartile = np.quantile(profile[expressed], 0.75)
    weight = np.where(expressed, 1 / np.fmax(profile, upper_quartile), 0).astype(np.float32)
    measured = ~np.isnan(block)
    expected = np.maximum((measured * (weight * np.nan_to_num(profile))).sum(1), 1e-30)
    votes = np.where(measured, block, 0) * weight
    rough = votes.sum(1) / expected
    sizes = np.minimum(votes, LARGEST_VOTE * (rough[:, None] + weight)).sum(1) / expected
    return np.where(sizes > 0, sizes, 1).astype(np.float32)


def follows_depth(profile: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The genes whose trend with the log size factor must be regressed out, given the samples' total counts.

    Dividing a zero by a size factor leaves a zero, so low counts still tell deep libraries from shallow ones.
    """
    uneven = len(totals) >= FEWEST_SAMPLES and np.log1p(totals).std() > UNEVEN
    return (profile < LOW_COUNT) & uneven & (np.count_nonzero(profile > 0) >= FEWEST_GENES)


def log_counts(block: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """log2(1 + count / size factor)."""
    return np.log2(1 + block / sizes[:, None])
