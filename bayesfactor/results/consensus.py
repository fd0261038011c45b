"""Robust components: those that recur across runs, averaged as in Hore et al. (2016)."""

from collections.abc import Iterable
from math import ceil
from os import PathLike

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.errors import InputError
from bayesfactor.fitting.consensus import Cluster, cluster
from bayesfactor.fitting.holdout import benjamini_hochberg
from bayesfactor.io.samples import context_axes
from bayesfactor.messages import say
from bayesfactor.results import links
from bayesfactor.results.loading import load
from bayesfactor.results.sda import BEST_RUN, SdaFit
from bayesfactor.results.sda_groups import arrange

PER_RUN_SETTINGS = ("seed", "runs", "min_runs", "evidence_cut")


def combine(fits: Iterable[SdaFit | str | PathLike[str]], *, min_runs: int | None = None) -> SdaFit:
    """The components that at least `min_runs` (by default half) of these single-run fits, or result folders, found."""
    runs = _comparable(fits)
    least = ceil(len(runs) / 2) if min_runs is None else min_runs
    if not 1 <= least <= len(runs):
        raise InputError(f"min_runs must be from 1 to the number of runs, {len(runs)}.")
    clusters = cluster([run.scores.to_numpy().T for run in runs])
    kept = [own for own in clusters if len(own.runs) >= least]
    say(f"{len(kept)} of {len(clusters)} clusters of components were found in at least {least} of {len(runs)} runs.")

    elbo = np.array([run.history.iloc[-1] if len(run.history) else -np.inf for run in runs])
    best = runs[int(elbo.argmax())]
    aligned = np.full((len(best.scores), len(kept), len(runs)), np.nan, np.float32)
    for position, own in enumerate(kept):
        aligned[:, position, own.runs] = (_gather(runs, own, "components", "scores") * own.signs[:, None]).T
    groups = {key: group for key, group in best.groups.items() if key.startswith(("data.", "sets"))}
    groups["components"] = _average_scores(runs, kept, aligned, best)
    groups |= {f"view.{name}": _average_view(runs, kept, f"view.{name}", best) for name in best.views}
    groups, order = arrange(groups, best.views)

    main = groups["components"]
    aligned = aligned[:, order]
    agreement = aligned * main["scores"].to_numpy()[:, :, None]
    signs = np.sign(np.nansum(agreement, (0, 2)))
    aligned = aligned * signs[:, None]
    variables = {
        "run_scores": (("individual", "component", "run"), aligned),
        "elbo": ("run", elbo),
        "cluster_size": ("cluster", np.array(sorted((len(own.runs) for own in clusters), reverse=True), int)),
    }
    groups["runs"] = xr.Dataset(variables, {**main.coords, "run": np.arange(1, len(runs) + 1)})
    if "links" in best.groups:
        groups["links"] = _links(runs, [kept[position] for position in order], elbo, main.indexes["component"])
    groups |= {
        BEST_RUN + key: group for key, group in best.groups.items() if key.startswith(("components", "view.", "links"))
    }
    stop = next((run.stop_reason for run in runs if not run.converged), best.stop_reason)
    settings = best.settings | {"runs": len(runs), "min_runs": least}
    return SdaFit(groups, best.metadata | {"settings": settings, "stop": str(stop)})


def _comparable(fits: Iterable[SdaFit | str | PathLike[str]]) -> list[SdaFit]:
    runs: list[SdaFit] = []
    for number, source in enumerate(fits, start=1):
        fit, name = (load(source), str(source)) if isinstance(source, str | PathLike) else (source, f"Fit {number}")
        if not isinstance(fit, SdaFit) or "runs" in fit.groups or f"data.{fit.views[0]}" not in fit.groups:
            raise InputError(f"{name} is not a single SDA run with its data, which is what can be combined.")
        first = runs[0] if runs else fit
        shared = {key: group for key, group in first.groups.items() if key.startswith("data.")}
        if fit.views != first.views or not all(
            fit.groups[key] is own or fit.groups[key].equals(own) for key, own in shared.items()
        ):
            raise InputError(f"{name} was fitted to other data than the first, or to the same in another order.")
        if other := [
            key for key, value in first.settings.items() if key not in PER_RUN_SETTINGS and fit.settings[key] != value
        ]:
            raise InputError(f"{name} differs from the first in its settings: {', '.join(other)}.")
        if _set_names(fit) != _set_names(first):
            raise InputError(f"{name} was guided by other gene sets than the first.")
        if not isinstance(source, SdaFit) and any(fit.settings["seed"] == run.settings["seed"] for run in runs):
            raise InputError(f"{name} repeats the seed {fit.settings['seed']}, so its agreement would mean nothing.")
        runs.append(SdaFit(fit.groups | shared, fit.metadata))  # one copy of the data serves them all
    if len(runs) < 2:
        raise InputError("Give at least two fits to combine.")
    return runs


