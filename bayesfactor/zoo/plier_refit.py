"""Fit PLIER again from a finished fit, on reweighted samples or with other gene sets."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError
from bayesfactor.fitting.holdout import hold_out
from bayesfactor.io.gene_sets import read_gene_sets
from bayesfactor.plier import covariance
from bayesfactor.plier.fit import extend, solve
from bayesfactor.plier.settings import PlierSettings
from bayesfactor.plier.solver import Penalties
from bayesfactor.preprocessing.gene_sets import Membership, match_gene_sets, membership_of
from bayesfactor.results import links, plier_groups
from bayesfactor.results.fit import MAIN_VIEW
from bayesfactor.results.plier import PlierFit


def _sample_weights(given: pd.Series | np.ndarray | None, samples: pd.Index) -> np.ndarray:
    if isinstance(given, pd.Series):
        given = given.reindex(samples).to_numpy()
    weights = np.ones(len(samples), np.float32) if given is None else np.asarray(given, np.float32)
    if weights.shape != (len(samples),) or not (np.isfinite(weights) & (weights >= 0)).all() or (weights > 0).sum() < 2:
        raise InputError(f"Give each of the {len(samples):,} samples a weight of 0 or more, and at least two above 0.")
    return weights / weights.mean()


def _other_sets(fit: PlierFit, gene_sets: Any) -> Membership:
    """The sets over all of the fit's genes, with no members beyond the fitted ones."""
    genes = fit.parameters.indexes["gene"]
    if not isinstance(gene_sets, Membership):
        sets = read_gene_sets(gene_sets) if gene_sets != {} else {}
        gene_sets = match_gene_sets(sets, genes, fit.settings["min_set_size"]) if sets else membership_of({}, genes)
    matrix = (gene_sets.matrix * fit.parameters["fitted"].to_numpy()).tocsr()
    matrix.eliminate_zeros()
    return Membership(gene_sets.names, matrix)


def refit(
    fit: PlierFit, *, sample_weights: pd.Series | np.ndarray | None = None, gene_sets: Any = None, seed: int = 0
) -> PlierFit:
    """Descend from `fit`, with its genes, l1 and l2. Latent variables keep their names, even if they collapse.

    sample_weights  one for each sample, such as how often a bootstrap drew it. Every sample is scored, even at 0.
    gene_sets       other sets: what `read_gene_sets` accepts, a `Membership` over the fit's genes, or {} for none.
                    `seed` draws their held-out genes. By default the fit's sets and held-out genes stay.
    """
    values, fitted = fit.fitted_values(), fit.parameters["fitted"].to_numpy()
    weights = _sample_weights(sample_weights, fit.scores.index)
    settings = PlierSettings(**{declared.name: fit.settings[declared.name] for declared in fields(PlierSettings)})
    settings = replace(settings, runs=1, l3=None if fit.metadata["l3_adapted"] else settings.l3)
    if gene_sets is None and (seen := fit.membership(training=True)):
        membership, training = _other_sets(fit, fit.membership()), seen.matrix[:, fitted]
    else:
        membership = _other_sets(fit, {} if gene_sets is None else gene_sets)
        training = membership.matrix[:, fitted]
        training = hold_out(training, np.random.default_rng(seed)) if settings.holdout else training
    known = fit.groups["sets"]["penalty"].to_series() if "sets" in fit.groups else pd.Series(dtype=float)
    costs = known.reindex(membership.names, fill_value=1).to_numpy()

    # A resample has a mean of its own, which would otherwise look like a factor.
    roots = np.sqrt(weights)[:, None]
    resampled = (values - weights @ values / len(values)) * roots
    run = solve(
        covariance.accumulate([resampled], *values.shape),
        training,
        costs,
        settings,
        np.ascontiguousarray(fit.dense_loadings.to_numpy()[fitted].T),
        Penalties(*(fit.settings[name] for name in Penalties._fields)),
        links.weights_of(fit.gene_sets, fit.components, membership.names),
    )

    everything, weighted = np.nan_to_num(fit.prepared["expression"].to_numpy()), run.projector @ resampled.T
    unclipped = extend(run, weighted, (weighted * roots.T) @ everything[:, ~fitted], fitted)
    table = pd.DataFrame(unclipped.T, fit.parameters.indexes["gene"], fit.components)
    scores = pd.DataFrame(values @ run.projector.T, fit.scores.index, fit.components)
    explained = plier_groups.variance_explained(unclipped, weighted, np.square(everything * roots).sum(dtype=float))
    groups = plier_groups.factor_groups(table, scores, fitted, run.history, explained, sparsity=settings.sparsity)
    groups[f"view.{MAIN_VIEW}"] = fit.parameters.assign(groups[f"view.{MAIN_VIEW}"].data_vars)
    groups |= plier_groups.set_groups(table, run.weights, membership, training, costs, fitted)
    record = {"stop": str(run.stop), "settings": fit.settings | run.penalties._asdict() | {"runs": 1}, "notes": []}
    return PlierFit(groups | {f"data.{MAIN_VIEW}": fit.prepared}, fit.metadata | record)
