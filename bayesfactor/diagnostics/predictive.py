"""Predictive checks: do the residuals look like those of data that the model generated?"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesfactor.diagnostics import residuals
from bayesfactor.diagnostics.result import as_fit
from bayesfactor.fitting.decomposition import leading_eigenvectors

BINS = 60
RESIDUAL_RANGE = 6.0
TAIL = 3.0
TAIL_LIMIT = 2.0  # each limit is a multiple of the expected value
CORRELATION_LIMIT = 1.1
PATTERN_LIMIT = 1.25


class Predictive(NamedTuple):
    """The tables that `Check` describes under these names."""

    predictive: pd.DataFrame
    residuals: pd.DataFrame
    correlations: pd.DataFrame


def _unit_columns(values: np.ndarray) -> np.ndarray:
    filled = np.nan_to_num(values)
    return filled / np.maximum(np.linalg.norm(filled, axis=0), 1e-30)


def _pairs(values: np.ndarray) -> np.ndarray:
    unit = _unit_columns(values)
    return (unit.T @ unit)[~np.tri(unit.shape[1], dtype=bool)]


def _strongest_pattern(values: np.ndarray, rng: np.random.Generator) -> float:
    """The largest eigenvalue of the genes' correlations. A missed component raises it when few pairs stand out."""
    unit = _unit_columns(values)
    return float(leading_eigenvectors(lambda basis: unit @ (unit.T @ basis), len(unit), 1, rng, passes=12)[0].sum())


def _histogram(samples: dict[str, np.ndarray], reach: float) -> pd.DataFrame:
    """Densities. Values out of range count in the outer bins."""
    edges = np.linspace(-reach, reach, BINS + 1)
    table = {"value": (edges[1:] + edges[:-1]) / 2}
    for name, values in samples.items():
        counts = np.histogram(values.clip(-reach, reach), BINS, (-reach, reach))[0]
        table[name] = counts / max(len(values), 1) / (edges[1] - edges[0])
    return pd.DataFrame(table)


def _reason(row: dict[str, float]) -> str:
    tails = f"{row['tail']:.2%} lie beyond {TAIL:g} sd, against {row['tail_expected']:.2%} expected"
    left = (
        f"a typical correlation of {row['correlation']:.3f}, against {row['correlation_expected']:.3f} expected and "
        f"{row['correlation_before']:.3f} before the fit, and a strongest pattern "
        f"{row['pattern'] / row['pattern_expected']:.1f} times as large as expected"
    )
    return (
        f"Residuals {'have heavy tails' if row['heavy_tails'] else 'have the tails that the model expects'}: {tails}. "
        f"Genes {'still move together' if row['structure_left'] else 'no longer move together'}: {left}."
    )


def _compare(found: residuals.Residuals, rng: np.random.Generator) -> Predictive:
    after = {"observed": found.observed, "expected": found.expected}
    values = {name: own[~np.isnan(own)] for name, own in after.items()}
    pairs = {name: _pairs(own) for name, own in found._asdict().items()}
    row: dict[str, Any] = {}
    for name, suffix in (("observed", ""), ("expected", "_expected"), ("before", "_before")):
        row[f"correlation{suffix}"] = float(np.linalg.norm(pairs[name])) / max(len(pairs[name]), 1) ** 0.5
        if name in after:
            row[f"tail{suffix}"] = float(np.mean(np.abs(values[name]) > TAIL))
            row[f"pattern{suffix}"] = _strongest_pattern(after[name], rng)
    chance = 10 / len(values["observed"])  # in small data, a handful of values is no evidence
    row["heavy_tails"] = row["tail"] > TAIL_LIMIT * row["tail_expected"] + chance
    row["structure_left"] = (
        row["correlation"] > CORRELATION_LIMIT * row["correlation_expected"]
        or row["pattern"] > PATTERN_LIMIT * row["pattern_expected"]
    )
    reach = min(1.0, 8 * row["correlation_expected"]) or 1.0
    table = pd.DataFrame([{"reason": _reason(row), **dict(sorted(row.items()))}])
    return Predictive(table, _histogram(values, RESIDUAL_RANGE), _histogram(pairs, reach))


def predictive_check(fit: Any, *, seed: int = 0) -> Predictive:
    """The distribution of each view's residuals, and the correlation between genes that is left in them."""
    fit, rng = as_fit(fit), np.random.default_rng(seed)
    find: Any = residuals.of_sda if fit.model == "sda" else residuals.of_plier
    views = [_compare(find(fit.view(name), rng), rng) for name in fit.views]
    if len(views) > 1:
        for name, own in zip(fit.views, views, strict=True):
            own.predictive["reason"] = f"{name}: " + own.predictive["reason"]
    joined = (pd.concat(tables, keys=fit.views, names=["view"]) for tables in zip(*views, strict=True))
    return Predictive(*(table.reset_index("view").reset_index(drop=True) for table in joined))
