"""A PLIER run's arrays as the labelled groups of a fit."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from bayesfactor.fitting.holdout import validate
from bayesfactor.io.samples import text
from bayesfactor.preprocessing.gene_sets import Membership
from bayesfactor.results import links
from bayesfactor.results.fit import MAIN_VIEW

HALF_NORMAL_MEDIAN = 0.6745


def variance_explained(unclipped: np.ndarray, scores: np.ndarray, total: float) -> np.ndarray:
    """Each row's own sum of squares, as a share of the data's."""
    return (np.maximum(unclipped, 0) ** 2).sum(1, dtype=float) * (scores**2).sum(1, dtype=float) / total


def thresholded(loadings: np.ndarray, sparsity: float) -> np.ndarray:
    """Genes x components, with zero below `sparsity` standard deviations of each component's bulk of loadings.

    The bulk is taken as half of a normal, and measured by its median so that the tail does not widen it.
    """
    medians = np.ma.median(np.ma.masked_less_equal(loadings, 0), axis=0).filled(0) if sparsity else 0
    return np.where(loadings > sparsity * medians / HALF_NORMAL_MEDIAN, loadings, 0)


def factor_groups(
    unclipped: pd.DataFrame,
    scores: pd.DataFrame,
    fitted: np.ndarray,
    history: list[float],
    explained: np.ndarray | float = np.nan,
    stability: np.ndarray | float = np.nan,
    *,
    sparsity: float | None = 0.0,
) -> dict[str, xr.Dataset]:
    """The scores and loadings. Rank tests read the `unclipped` loadings, since ties at zero would bias them.

    With no `sparsity` at all, negative loadings are kept too.
    """
    names = text(unclipped.columns)
    main = {
        "scores": (("individual", "component"), scores.to_numpy(np.float32)),
        "variance_explained": ("component", np.full(len(names), explained)),
        "stability": ("component", np.full(len(names), stability)),
        "objective": ("iteration", np.array(history, float)),
    }
    values = unclipped.to_numpy(np.float32)
    view = {
        "loadings": (("gene", "component"), values if sparsity is None else thresholded(values, sparsity)),
        "unclipped": (("gene", "component"), values),
        "fitted": ("gene", fitted),
    }
    return {
        "components": xr.Dataset(main, {"individual": text(scores.index), "component": names}),
        f"view.{MAIN_VIEW}": xr.Dataset(view, {"gene": text(unclipped.index), "component": names}),
    }


def set_groups(
    unclipped: pd.DataFrame,
    weights: np.ndarray,
    membership: Membership,
    training: sparse.csr_array,
    costs: np.ndarray,
    fitted: np.ndarray,
) -> dict[str, xr.Dataset]:
    """The sets and their tested links. `membership` is over all genes, and `training` over the `fitted` ones."""
    if len(membership.names) == 0:
        return {}
    tested = validate(unclipped.to_numpy()[fitted].T, weights, membership.matrix[:, fitted], training)
    widened = (training.data, np.flatnonzero(fitted)[training.indices], training.indptr)
    sets = links.membership_group(membership, sparse.csr_array(widened, membership.matrix.shape))
    return {
        "sets": sets.assign(penalty=("gene_set", costs)),
        "links": links.links_group(links.link_table(tested, unclipped.columns, membership.names)),
    }
