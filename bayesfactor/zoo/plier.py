"""Fit PLIER to labelled data."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.fitting.holdout import validate
from bayesfactor.io.expression import read_expression
from bayesfactor.io.gene_sets import read_gene_sets
from bayesfactor.io.samples import text
from bayesfactor.io.tables import TableSource, read_variables
from bayesfactor.messages import recording
from bayesfactor.plier.fit import Job, Run, fit_run
from bayesfactor.plier.settings import PlierSettings
from bayesfactor.preprocessing.gene_sets import Membership, match_gene_sets
from bayesfactor.preprocessing.prepare import prepare
from bayesfactor.results import links
from bayesfactor.results.fit import MAIN_VIEW
from bayesfactor.results.plier import PlierFit
from bayesfactor.zoo.output import Output, metadata


def fit_plier(
    data: Any,
    gene_sets: Any,
    *,
    covariates: TableSource | None = None,
    reading: Mapping[str, Any] | None = None,
    config: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    **options: Any,
) -> PlierFit:
    """Factorise genes x samples into latent variables whose loadings lie close to a few gene sets.

    data        what `read_expression` returns or accepts
    gene_sets   what `read_gene_sets` returns or accepts
    options     the fields of `bayesfactor.plier.settings.PlierSettings`, such as components and seed

    The other arguments are those of `fit_sda`.
    """
    settings, output = PlierSettings.resolve(config, options), Output(out, overwrite)
    with recording() as notes:
        sets, known = read_gene_sets(gene_sets), None if covariates is None else read_variables(covariates)
        prepared = prepare(
            read_expression(data, **(reading or {})),
            normalize=settings.normalize,
            scale=settings.scale,
            covariates=known,
        )
        membership = match_gene_sets(sets, prepared.indexes["gene"], settings.min_set_size)
        values = prepared["expression"].to_numpy()
        checkpoints = output.checkpoints(settings, values, membership.matrix.indices, membership.matrix.indptr)
        fit = _label(fit_run(Job(values, membership.matrix, settings, checkpoints), 0), settings, prepared, membership)
        output.finish(fit, notes)
    return fit


def _label(run: Run, settings: PlierSettings, prepared: xr.Dataset, membership: Membership) -> PlierFit:
    explained = (run.loadings**2).sum(1) * (run.scores**2).sum(1) / float((prepared["expression"] ** 2).sum())
    order = np.argsort(-explained, kind="stable")
    names = pd.Index(text([f"LV{position + 1}" for position in range(len(order))]))
    main = {
        "scores": (("individual", "component"), run.scores[order].T),
        "variance_explained": ("component", explained[order]),
        "stability": ("component", np.full(len(order), np.nan)),
        "objective": ("iteration", np.array(run.history)),
    }
    view = {"loadings": (("gene", "component"), run.loadings[order].T), "annotated": ("gene", run.annotated)}
    tested = validate(
        run.loadings[order][:, run.annotated],
        run.weights[order],
        membership.matrix[:, run.annotated],
        run.training[:, run.annotated],
    )
    groups = {
        "components": xr.Dataset(main, {"individual": text(prepared.indexes["sample"]), "component": names}),
        f"view.{MAIN_VIEW}": xr.Dataset(view, {"gene": text(prepared.indexes["gene"]), "component": names}),
        f"data.{MAIN_VIEW}": prepared,
        "sets": links.membership_group(membership, run.training),
        "links": links.links_group(links.link_table(tested, names, membership.names)),
    }
    return PlierFit(groups, metadata(settings, [MAIN_VIEW], run.stop, components=len(order), **run.penalties._asdict()))