def _set_names(fit: SdaFit) -> list[str]:
    return list(fit.groups["sets"].indexes["gene_set"]) if "sets" in fit.groups else []


def _gather(runs: list[SdaFit], own: Cluster, group: str, name: str) -> np.ndarray:
    """A variable's values for each member of a cluster, with the members on the first axis."""
    pairs = zip(own.runs, own.members, strict=True)
    return np.stack([runs[run].groups[group].variables[name].values[..., member] for run, member in pairs])


def _with_components(template: xr.Dataset, rows: list[dict[str, np.ndarray]]) -> xr.Dataset:
    """`template` with these components in place of its own. Variables that the rows lack are for `arrange` to fill."""
    averaged = {}
    for name, variable in template.data_vars.items():
        if "component" in variable.dims:
            values = np.zeros((len(rows), *variable.shape[:-1]), variable.dtype)
            for position, row in enumerate(rows):
                values[position] = row.get(str(name), 0)
            averaged[name] = (variable.dims, values.T)
    return template.drop_dims("component").assign(averaged)


def _average_scores(runs: list[SdaFit], kept: list[Cluster], aligned: np.ndarray, best: SdaFit) -> xr.Dataset:
    """Every run has already put its scores on the prior's scale, so only their signs need aligning."""
    rows = []
    for position, own in enumerate(kept):
        scores = aligned[:, position, own.runs]
        row = {
            "scores": scores.mean(1),
            "guide_variance": _gather(runs, own, "components", "guide_variance").mean(0),
            "score_sd": np.sqrt((_gather(runs, own, "components", "score_sd") ** 2).mean(0) + scores.var(1)),
            "log_bayes_factor": np.median(_gather(runs, own, "components", "log_bayes_factor")),
            "stability": len(own.runs) / len(runs),
        }
        rows.append(row)
    return _with_components(best.groups["components"], rows)


def _average_view(runs: list[SdaFit], kept: list[Cluster], group: str, best: SdaFit) -> xr.Dataset:
    rows = []
    for own in kept:
        row = {name: _gather(runs, own, group, name).mean(0) for name in ("slab_shape", "slab_rate", "rho")}
        signs = own.signs[:, None]
        for axis in context_axes(best.groups[group]):
            scores = _gather(runs, own, group, f"{axis}_mean")
            flips = np.where(scores @ np.linalg.svd(scores, full_matrices=False)[2][0] < 0, -1, 1)[:, None]
            row[f"{axis}_mean"] = (scores * flips).mean(0)
            row[f"{axis}_variance"] = _gather(runs, own, group, f"{axis}_variance").mean(0) + (scores * flips).var(0)
            signs = signs * flips  # the loadings take every flip, so each run's product stays as it was
        pip, slab = _gather(runs, own, group, "pip"), _gather(runs, own, group, "slab_mean") * signs
        weights = (pip + 1e-12) / (pip + 1e-12).sum(0)
        row |= {"pip": np.median(pip, axis=0), "loadings": (pip * slab).mean(0), "slab_mean": (weights * slab).sum(0)}
        row["slab_variance"] = (
            weights * (_gather(runs, own, group, "slab_variance") + (slab - row["slab_mean"]) ** 2)
        ).sum(0)
        rows.append(row)
    return _with_components(best.groups[group], rows)


def _links(runs: list[SdaFit], kept: list[Cluster], elbo: np.ndarray, names: pd.Index) -> xr.Dataset:
    """Each cluster takes the links of its member in the best run, a choice that their p-values play no part in."""
    tables = [run.gene_sets for run in runs]
    chosen = [tables[0].iloc[:0]]
    for name, own in zip(names, kept, strict=True):
        run, member = own.runs[elbo[own.runs].argmax()], own.members[elbo[own.runs].argmax()]
        chosen.append(tables[run][tables[run]["component"] == runs[run].components[member]].assign(component=name))
    table = pd.concat(chosen)
    return links.links_group(table.assign(fdr=benjamini_hochberg(table["p"].to_numpy(float))))
