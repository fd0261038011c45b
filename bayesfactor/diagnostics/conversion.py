"""Convert a fit or a check to ArviZ's container."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor import __version__
from bayesfactor.diagnostics import alignment, bootstrap
from bayesfactor.diagnostics import prior as priors
from bayesfactor.diagnostics.residuals import noise_sd
from bayesfactor.diagnostics.result import DRAWS, Check, as_fit
from bayesfactor.diagnostics.scope import Scope
from bayesfactor.diagnostics.settings import CheckSettings, whole_number
from bayesfactor.diagnostics.variational import draw_guide
from bayesfactor.errors import InputError, examples
from bayesfactor.fitting.memory import ensure_fits
from bayesfactor.io.samples import CONTEXT_AXES, context_axes, index_contexts
from bayesfactor.messages import say
from bayesfactor.results.sda_groups import to_samples

Draws = dict[str, xr.Dataset]
REMEDY = "Choose some genes with genes=[...], or ask for fewer draws."
OWN_DIMENSIONS = ("gene", "sample", "context", *CONTEXT_AXES)  # each linked view has its own


def to_arviz(
    source: Any,
    *,
    genes: Sequence[str] | None = None,
    draws: int | None = None,
    log_likelihood: bool = False,
    posterior_predictive: bool = False,
    prior: bool = False,
    seed: int = 0,
) -> Any:
    """`posterior` and `observed_data` for ArviZ, and on request the groups that the keywords name.

    source  a `Check`, whose draws are used; an SDA fit, which gives four sets of independent variational draws;
            a PLIER fit, which gives one set of bootstrap refits; or a fit's result folder
    genes   keep these only. The optional groups hold draws x samples x genes values, which is soon gigabytes
    draws   for each chain (default: all of a check's, 250 for SDA, 100 for PLIER)
    prior   adds `prior` and `prior_predictive`
    """
    rng = np.random.default_rng(whole_number("seed", seed, 0))
    draws = None if draws is None else whole_number("draws", draws, 1)
    fit = source.fit if isinstance(source, Check) else as_fit(source)
    if len(fit.components) == 0:
        raise InputError("This fit has no component, so there is nothing to convert.")
    if isinstance(source, Check):
        available = {name: source.draws[f"{DRAWS}.{name}"].indexes["gene"] for name in fit.views}
        chains, count = source.draws[DRAWS].sizes["chain"], min(source.draws[DRAWS].sizes["draw"], draws or 10**9)
    else:
        available = {name: fit.view(name).parameters.indexes["gene"] for name in fit.views}
        chains, count = (CheckSettings.chains, CheckSettings.draws) if fit.model == "sda" else (1, CheckSettings.refits)
        count = draws or count
    data = _observed(fit, available, genes, complete=log_likelihood)
    positions = {name: fit.view(name).loadings.index.get_indexer(own.indexes["gene"]) for name, own in data.items()}
    numbers = sum(own.size for own in data.values()) * (log_likelihood + posterior_predictive + prior / chains)
    numbers += len(fit.components) * (len(fit.scores) + sum(map(len, positions.values()))) * (2 + prior)
    ensure_fits(4 * chains * count * numbers, REMEDY)

    if isinstance(source, Check):
        method, drawn = "MCMC" if fit.model == "sda" else "bootstrap", _part_of(source.draws, data, count)
    elif fit.model == "sda":
        method, drawn = "variational", _variational(fit, positions, (chains, count), rng)
    else:
        (kept,) = positions.values()
        method, drawn = "bootstrap", bootstrap.label(fit, kept, bootstrap.resample(fit, kept, count, seed, None), seed)
    groups = {"posterior": _parameters(fit, drawn), "observed_data": _joined(fit, _as_datasets(data))}
    if log_likelihood:
        groups["log_likelihood"] = _pointwise(fit, drawn, data, None)
    if posterior_predictive:
        groups["posterior_predictive"] = _pointwise(fit, drawn, data, rng)
    if prior:
        before = (priors.of_sda if fit.model == "sda" else priors.of_plier)(fit, positions, count, rng)
        groups |= {"prior": _parameters(fit, before), "prior_predictive": _pointwise(fit, before, data, rng)}
    record = {"inference_library": "bayesfactor", "inference_library_version": __version__, "method": method}
    return xr.DataTree.from_dict({name: group.assign_attrs(record) for name, group in groups.items()})


def _observed(
    fit: Any, available: dict[str, pd.Index], genes: Sequence[str] | None, complete: bool
) -> dict[str, xr.DataArray]:
    """Each view's normalised data on the chosen genes; with `complete`, those that every sample has."""
    if genes is not None:
        wanted = pd.Index([genes] if isinstance(genes, str) else list(genes))
        if len(unknown := wanted.difference(np.concatenate(list(available.values())))) or len(wanted) == 0:
            raise InputError(f"Choose genes that were fitted, and for a check sampled. Unknown: {examples(unknown)}.")
        available = {name: wanted.unique().intersection(own, sort=False) for name, own in available.items()}
    data = {name: fit.view(name).prepared["expression"].sel(gene=own.to_numpy()) for name, own in available.items()}
    for name, own in data.items() if complete else ():
        if (gaps := own.isnull().any("sample").to_numpy()).any():
            say(f"Left out {gaps.sum():,} genes that some samples lack, since they have no log likelihood there.")
            data[name] = own.isel(gene=~gaps)
    return data


def _part_of(drawn: Draws, data: dict[str, xr.DataArray], count: int) -> Draws:
    """Evenly spaced draws, on the genes of `data`."""
    spaced = np.linspace(0, drawn[DRAWS].sizes["draw"], count, endpoint=False).astype(int)
    views = {f"{DRAWS}.{name}": drawn[f"{DRAWS}.{name}"].sel(gene=own["gene"]) for name, own in data.items()}
    return {name: own.isel(draw=spaced).assign_coords(draw=np.arange(count)) for name, own in (drawn | views).items()}


def _variational(fit: Any, genes: dict[str, np.ndarray], shape: tuple[int, int], rng: np.random.Generator) -> Draws:
    """With the spreads that the fit prints, which are wider than the guide's."""
    (views, posterior), owns = fit.arrays(), []

    def variance(group: xr.Dataset, name: str) -> np.ndarray:
        return group[f"{name}_sd"].to_numpy().T ** 2

    for name, own in zip(fit.views, posterior.views, strict=True):
        group = fit.view(name).parameters
        axes = zip(own.contexts, context_axes(group), strict=True)
        contexts = tuple(scores._replace(variance=variance(group, axis)) for scores, axis in axes)
        loadings = own.loadings._replace(slab_variance=variance(group, "slab"))
        owns.append(own._replace(loadings=loadings, contexts=contexts))
    scores = posterior.scores._replace(variance=variance(fit.groups["components"], "score"))
    wide = posterior._replace(scores=scores, views=tuple(owns))
    scope = Scope(np.arange(len(fit.components)), genes, "")
    return alignment.label(draw_guide(wide, genes.values(), shape, rng), fit, views, scope)


def _as_datasets(arrays: Mapping[str, xr.DataArray]) -> dict[str, xr.Dataset]:
    return {name: own.reset_coords(drop=True).to_dataset(name="expression") for name, own in arrays.items()}


def _joined(fit: Any, views: Mapping[str, xr.Dataset]) -> xr.Dataset:
    """One dataset. Where views are linked, their variables and dimensions end in _NAME."""
    parts = []
    for name, own in views.items():
        names = [*own.data_vars, *(dimension for dimension in OWN_DIMENSIONS if dimension in own.dims)]
        own = own.rename({old: f"{old}_{name}" for old in names if len(fit.views) > 1 and old != name})
        parts.append(own.drop_vars([key for key, variable in own.variables.items() if variable.size == 0]))
    return xr.merge(parts, join="exact", compat="no_conflicts", combine_attrs="drop")


def _parameters(fit: Any, drawn: Draws) -> xr.Dataset:
    return drawn[DRAWS].assign(_joined(fit, {name: drawn[f"{DRAWS}.{name}"] for name in fit.views}).data_vars)


def _pointwise(fit: Any, drawn: Draws, data: dict[str, xr.DataArray], rng: np.random.Generator | None) -> xr.Dataset:
    """For each draw, each value's log likelihood, or with `rng` a replicate of it."""
    results, scores = {}, drawn[DRAWS]["scores"]
    for name, observed in data.items():
        view, own, values = fit.view(name), drawn[f"{DRAWS}.{name}"], observed.to_numpy()
        context, genes = index_contexts(observed)[1], view.loadings.index.get_indexer(observed.indexes["gene"])
        person = np.arange(len(values)) if fit.model == "plier" else to_samples(observed, fit.scores.index).individual
        held, left = fit.components.difference(scores.indexes["component"]), np.zeros_like(values)
        if len(held):  # components that a check did not sample stay at the fit
            factor = fit.scores[held].to_numpy()[person] * view.context_scores[held].to_numpy()[context]
            left = factor @ view.loadings[held].to_numpy()[genes].T
        spread = noise_sd(fit)[genes] if fit.model == "plier" else None
        arrays = {key: variable.to_numpy() for key, variable in own.items()}
        result = np.empty((*scores.shape[:2], *values.shape), np.float32)
        for index in np.ndindex(scores.shape[:2]):
            factor = scores.to_numpy()[index][:, person]
            factor = factor * arrays["context_scores"][index][:, context] if "context_scores" in own else factor
            mean = left + factor.T @ arrays["loadings"][index]
            sd = (np.maximum(arrays["noise_precision"][index], 1e-30) ** -0.5)[context] if spread is None else spread
            if rng is None:
                result[index] = -(((values - mean) / sd) ** 2 + np.log(2 * np.pi * sd**2)) / 2
            else:
                result[index] = mean + sd * rng.standard_normal(values.shape, np.float32) + 0 * values
        dimensions = ("chain", "draw", "sample", "gene")
        labels = {key: (scores if key in scores.dims else observed).indexes[key] for key in dimensions}
        results[name] = xr.DataArray(result, labels, dimensions)
    return _joined(fit, _as_datasets(results))
