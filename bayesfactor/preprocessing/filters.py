"""Which samples and genes carry information, and why the others are dropped."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from bayesfactor.errors import InputError, examples
from bayesfactor.io.samples import context_labels
from bayesfactor.io.threads import blocks, in_threads
from bayesfactor.messages import say
from bayesfactor.preprocessing.counts import FEWEST_GENES

DETECTED = 0.05  # of the samples: what sparse data ask of a gene instead of `max_zeros`
SPARSE = 0.25  # data are sparse when `max_zeros` would keep less than this share of the detected genes


class Survey(NamedTuple):
    """A value for each gene in one context."""

    usable: np.ndarray  # it varies, and is measured in at least half of the samples
    measured: np.ndarray  # as a share of the samples
    zeros: np.ndarray  # as a share of the measured values
    mean: np.ndarray


def informative_samples(data: xr.DataArray) -> np.ndarray:
    """Leave out empty samples, which is how many tables mark a missing one, and any that is alone in its context."""
    values, names = data.to_numpy(), data["sample"].to_numpy()
    low, high = np.fmin.reduce(values, 1, initial=np.nan), np.fmax.reduce(values, 1, initial=np.nan)
    if (infinite := np.isinf(low) | np.isinf(high)).any():
        gene = data["gene"].to_numpy()[np.isinf(values[infinite.argmax()]).argmax()]
        raise InputError(f"The value of {gene} in {names[infinite][0]} is infinite.")
    keep = ~np.isnan(low) & ((low != 0) | (high != 0) | (values.shape[1] < FEWEST_GENES))
    if not keep.all():
        say(f"Dropped {(~keep).sum():,} samples that are empty or all zero: {examples(names[~keep])}.")
    labels = context_labels(data)
    contexts, sizes = np.unique(labels[keep], return_counts=True)
    if keep.sum() < 2:
        raise InputError(f"A fit needs at least two samples with data, and there are {keep.sum()}.")
    if sizes.min() == 1 < sizes.max():
        say(f"Dropped contexts with one sample, which shows no variation: {examples(contexts[sizes == 1])}.")
        keep &= np.isin(labels, contexts[sizes > 1])
    return keep


def survey(values: np.ndarray, rows: np.ndarray) -> Survey:
    def tally(part: slice) -> np.ndarray:
        block = values[rows, part]
        measured = np.count_nonzero(~np.isnan(block), axis=0)
        varies = np.fmax.reduce(block, 0) > np.fmin.reduce(block, 0)
        sums = np.count_nonzero(block == 0, axis=0), np.nansum(block, 0, dtype=float)
        return np.stack([varies, measured / len(rows), *(sums / np.maximum(measured, 1))])

    varies, measured, zeros, mean = np.hstack(list(in_threads(tally, blocks(values.shape[1], len(rows)))))
    return Survey((varies > 0) & (measured >= 0.5), measured, zeros, mean.astype(np.float32))


def reasons_to_drop(surveys: list[Survey], genes: np.ndarray, max_zeros: float) -> np.ndarray:
    """For each gene, why no context can use it. The reason of a gene that stays is empty."""
    usable, measured, zeros, _ = map(np.stack, zip(*surveys, strict=True))
    fewest = np.where(usable, zeros, np.inf).min(0)
    passed, detected = (fewest <= max_zeros).sum(), (fewest <= 1 - DETECTED).sum()
    if passed < SPARSE * detected:
        say(
            f"These data are mostly zeros: only {passed:,} genes have at most {max_zeros:.0%} zeros. The {detected:,} "
            f"genes detected in {DETECTED:.0%} of the samples were kept instead. Single cells fit better as pseudobulk."
        )
        max_zeros = 1 - DETECTED
    causes = {
        "empty": measured.max(0) == 0,
        "mostly missing": measured.max(0) < 0.5,
        "constant": ~usable.any(0),
        f"over {max_zeros:.0%} zeros": fewest > max_zeros,
    }
    reasons = np.select(list(causes.values()), list(causes), "").astype(object)
    found = {cause: genes[reasons == cause] for cause in causes if cause in reasons}
    account = "; ".join(f"{len(own):,} {cause} ({examples(own, 3)})" for cause, own in found.items())
    if all(reasons):
        raise InputError(f"No gene is left after filtering: {account}.")
    if found:
        say(f"Dropped {np.count_nonzero(reasons):,} of {len(genes):,} genes: {account}.")
    return reasons
