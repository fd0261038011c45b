"""Pair the components of two fits, of either model, to see what two studies agree on."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError, examples
from bayesfactor.fitting.consensus import unit_rows
from bayesfactor.messages import say
from bayesfactor.results import links
from bayesfactor.results.fit import Fit
from bayesfactor.results.loading import load

FEWEST_SHARED = 10


def _profiles(fit: Fit, by: str) -> pd.DataFrame:
    if by == "scores":
        return fit.scores
    if len(fit.views) == 1:
        return fit.loadings
    return pd.concat({name: fit.view(name).loadings for name in fit.views})


def match_components(first: Any, second: Any, *, by: str = "loadings") -> pd.DataFrame:
    """A row for each component of `first`, with its one-to-one `match` in `second`. Each is a fit or a result folder.

    by           "loadings" correlates over the shared genes, and "scores" over the shared individuals

    correlation  with the match. SDA's signs are arbitrary, so with an SDA fit a negative one is as good.
    runner_up    the strongest correlation with any other component of `second`
    reciprocal   whether each of the pair is the other's best
    """
    from scipy.optimize import linear_sum_assignment

    if by not in ("loadings", "scores"):
        raise InputError(f"by must be loadings or scores, not {by!r}.")
    fits = [load(fit) if isinstance(fit, str | PathLike) else fit for fit in (first, second)]
    left, right = (_profiles(fit, by) for fit in fits)
    if left.index.nlevels != right.index.nlevels:
        raise InputError("Only one of the fits has linked views. Choose one with fit.view(name), or match by scores.")
    if not (left.shape[1] and right.shape[1]):
        raise InputError("One of the fits has no components, so there is nothing to match.")
    shared, kind = left.index.intersection(right.index), "genes" if by == "loadings" else "individuals"
    if len(shared) < FEWEST_SHARED:
        raise InputError(
            f"The fits share {len(shared)} {kind}, and {FEWEST_SHARED} are needed. "
            f"One has {examples(left.index) or 'none'}, and the other {examples(right.index) or 'none'}."
        )
    correlation = unit_rows(left.loc[shared].to_numpy(float).T) @ unit_rows(right.loc[shared].to_numpy(float).T).T
    strength = correlation if all(fit.model == "plier" for fit in fits) else np.abs(correlation)
    # With squares, one good pair is not given up for two poor ones.
    rows, columns = linear_sum_assignment(np.maximum(strength, 0) ** 2, maximize=True)
    others = np.where(columns[:, None] == np.arange(right.shape[1]), 0, strength[rows])
    pairs = {
        "match": right.columns[columns],
        "correlation": correlation[rows, columns],
        "runner_up": others.max(1),
        "reciprocal": (strength.argmax(1)[rows] == columns) & (strength.argmax(0)[columns] == rows),
    }
    table = pd.DataFrame(pairs, left.columns[rows]).reindex(left.columns)
    table["reciprocal"] = table["reciprocal"].eq(True)
    if all("links" in fit.groups for fit in fits):
        own, other = (links.best_links(fit.gene_sets, fit.components)["best_gene_set"] for fit in fits)
        table = table.assign(gene_set=own, match_gene_set=other.reindex(table["match"]).to_numpy())
    say(
        f"Matched {len(rows)} pairs on {len(shared):,} shared {kind}. {table['reciprocal'].sum()} are each other's "
        f"best, and the median correlation is {np.median(strength[rows, columns]):.2f}."
    )
    return table
