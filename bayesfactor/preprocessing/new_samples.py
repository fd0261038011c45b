"""Treat new samples as `prepare` treated the fitted ones."""

from collections import deque

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.errors import InputError, examples
from bayesfactor.io.samples import context_axes, context_labels
from bayesfactor.io.threads import blocks, in_threads
from bayesfactor.preprocessing import counts, quantiles
from bayesfactor.preprocessing.covariates import Terms, encode, rows_for

INSPECTED_SAMPLES = 64
FAR = 4  # in standard deviations of all the fitted values
FLAT = 0.2  # a slope on the fitted gene means


def transform(prepared: xr.Dataset, data: xr.DataArray, covariates: pd.DataFrame | None = None) -> xr.DataArray:
    """New samples on the scale, and with the genes, of `prepared`. Whatever they lack is NaN.

    A sample's result does not depend on the samples that come with it, so one is enough.
    """
    data, genes = _in_fitted_contexts(prepared, data), prepared.indexes["gene"]
    source, columns = data.to_numpy(), data.indexes["gene"].get_indexer(genes)
    if (columns < 0).all():
        raise InputError(
            f"The new data have none of the fit's genes. They have {examples(data.indexes['gene'])}, "
            f"and the fit has {examples(genes)}."
        )
    design = _design(prepared, data, covariates)
    context = prepared.indexes["context"].get_indexer(context_labels(data))
    values = np.empty((len(source), len(genes)), np.float32)
    for position in np.unique(context):
        stored = {
            str(name): own.to_numpy()[position] for name, own in prepared.data_vars.items() if "context" in own.dims
        }
        _fill(values, np.flatnonzero(context == position), source, columns, design, stored)
    values /= prepared["spread"].to_numpy()
    coordinates = data["sample"].coords
    return xr.DataArray(values, coordinates, ("sample", "gene"), name="expression").assign_coords(gene=genes)


def _in_fitted_contexts(prepared: xr.Dataset, data: xr.DataArray) -> xr.DataArray:
    """A plain table belongs to a fit's only context, and a fit without contexts takes any one."""
    fitted, given = prepared.indexes["context"], pd.unique(context_labels(data))
    if len(fitted) == 1 == len(given) and not (context_axes(data) and context_axes(prepared)):
        axes = {
            axis: ("sample", prepared[axis].to_numpy()[:1].repeat(data.sizes["sample"]), prepared[axis].attrs)
            for axis in context_axes(prepared)
        }
        return data.drop_vars(context_axes(data)).assign_coords(axes)
    if not context_axes(data):
        raise InputError(f"The fit has the contexts {examples(fitted)}. Say which each file is, as NAME=FILE.")
    if unknown := [name for name in given if name not in fitted]:
        raise InputError(f"The fit has no context {examples(unknown)}. It has {examples(fitted)}.")
    return data


def _design(prepared: xr.Dataset, data: xr.DataArray, covariates: pd.DataFrame | None) -> np.ndarray:
    if "term_name" not in prepared:
        if covariates is not None:
            raise InputError("The fit regressed out no covariates, so it cannot use these.")
        return np.empty((data.sizes["sample"], 0))
    terms = Terms(*(prepared[name].to_numpy().astype(object) for name in ("term_name", "term_level")))
    if covariates is None:
        raise InputError(
            f"The fit regressed out {examples(dict.fromkeys(terms.names))}. Give the new samples' with --covariates."
        )
    return encode(rows_for(covariates, data), terms)


def _fill(
    values: np.ndarray,
    rows: np.ndarray,
    source: np.ndarray,
    columns: np.ndarray,
    design: np.ndarray,
    stored: dict[str, np.ndarray],
) -> None:
    """Transform one context's `rows` of `source`, whose `columns` are the fitted genes, into `values`."""
    fitted, by_sample = ~np.isnan(stored["centre"]), blocks(len(rows), len(columns))
    seen = np.zeros(source.shape[1], bool)
    for part in by_sample:
        present = source[rows[part]]
        seen |= ~np.isnan(present).all(0)
    shared = fitted & (columns >= 0) & seen[columns]

    def read(samples: np.ndarray) -> np.ndarray:
        return np.where(shared, source[samples].take(columns, axis=1), np.nan)

    if shared.any():
        _check_scale(read(rows[:: -(-len(rows) // INSPECTED_SAMPLES)])[:, shared], stored, shared)
    reference = stored.get("reference", np.empty(0))
    reference = reference[~np.isnan(reference)]
    if shared.sum() < quantiles.FEWEST_GENES:
        reference = reference[:0]
    elif len(reference) > shared.sum():
        reference = quantiles.reference_of(stored["knots"][shared], stored["knot_level"])

    def work(part: slice) -> None:
        block, sizes = read(rows[part]), np.ones(1, np.float32)
        if stored["is_counts"]:
            if (block < 0).any():
                raise InputError("The fit was made from counts or TPM, but some new values are negative.")
            block = counts.log_counts(block, sizes := counts.size_factors(block, stored["profile"]))
        if len(reference):
            matched = quantiles.match_distribution(block, reference, keep_zeros=bool(stored["is_counts"]))
            block = np.where(stored["matched"], matched, block)
        if "knots" in stored:
            block = quantiles.place(block, stored["knots"], stored["knot_level"])
        block -= stored["centre"] + np.log(sizes)[:, None] * stored.get("depth_slope", 0)
        if design.size:
            terms = design[rows[part]]
            block -= np.nan_to_num(terms - stored["term_mean"]) @ stored["coefficient"].T
        values[rows[part]] = block

    deque(in_threads(work, by_sample), 0)


def _check_scale(block: np.ndarray, stored: dict[str, np.ndarray], shared: np.ndarray) -> None:
    """Refuse values that cannot be measurements of the fitted kind, such as counts for logs, or z-scores."""
    typical, within = stored["typical"][shared], np.mean(stored["variation"][shared] ** 2)
    low, high, profile = np.fmin.reduce(block, None), np.fmax.reduce(block, None), stored["profile"][shared]
    if np.isinf([low, high]).any():
        raise InputError("Some new values are infinite.")
    if stored["is_counts"]:
        wrong = low < 0 or (
            not counts.looks_like_counts(block) and profile.max() > FAR * counts.LARGEST_LOG > high * FAR
        )
    else:
        # Quantile normalisation removes a sample's overall level, so that may be anything.
        width, matched = np.sqrt(typical.var() + within), "matched" in stored and stored["matched"].any()
        deviations = np.ma.masked_invalid(block - typical)
        shifts = deviations.mean(1)
        far = np.ma.median(deviations.std(1)) > FAR * width or (not matched and abs(np.ma.median(shifts)) > FAR * width)
        slope = np.ma.mean(deviations.mean(0) * (typical - typical.mean())) / max(typical.var(), 1e-30) + 1
        wrong = (far and len(typical) >= counts.FEWEST_GENES) or (
            len(typical) >= quantiles.FEWEST_GENES and typical.var() > FAR * within and slope < FLAT
        )
    if wrong:
        kind = "counts or TPM" if stored["is_counts"] else "values"
        raise InputError(
            f"The new data are on another scale than the fit's. They run from {low:.3g} to {high:.3g}, and the fit was "
            f"made from {kind} whose gene means ran from {profile.min():.3g} to {profile.max():.3g}. "
            "Give them in the same units, neither centred nor z-scored unless the fit's were."
        )
