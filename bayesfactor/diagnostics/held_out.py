"""Error on samples that a fit has not seen, for comparing settings.

Each held-out individual is scored from half of the genes, and the other half is predicted. Then the halves swap.
So no value helps to predict itself, and a component that fits only noise raises the error.
"""

from collections.abc import Mapping
from dataclasses import fields
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.diagnostics.result import as_fit
from bayesfactor.diagnostics.settings import whole_number
from bayesfactor.errors import InputError
from bayesfactor.io.expression import read_expression
from bayesfactor.io.samples import context_labels
from bayesfactor.io.tables import TableSource, read_variables
from bayesfactor.messages import quiet, say
from bayesfactor.plier.projection import project
from bayesfactor.plier.settings import PlierSettings
from bayesfactor.preprocessing.prepare import transform
from bayesfactor.sda.settings import SdaSettings
from bayesfactor.sda.uncertainty import joint_scores
from bayesfactor.zoo.plier import fit_plier
from bayesfactor.zoo.sda import fit_sda

HELD_OUT_SHARE = 0.2
LEAST_INDIVIDUALS = 10
Data = dict[str, xr.DataArray]


def _lots(ids: pd.Index, seed: int) -> np.ndarray:
    """A random number for each id that depends on nothing else, so that different fits hold out the same ones."""
    return np.array([int.from_bytes(blake2b(f"{seed} {name}".encode(), digest_size=4).digest()) for name in ids])


def _refit(fit: Any, training: Data) -> Any:
    """A fit with the same settings and gene sets, of data that are normalised already."""
    kind = SdaSettings if fit.model == "sda" else PlierSettings
    settings = {declared.name: fit.settings[declared.name] for declared in fields(kind)}
    settings |= {"normalize": "none", "scale": "log"}
    sets, genes = fit.membership(), fit.view(fit.views[0]).parameters.indexes["gene"]
    named = sets and {name: list(genes[sets.matrix[[row]].indices]) for row, name in enumerate(sets.names)}
    if fit.model == "sda":
        settings["max_zeros"] = 1
        return fit_sda(views=training, gene_sets=named, **settings)
    costs = sets and fit.groups["sets"]["penalty"].to_series().to_dict()
    settings |= {"runs": 1, "l3": None if fit.metadata["l3_adapted"] else settings["l3"]}
    settings["components"] = min(settings["components"], training[fit.views[0]].sizes["sample"] - 1)
    return fit_plier(training[fit.views[0]], named, set_penalties=costs, **settings)


def _split(fit: Any, seed: int) -> tuple[Any, Data]:
    individuals = fit.scores.index
    if len(individuals) < LEAST_INDIVIDUALS:
        raise InputError(f"Holding individuals out needs at least {LEAST_INDIVIDUALS} of them.")
    hidden = individuals[np.argsort(_lots(individuals, seed))[: round(HELD_OUT_SHARE * len(individuals))]]
    say(f"Fitting again without {len(hidden):,} of the {len(individuals):,} individuals.")
    data = {name: fit.view(name).prepared["expression"] for name in fit.views}
    rows = {name: own[_person(fit)].to_index().isin(hidden) for name, own in data.items()}
    with quiet():
        other = _refit(fit, {name: own[~rows[name]] for name, own in data.items()})
        return other, {
            name: transform(other.view(name).prepared, data[name][own]) for name, own in rows.items() if own.any()
        }


def _person(fit: Any) -> str:
    return "individual" if fit.model == "sda" else "sample"


def _predict_plier(fit: Any, data: Data, known: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    ((name, own),), loadings, fitted = data.items(), fit.loadings.to_numpy().T, fit.parameters["fitted"].to_numpy()
    values = np.where(known[name], own.to_numpy(), np.nan)[:, fitted]
    axes = fit.parameters["smoothing_axes"].to_numpy()[:, fitted] if "smoothing_axes" in fit.parameters else None
    return {name: project(values, loadings[:, fitted], fit.settings["l2"], axes) @ loadings}


def _predict_sda(fit: Any, data: Data, known: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    people = pd.Index(np.concatenate([own["individual"] for own in data.values()])).unique()
    grams, presence, linear, layouts = [], [], np.zeros((len(fit.components), len(people))), {}
    for name, own in data.items():
        view, person = fit.view(name), people.get_indexer(own["individual"].to_numpy())
        context, loadings = view.context_scores.index.get_indexer(context_labels(own)), view.loadings.to_numpy().T
        activity = view.context_scores.to_numpy()
        precision = (view.parameters["noise_shape"] / view.parameters["noise_rate"]).to_numpy()
        for position in np.unique(context):
            values, who = own.to_numpy()[context == position], person[context == position]
            effects = loadings * activity[position, :, None]
            weighted = effects * (precision[position] * known[name] * ~np.isnan(values).all(0))
            grams.append(weighted @ effects.T)
            presence.append(np.bincount(who, minlength=len(people)))
            linear[:, who] += weighted @ np.nan_to_num(values).T
        layouts[name] = person, activity[context], loadings
    scores = joint_scores(np.array(grams), np.array(presence), linear).mean.T
    return {name: scores[person] * activity @ loadings for name, (person, activity, loadings) in layouts.items()}


def _errors(fit: Any, data: Data, seed: int) -> pd.DataFrame:
    predict = _predict_sda if fit.model == "sda" else _predict_plier
    half = {name: _lots(own.indexes["gene"], seed) % 2 == 0 for name, own in data.items()}
    from_half, from_rest = predict(fit, data, half), predict(fit, data, {name: ~own for name, own in half.items()})
    rows = {}
    for name, own in data.items():
        left = own.to_numpy() - np.where(half[name], from_rest[name], from_half[name])
        squares = pd.DataFrame({"left": np.nansum(left**2, 1), "total": np.nansum(own.to_numpy() ** 2, 1)}, dtype=float)
        squares = squares.groupby(own[_person(fit)].to_numpy()).sum()
        error = squares["left"].sum() / squares["total"].sum()
        spread = (squares["left"] - error * squares["total"]).sem() / squares["total"].mean()
        rows[name] = {"error": error, "se": spread, "individuals": len(squares), "components": len(fit.components)}
    return pd.DataFrame.from_dict(rows, "index").rename_axis("view")


def held_out_error(
    fit: Any,
    data: Any = None,
    *,
    views: Mapping[str, Any] | None = None,
    covariates: TableSource | None = None,
    reading: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """For each view, the share of held-out individuals' variance that is left unpredicted, with its standard error.

    With new `data` or `views`, as `project` takes them, the fit is tested on those. Otherwise it is repeated without
    a fifth of its individuals, and tested on them. Fits with the same normalisation and `seed` can be compared.
    """
    seed, sources = whole_number("seed", seed, 0), dict(views or {})
    fit = as_fit(fit, with_data=data is None and not sources)
    sources |= {} if data is None else {fit.views[0]: data}
    if not sources:
        return _errors(*_split(fit, seed), seed)
    new = {}
    for name, source in sources.items():
        prepared = fit.view(name).prepared
        read = read_expression(source, **{"known_genes": prepared.indexes["gene"], **(reading or {})})
        ids = [*read["sample"].to_numpy(), *read["individual"].to_numpy()]
        if seen := len(fit.scores.index.intersection(read[_person(fit)].to_index())):
            say(f"{seen:,} of these ids were in the fit. If they are the same individuals, the error is too low.")
        new[name] = transform(
            prepared, read, None if covariates is None else read_variables(covariates, known_samples=ids)
        )
    return _errors(fit, new, seed)
