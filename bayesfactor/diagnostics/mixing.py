"""Whether chains have mixed, by ArviZ's rank-normalised R-hat and bulk effective sample size."""

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.diagnostics.result import DRAWS

RHAT_LIMIT, LEAST_ESS = 1.05, 100
WATCHED_SCORES, WATCHED_LOADINGS = 100, 30


def _watched(draws: dict[str, xr.Dataset], position: int) -> np.ndarray:
    """Chains x draws x quantities of one component."""
    scores = draws[DRAWS]["scores"].to_numpy()[:, :, position]
    quantities = [scores[:, :, :: -(-scores.shape[2] // WATCHED_SCORES)]]
    for view in (group for name, group in draws.items() if name != DRAWS):
        loadings = view["loadings"].to_numpy()[:, :, position]
        quantities.append(loadings[:, :, np.argsort(-np.abs(loadings).mean((0, 1)))[:WATCHED_LOADINGS]])
        quantities.append((loadings != 0).sum(2, keepdims=True))
        if view.sizes["context"] > 1:
            quantities.append(view["context_scores"].to_numpy()[:, :, position])
    values = np.concatenate(quantities, axis=2)
    return values[:, :, values.std((0, 1)) > 0]


def mixing(draws: dict[str, xr.Dataset]) -> pd.DataFrame:
    """Each component's worst `rhat` and `ess` over its size, context scores, individual scores and top loadings."""
    import arviz as az  # here, so that reading a saved check does not wait for it

    rows = []
    for position in range(draws[DRAWS].sizes["component"]):
        watched = xr.Dataset({"value": (("chain", "draw", "quantity"), _watched(draws, position))})
        with np.errstate(divide="ignore", invalid="ignore"):  # a quantity may be constant within each chain
            rows.append((float(az.rhat(watched)["value"].max()), float(az.ess(watched)["value"].min())))
    table = pd.DataFrame(rows, draws[DRAWS].indexes["component"], ["rhat", "ess"])
    return table.assign(mixed=(table["rhat"] < RHAT_LIMIT) & (table["ess"] >= LEAST_ESS))
