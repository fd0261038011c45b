"""Filter variants and centre their dosages."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesfactor.errors import InputError
from bayesfactor.preprocessing.ranks import midranks

REASONS = ("missing calls", "a rare or absent minor allele", "low imputation quality")
KEPT = len(REASONS)


@dataclass(frozen=True)
class Filters:
    min_maf: float = 0.01
    max_missing: float = 0.1
    min_info: float = 0.3

    def __post_init__(self) -> None:
        for name, high in (("min_maf", 0.5), ("max_missing", 1), ("min_info", 1)):
            if not 0 <= getattr(self, name) <= high:
                raise InputError(f"{name} must be from 0 to {high}, not {getattr(self, name)}.")


class Centred(NamedTuple):
    values: np.ndarray  # variants x samples. A missing call is 0, the mean.
    squares: np.ndarray  # each variant's sum of squares
    mean: np.ndarray
    missing: np.ndarray  # the count of missing calls


def centre(rows: np.ndarray) -> Centred:
    """Subtract each row's mean, which also stands in for its missing values."""
    values, width = np.array(rows, np.float32, order="C"), rows.shape[1]
    gaps = np.flatnonzero(np.isnan(values))
    missing = np.bincount(gaps // width, minlength=len(values))
    values.ravel()[gaps] = 0
    mean = values @ np.ones(width, np.float32) / np.maximum(width - missing, 1).astype(np.float32)
    values -= mean[:, None]
    values.ravel()[gaps] = 0
    return Centred(values, np.vecdot(values, values), mean, missing)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Centred rows of length one, whose products are correlations."""
    values, squares, *_ = centre(rows)
    return values / np.sqrt(np.maximum(squares, 1e-12))[:, None]


def unit_ranks(rows: np.ndarray) -> np.ndarray:
    return unit_rows(midranks(np.ascontiguousarray(rows)))


def screen(
    dosages: np.ndarray, ploidy: np.ndarray, quality: np.ndarray, filters: Filters
) -> tuple[Centred, np.ndarray, np.ndarray]:
    """Centred dosages, each variant's frequency, and its verdict: KEPT, or the place of its fault in REASONS.

    Where the file states no quality, that of fractional dosages is MaCH's r2: their variance over the binomial one.
    """
    centred, samples = centre(dosages), dosages.shape[1]
    frequency, variance = centred.mean / ploidy, centred.squares / np.maximum(samples - centred.missing, 1)
    poor = quality < filters.min_info
    flat = np.flatnonzero(np.isnan(quality) & (variance < filters.min_info * centred.mean * (1 - frequency)))
    poor[flat] = (np.abs(dosages[flat] - dosages[flat].round()) > 0.01).any(1)
    rare = (np.minimum(frequency, 1 - frequency) < filters.min_maf - 1e-7) | (variance < 1e-8)
    return (
        centred,
        frequency,
        np.select([centred.missing > filters.max_missing * samples, rare, poor], range(KEPT), KEPT),
    )
