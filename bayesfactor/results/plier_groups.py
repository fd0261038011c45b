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


def factor_groups(
    loadings: pd.DataFrame,
    scores: pd.DataFrame,
    fitted: np.ndarray,
    history: list[float],
    explained: np.ndarray | float = np.nan,
    stability: np.ndarray | float = np.nan,
) -> dict[str, xr.Dataset]:
    names = text(loadings.columns)
    main = {
        "scores": (("individual", "component"), scores.to_numpy(np.float32)),
        "variance_explained": ("component", np.full(len(names), explained)),
        "stability": ("component", np.full(len(names), stability)),
        "objective": ("iteration", np.array(history, float)),
    }
    view = {"loadings": (("gene", "component"), loadings.to_numpy(np.float32)), "fitted": ("gene", fitted)}
    return {
        "components": xr.Dataset(main, {"individual": text(scores.index), "component": names}),
        f"view.{MAIN_VIEW}": xr.Dataset(view, {"gene": text(loadings.index), "component": names}),
    }


def set_groups(
    loadings: pd.DataFrame,
    weights: np.ndarray,
    membership: Membership,
    training: sparse.csr_array,
    costs: np.ndarray,
    fitted: np.ndarray,
) -> dict[str, xr.Dataset]:
    """The sets and their tested links. `membership` is over all genes, and `training` over the `fitted` ones."""
    if len(membership.names) == 0:
        return {}
    tested = validate(loadings.to_numpy()[fitted].T, weights, membership.matrix[:, fitted], training)
    widened = (training.data, np.flatnonzero(fitted)[training.indices], training.indptr)
    sets = links.membership_group(membership, sparse.csr_array(widened, membership.matrix.shape))
    return {
        "sets": sets.assign(penalty=("gene_set", costs)),
        "links": links.links_group(links.link_table(tested, loadings.columns, membership.names)),
    }
