"""An SDA fit against aligned MCMC draws: the figures, and the verdict that follows from them."""

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.diagnostics.mixing import LEAST_ESS, RHAT_LIMIT
from bayesfactor.diagnostics.result import DRAWS, NOT_SAMPLED, SIDE, intervals
from bayesfactor.diagnostics.scope import others
from bayesfactor.errors import examples
from bayesfactor.results.sda import SdaFit

LEVEL = 0.9
CLEAR_CHANGE = 0.3  # a PIP that crosses one half by less was undecided anyway
CHANGED_SHARE = 0.1  # of a network's genes, and always at least two
SHIFT_LIMIT = 0.3  # distance between the two posterior means over their size; about a correlation of 0.95
WIDTH_LIMIT = 1.3  # a 90% interval that is this much too narrow covers 79%
WIDTHS = {"score_width": "individual scores", "loading_width": "loadings", "context_width": "context scores"}
COLUMNS = ["verdict", "reason", "rhat", "ess", "shift", "genes", "genes_changed", *WIDTHS, "leaving", "joining"]


def pip_table(fit: SdaFit, draws: dict[str, xr.Dataset]) -> pd.DataFrame:
    tables = {}
    for name in fit.views:
        sampled = (draws[f"{DRAWS}.{name}"]["loadings"] != 0).mean(("chain", "draw"))
        variational = fit.view(name).parameters["pip"].sel(component=sampled.component, gene=sampled.gene)
        tables[name] = xr.Dataset({"variational": variational, "sampled": sampled}).to_dataframe(["component", "gene"])
    table = pd.concat(tables, names=["view"]).reset_index()
    return table[["component", "view", "gene", "variational", "sampled"]]


def _paired(printed: pd.DataFrame, drawn: xr.DataArray) -> pd.DataFrame:
    return intervals(drawn, LEVEL).join(printed[["mean", "lower", "upper"]].add_suffix("_fit"), how="inner")


def _pairs(fit: SdaFit, draws: dict[str, xr.Dataset]) -> dict[str, pd.DataFrame]:
    """The intervals that the fit prints beside the sampled ones, by component. A view without genes in a component
    says nothing about its context scores, so those are left out."""
    loadings, contexts = [], []
    for name in fit.views:
        view, own = fit.view(name), draws[f"{DRAWS}.{name}"]
        networks = {label: view.network(label, level=LEVEL) for label in own.indexes["component"]}
        for label, network in networks.items():
            if len(network):
                printed = pd.concat({label: network.rename(columns={"loading": "mean"})}, names=["component"])
                loadings.append(_paired(printed, own["loadings"].sel(component=[label], gene=network.index.to_numpy())))
        active = [label for label, network in networks.items() if len(network)]
        if own.sizes["context"] > 1 and active:
            contexts.append(_paired(view.context_intervals(LEVEL), own["context_scores"].sel(component=active)))
    found = {"loading_width": loadings, "context_width": contexts}
    scores = _paired(fit.score_intervals(LEVEL), draws[DRAWS]["scores"])
    return {"score_width": scores} | {name: pd.concat(parts) for name, parts in found.items() if parts}


def _distances(pairs: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """For each component, how far the means are apart, and the ratio of the intervals' widths."""

    def total(values: pd.Series) -> pd.Series:
        return values.groupby(level="component").sum()

    size = np.maximum(total(pairs["mean"] ** 2), total(pairs["mean_fit"] ** 2))
    shift = np.sqrt(total((pairs["mean"] - pairs["mean_fit"]) ** 2) / size)
    return shift, total(pairs["upper"] - pairs["lower"]) / total(pairs["upper_fit"] - pairs["lower_fit"])


def _changes(pips: pd.DataFrame, linked: bool) -> dict[str, object]:
    """One component's genes that clearly change sides, the largest change first."""
    change = pips["sampled"] - pips["variational"]
    crossed = (pips["variational"] > SIDE) != (pips["sampled"] > SIDE)
    clear = change[crossed & (change.abs() > CLEAR_CHANGE)].sort_values(key=np.abs, ascending=False)
    names = (pips["view"] + ":" + pips["gene"] if linked else pips["gene"])[clear.index]
    return {
        "genes": (pips["variational"] > SIDE).sum(),
        "genes_changed": len(clear),
        "leaving": examples(names[clear < 0], 10),
        "joining": examples(names[clear > 0], 10),
    }


def judge(row: pd.Series) -> tuple[str, str]:
    """The verdict on one component, and the reason in words."""
    if not row["mixed"]:
        return "inconclusive", (
            f"The chains have not mixed (R-hat {row['rhat']:.2f}, ESS {row['ess']:.0f}; they need under {RHAT_LIMIT} "
            f"and at least {LEAST_ESS}). The data may allow more than one version of this component."
        )
    changed = f"{row['genes_changed']:.0f} genes clearly change sides in a network of {row['genes']:.0f}"
    if row["genes_changed"] > max(2, CHANGED_SHARE * row["genes"]):
        return "disagrees", f"Under MCMC, {changed}."
    if not row["shift"] <= SHIFT_LIMIT:
        return "disagrees", f"MCMC moves its scores or loadings by {row['shift']:.0%} of their size; {changed}."
    widths = row[list(WIDTHS)].astype(float).dropna()
    if widths.max() > WIDTH_LIMIT:
        narrow = (
            f"{width:.1f} times as wide for {WIDTHS[name]}" for name, width in widths[widths > WIDTH_LIMIT].items()
        )
        return "overconfident", f"MCMC finds the same network, but with intervals {' and '.join(narrow)}."
    return (
        "agrees",
        f"MCMC finds the same network: {changed}, and intervals are up to {widths.max():.2f} times as wide.",
    )


def verdicts(fit: SdaFit, draws: dict[str, xr.Dataset], mixing: pd.DataFrame, pips: pd.DataFrame) -> pd.DataFrame:
    """A row for each of the fit's components, sampled or not."""
    changes = {name: _changes(own, len(fit.views) > 1) for name, own in pips.groupby("component")}
    table = mixing.join(pd.DataFrame.from_dict(changes, "index")).assign(**dict.fromkeys(WIDTHS, np.nan), shift=0.0)
    for name, pairs in _pairs(fit, draws).items():
        shift, table[name] = _distances(pairs)
        table["shift"] = np.fmax(table["shift"], shift.reindex(table.index))
    table["verdict"], table["reason"] = zip(*(judge(row) for _, row in table.iterrows()), strict=True)
    if held := len(fit.components) - len(table):
        table["reason"] += f" This takes {others(held)} as given."
    rest = {"verdict": NOT_SAMPLED, "reason": "Held at the fit. Name it in --components to sample it."}
    return table[COLUMNS].reindex(fit.components).fillna(rest | {"leaving": "", "joining": ""})
