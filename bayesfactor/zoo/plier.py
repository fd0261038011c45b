"""Fit PLIER to labelled data."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.errors import InputError
from bayesfactor.fitting.consensus import cluster
from bayesfactor.fitting.executor import map_tasks
from bayesfactor.fitting.loop import Stop
from bayesfactor.io.samples import text
from bayesfactor.io.tables import TableSource
from bayesfactor.messages import recording, say
from bayesfactor.plier.fit import Job, Run, extend, fit_run, score
from bayesfactor.plier.settings import PlierSettings
from bayesfactor.preprocessing.gene_sets import membership_of
from bayesfactor.preprocessing.streamed import sample_names
from bayesfactor.results import plier_groups
from bayesfactor.results.fit import MAIN_VIEW
from bayesfactor.results.plier import PlierFit
from bayesfactor.zoo.output import Output, metadata
from bayesfactor.zoo.plier_input import Inputs, SetPenalties, by_elbow, decompose, gather

COLLAPSED = 1e-5  # a latent variable's sum of squares over l1 l2, which is what the penalties take from each one


def fit_plier(
    data: Any,
    gene_sets: Any = None,
    *,
    set_penalties: SetPenalties | None = None,
    covariates: TableSource | None = None,
    reading: Mapping[str, Any] | None = None,
    config: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    scheduler: str | None = None,
    **options: Any,
) -> PlierFit:
    """Factorise genes x samples into latent variables whose loadings lie close to a few gene sets.

    data           what `read_expression` returns or accepts
    gene_sets      what `read_gene_sets` returns or accepts; None fits the baseline without any
    set_penalties  multiples of l3 by set name, as a mapping or a two-column table; below 1 favours a set
    options        the fields of `bayesfactor.plier.settings.PlierSettings`, such as components and seed

    The other arguments are those of `fit_sda`.
    """
    settings, output = PlierSettings.resolve(config, options), Output(out, overwrite)
    with recording() as notes:
        inputs = gather(data, gene_sets, settings, set_penalties, covariates, reading)
        prepared, sets = inputs.data.prepared, inputs.membership.matrix
        identity = [prepared[name].to_numpy() for name in ("expression", "centre", "spread") if name in prepared]
        checkpoints = output.checkpoints(settings, *identity, sets.indices, sets.indptr, inputs.costs)
        factors, spectrum, axes = decompose(inputs, settings, settings.components)
        components = settings.components or by_elbow(spectrum, inputs.shape[0])
        job = Job(factors, spectrum, sets[:, inputs.fitted], inputs.costs, components, settings, checkpoints)
        runs = list(map_tasks(fit_run, job, range(settings.runs), scheduler))
        del job, factors  # YY' can be most of the memory
        fit = _label(runs, inputs, settings, axes)
        fit.groups["spectrum"] = xr.Dataset({"singular_value": ("axis", spectrum.values)})
        output.finish(fit, notes)
    return fit


def _stability(scores: list[np.ndarray]) -> np.ndarray:
    """For each latent variable of the first run, the share of the runs that found it."""
    shares = np.full(len(scores[0]), np.nan)
    for found in cluster(scores) if len(scores) > 1 else ():
        shares[found.members[found.runs == 0]] = len(found.runs) / len(scores)
    return shares


def _label(runs: list[Run], inputs: Inputs, settings: PlierSettings, axes: np.ndarray | None) -> PlierFit:
    """The first run is the fit, so adding runs changes nothing but the stability."""
    run, prepared, fitted = runs[0], inputs.data.prepared, inputs.fitted
    projectors = [own.projector if axes is None else own.projector @ axes.T @ axes for own in runs]
    scores, cross, total = score(inputs.blocks(), projectors, fitted)
    unclipped = extend(run, scores[0], cross, fitted)

    explained = plier_groups.variance_explained(unclipped, scores[0], total)
    alive = np.count_nonzero(explained * total > COLLAPSED * run.penalties.l1 * run.penalties.l2)
    order = np.argsort(-explained, kind="stable")[:alive]
    if len(order) == 0:
        raise InputError("Every latent variable collapsed to zero. Lower --l1 or --l2.")
    if lost := len(explained) - len(order):
        say(f"{lost} of the {len(explained)} latent variables collapsed to zero, and were dropped.")
    if unsettled := sum(own.stop is not Stop.CONVERGED for own in runs[1:]):
        say(f"{unsettled} of the further runs did not converge, which can lower the stability.")

    names = [f"LV{position + 1}" for position in range(len(order))]
    table = pd.DataFrame(unclipped[order].T, prepared.indexes["gene"], names)
    groups = plier_groups.factor_groups(
        table,
        pd.DataFrame(scores[0][order].T, sample_names(prepared), names),
        fitted,
        run.history,
        explained[order],
        _stability(scores)[order],
        sparsity=settings.sparsity,
    )
    groups |= plier_groups.set_groups(table, run.weights[order], inputs.membership, run.training, inputs.costs, fitted)
    groups[f"data.{MAIN_VIEW}"] = prepared
    if axes is not None:
        widened = np.zeros((len(axes), len(fitted)), np.float32)
        widened[:, fitted] = axes
        groups[f"view.{MAIN_VIEW}"]["smoothing_axes"] = (("axis", "gene"), widened)
    if inputs.sets:
        sizes = {
            "listed": ("gene_set", [len(members) for members in inputs.sets.values()]),
            "measured": ("gene_set", np.diff(membership_of(inputs.sets, table.index).matrix.indptr)),
        }
        groups["overlap"] = xr.Dataset(sizes, {"gene_set": text(list(inputs.sets))})
    record = metadata(settings, [MAIN_VIEW], run.stop, components=len(explained), **run.penalties._asdict())
    return PlierFit(groups, record | {"l3_adapted": settings.l3 is None})
