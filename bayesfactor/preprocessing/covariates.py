"""Known covariates as a design matrix, and their removal by least squares."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.errors import InputError, examples
from bayesfactor.io.samples import text
from bayesfactor.messages import say

COLLINEAR = 1e-6  # the share of a column's length that the columns before it leave
REFILLS = 20


class Terms(NamedTuple):
    """The design's columns. A number has one, whose level is empty, and a category has one for each level."""

    names: np.ndarray
    levels: np.ndarray


def _as_levels(column: pd.Series) -> pd.Series:
    return column.astype(object).map(lambda own: f"{own:.15g}" if isinstance(own, float) else str(own), "ignore")


def rows_for(covariates: pd.DataFrame, data: xr.DataArray) -> pd.DataFrame:
    """Each sample's row, found by its own id or by its individual's."""
    covariates = covariates.rename(index=str, columns=str)
    if covariates.index.has_duplicates:
        raise InputError(
            f"The covariates repeat these ids: {examples(covariates.index[covariates.index.duplicated()])}."
        )
    choices = [pd.Index(data[name].to_numpy()) for name in ("individual", "sample")]
    ids = max(choices, key=lambda own: own.isin(covariates.index).sum())
    if len(absent := ids.difference(covariates.index, sort=False)):
        raise InputError(
            f"The covariates have no row for {examples(absent)}. Their ids are {examples(covariates.index)}."
        )
    return covariates.loc[ids]


def terms_of(rows: pd.DataFrame) -> Terms:
    pairs = []
    for name, column in rows.items():
        levels = [""] if pd.api.types.is_numeric_dtype(column) else sorted(_as_levels(column).dropna().unique())
        pairs += [(name, level) for level in levels]
    return Terms(text([name for name, _ in pairs]), text([level for _, level in pairs]))


def encode(rows: pd.DataFrame, terms: Terms) -> np.ndarray:
    """Samples x terms, with NaN where a covariate is missing."""
    if absent := [name for name in dict.fromkeys(terms.names) if name not in rows]:
        raise InputError(f"The fit regressed out {examples(absent)}, which these covariates lack.")
    design = np.empty((len(rows), len(terms.names)))
    for name in dict.fromkeys(terms.names):
        own, column = terms.names == name, rows[name]
        if any(terms.levels[own]):
            labels = _as_levels(column)
            wrong = column.notna() & ~labels.isin(terms.levels[own])
            expected = f"one of {examples(terms.levels[own])}"
            design[:, own] = labels.to_numpy()[:, None] == terms.levels[own]
        else:
            design[:, own] = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)[:, None]
            wrong, expected = column.notna() & ~np.isfinite(design[:, own][:, 0]), "a finite number"
        if wrong.any():
            raise InputError(
                f"The covariate {name} is {column[wrong].iloc[0]} for {column.index[wrong][0]}, but must be "
                f"{expected}. An empty cell stands for the average."
            )
        design[np.ix_(column.isna(), own)] = np.nan
    if gaps := [name for name in dict.fromkeys(terms.names) if rows[name].isna().any()]:
        say(f"Missing values of {examples(gaps)} were set to the average.")
    return design


class Regression(NamedTuple):
    means: np.ndarray  # terms
    design: np.ndarray  # samples x terms, centred
    solver: np.ndarray  # terms x samples: coefficients = solver @ values


def regression(design: np.ndarray, terms: Terms, where: str) -> Regression:
    """Least squares in one context. Terms that add nothing to the earlier ones are named, and get no coefficient."""
    means = np.nansum(design, 0) / np.maximum(np.count_nonzero(~np.isnan(design), axis=0), 1)
    centred, basis = np.nan_to_num(design - means), np.empty((len(design), 0))
    centred[:, np.fmax.reduce(design, 0) == np.fmin.reduce(design, 0)] = 0
    lengths, used = np.linalg.norm(centred, axis=0), np.zeros(len(means), bool)
    for term in np.flatnonzero(lengths):
        rest = centred[:, term] - basis @ (basis.T @ centred[:, term])
        if np.linalg.norm(rest) > COLLINEAR * lengths[term]:
            used[term], basis = True, np.column_stack([basis, rest / np.linalg.norm(rest)])
    if used.any() and used.sum() >= len(design) - 1:
        raise InputError(
            f"The covariates ({examples(dict.fromkeys(terms.names[used]))}) would explain all {len(design)} "
            f"samples{where} exactly, and leave nothing to fit. Use fewer, and no column of ids."
        )
    redundant = [
        name
        for name in dict.fromkeys(terms.names)
        if used[own := terms.names == name].sum() < max(np.count_nonzero(lengths[own]) - 1, 1)
    ]
    if redundant:
        say(f"These covariates are constant, or collinear with earlier ones{where}: {examples(redundant)}.")
    solver = np.zeros(design.shape[::-1])
    solver[used] = np.linalg.pinv(centred[:, used] / lengths[used]) / lengths[used, None]
    return Regression(means, centred, solver)


def regress_out(genes: np.ndarray, model: Regression) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The residuals of genes x samples, the genes' centres, and their coefficients.

    A missing value has no say in the fit, because it is refilled from the fit until that settles. Its residual is zero.
    """
    missing = np.isnan(genes)
    filled = np.where(missing, 0, genes).astype(float)
    if missing.any():
        filled += missing * (filled.sum(1) / np.maximum((~missing).sum(1), 1))[:, None]
        for _ in range(REFILLS if len(model.means) else 0):
            np.copyto(filled, filled.mean(1)[:, None] + filled @ model.solver.T @ model.design.T, where=missing)
    centres = filled.mean(1)
    filled -= centres[:, None]
    coefficients = filled @ model.solver.T
    if len(model.means):
        filled -= coefficients @ model.design.T
    filled[missing] = 0
    return filled.astype(np.float32), centres, coefficients
