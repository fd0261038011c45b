"""Use an SDA fit on samples that it has not seen: new individuals, and missing tissues."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from bayesfactor.errors import InputError, examples
from bayesfactor.fitting.memory import ensure_fits
from bayesfactor.io.expression import read_expression
from bayesfactor.io.samples import context_labels, index_contexts, text
from bayesfactor.io.tables import read_variables
from bayesfactor.messages import say
from bayesfactor.preprocessing.prepare import transform
from bayesfactor.results.sda_groups import to_posterior
from bayesfactor.sda.moments import loading_moments
from bayesfactor.sda.state import Posterior, View
from bayesfactor.sda.tensor import Samples, lay_out
from bayesfactor.sda.uncertainty import joint_scores
from bayesfactor.sda.updates import noise_precision, score_terms

if TYPE_CHECKING:
    from bayesfactor.results.sda import SdaFit

LEAST_COVERAGE = 0.2


@jax.jit
def _score_terms(views: tuple[View, ...], posterior: Posterior) -> tuple:
    pairs = zip(views, posterior.views, strict=True)
    genes = tuple(loading_moments(view, own.loadings, noise_precision(view, own.noise)) for view, own in pairs)
    return score_terms(views, posterior, genes)


def _new_samples(fit: SdaFit, source: Any, covariates: Any, reading: Mapping[str, Any]) -> xr.DataArray:
    genes = fit.prepared.indexes["gene"]
    data = read_expression(source, **{"known_genes": genes, **reading})
    present = genes.isin(data.indexes["gene"])
    if present.mean() < LEAST_COVERAGE:
        raise InputError(
            f"The new data have {present.sum():,} of the fit's {len(genes):,} genes, and {LEAST_COVERAGE:.0%} are "
            f"needed. The fit has ids such as {examples(genes, 3)}, "
            f"and they have {examples(data.indexes['gene'], 3)}."
        )
    say(f"The new data have {present.sum():,} of the fit's {len(genes):,} genes.")
    ids = [*data["sample"].to_numpy(), *data["individual"].to_numpy()]
    return transform(fit.prepared, data, None if covariates is None else read_variables(covariates, known_samples=ids))


def _lay_out_as_fitted(fit: SdaFit, data: xr.DataArray, individuals: pd.Index) -> View:
    contexts, _, levels = index_contexts(fit.prepared)
    context, values = contexts.get_indexer(context_labels(data)), data.to_numpy()
    for position in np.unique(context):
        block = values[context == position]
        values[context == position] = np.where(np.isnan(block).all(0), np.nan, np.nan_to_num(block))
    samples = Samples(values, individuals.get_indexer(data["individual"].to_numpy()), context, levels)
    return lay_out(samples, len(individuals), fit.settings["inclusion_cap"])


def project(fit: SdaFit, sources: dict[str, Any], covariates: Any, reading: Mapping[str, Any]) -> pd.DataFrame:
    """The posterior mean of new individuals' scores, with everything else as fitted."""
    if not sources:
        raise InputError("Give the expression of the individuals to score.")
    new = {name: _new_samples(fit.view(name), source, covariates, reading) for name, source in sources.items()}
    individuals = pd.Index(np.concatenate([data["individual"] for data in new.values()]), name="individual").unique()
    views = tuple(_lay_out_as_fitted(fit.view(name), data, individuals) for name, data in new.items())
    posterior = to_posterior(fit.groups, list(new))
    blank = np.zeros((len(fit.components), len(individuals)), np.float32)
    with jax.default_matmul_precision("highest"):
        terms = _score_terms(views, posterior._replace(scores=posterior.scores._replace(mean=blank, variance=blank)))
    return pd.DataFrame(joint_scores(*jax.device_get(terms)).mean.T, individuals, fit.components)


def _as_input(normalised: np.ndarray, stored: xr.Dataset) -> np.ndarray:
    """Undo one context's normalisation."""
    values = normalised * stored["spread"].to_numpy() + stored["centre"].to_numpy()
    if "knots" not in stored:
        return values
    levels, first = np.unique(stored["knot_level"].to_numpy(), return_index=True)
    knots, gene = stored["knots"].to_numpy()[:, first], np.arange(values.shape[1])
    scores = ndtri(levels)
    # Beyond the outermost knots the line continues with the gene's overall slope.
    beyond = (values - np.clip(values, scores[0], scores[-1])) * stored["variation"].to_numpy()
    place = np.interp(np.nan_to_num(values), scores, np.arange(len(scores)))
    left = place.astype(int)
    low, high = knots[gene, left], knots[gene, np.minimum(left + 1, len(scores) - 1)]
    return low + (place - left) * (high - low) + beyond


def impute(fit: SdaFit, only: str | None, reach: float) -> xr.Dataset:
    """The posterior predictive of each missing sample, with limits `reach` standard deviations either side."""
    view, prepared, main = fit.parameters, fit.prepared, fit.groups["components"]
    contexts, context, _ = index_contexts(prepared)
    if only is not None and only not in contexts:
        raise InputError(f"There is no context {only!r}. This fit has {examples(contexts)}.")
    individuals = main.indexes["individual"]
    missing = np.ones((len(contexts), len(individuals)), bool)
    missing[context, individuals.get_indexer(prepared["individual"].to_numpy())] = False
    where, who = np.nonzero(missing & ((contexts == only) | (only is None))[:, None])
    names = ("mean", "sd", "value", "lower", "upper")
    ensure_fits(4 * len(names) * len(who) * view.sizes["gene"], "Impute one context at a time.")

    loadings = view["loadings"].to_numpy().T
    loading_squares = np.maximum(
        (view["pip"] * (view["slab_mean"] ** 2 + view["slab_variance"])).to_numpy().T, loadings**2
    )
    result = np.empty((len(names), len(who), view.sizes["gene"]), np.float32)
    for position in np.unique(where):
        own, stored, people = (
            view.isel(context=position),
            prepared.isel(context=position),
            main.isel(individual=who[where == position]),
        )
        activity = (people["scores"] * own["context_scores"]).to_numpy()
        squares = (people["scores"] ** 2 + people["score_sd"] ** 2) * (
            own["context_scores"] ** 2 + own["context_sd"] ** 2
        )
        noise = (
            (own["noise_rate"] / np.maximum(own["noise_shape"] - 1, 0.5)).where(stored["centre"].notnull()).to_numpy()
        )
        sd = np.sqrt(squares.to_numpy() @ loading_squares - activity**2 @ loadings**2 + noise)
        mean = np.where(np.isnan(noise), np.nan, activity @ loadings)
        result[:, where == position] = [mean, sd, *(_as_input(mean + side * reach * sd, stored) for side in (0, -1, 1))]
    person, place = text(individuals[who]), text(contexts[where])
    coordinates = {
        "sample": person + ":" + place if len(contexts) > 1 else person,
        "gene": text(view.indexes["gene"]),
        "individual": ("sample", person),
        "context": ("sample", place),
    }
    return xr.Dataset(
        {name: (("sample", "gene"), values) for name, values in zip(names, result, strict=True)}, coordinates
    )
