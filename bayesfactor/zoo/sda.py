"""Fit SDA and its variants to labelled data."""

import re
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.errors import InputError
from bayesfactor.fitting.executor import map_tasks
from bayesfactor.io.expression import read_expression
from bayesfactor.io.samples import text
from bayesfactor.io.tables import TableSource, read_variables
from bayesfactor.messages import recording, say
from bayesfactor.preprocessing.prepare import prepare
from bayesfactor.results import sda_groups
from bayesfactor.results.fit import MAIN_VIEW
from bayesfactor.results.sda import SdaFit
from bayesfactor.sda.fit import Job, Run, fit_run
from bayesfactor.sda.settings import SdaSettings
from bayesfactor.zoo.output import Output, metadata

DEFAULT_CAPACITY = (20, 500)


def fit_sda(
    data: Any = None,
    *,
    views: Mapping[str, Any] | None = None,
    gene_sets: Any = None,
    covariates: TableSource | None = None,
    reading: Mapping[str, Any] | None = None,
    config: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    scheduler: str | None = None,
    devices: int = 1,
    **options: Any,
) -> SdaFit:
    """Decompose individuals x genes x contexts into sparse components.

    data        what `read_expression` returns or accepts
    views       further data types of the same individuals, by name, each in any form that `data` takes
    gene_sets   what `read_gene_sets` returns or accepts; they guide which genes of the first view are included
    covariates  a table by individual or by sample, regressed out first
    reading     keywords for `read_expression`, where the data are not read yet
    config      a TOML file of settings
    out         a result folder: the fit is checkpointed there, resumed from there, and saved there
    scheduler   the address of a Dask scheduler that runs the `runs`
    devices     how many of JAX's devices share the genes of each run
    options     the fields of `bayesfactor.sda.settings.SdaSettings`, such as components, runs and seed
    """
    settings, output = SdaSettings.resolve(config, options), Output(out, overwrite)
    with recording() as notes:
        known = None if covariates is None else read_variables(covariates)
        prepared = {
            name: prepare(
                read_expression(source, **(reading or {})),
                normalize=settings.normalize,
                scale=settings.scale,
                max_zeros=settings.max_zeros,
                covariates=known,
            )
            for name, source in _named_views(data, views or {}).items()
        }
        individuals = pd.Index(np.concatenate([own["individual"] for own in prepared.values()])).unique()
        samples = tuple(sda_groups.to_samples(own, individuals) for own in prepared.values())
        capacity = settings.components or int(np.clip(sum(len(own.values) for own in samples), *DEFAULT_CAPACITY))
        checkpoints = output.checkpoints(settings, *(array for own in samples for array in own))
        job = Job(samples, len(individuals), capacity, settings, None, devices, checkpoints)
        runs = map_tasks(fit_run, job, range(settings.runs), scheduler)
        fit = [_label(run, job, prepared, individuals) for run in runs][0]
        if len(fit.components) == capacity:
            say(
                f"The fit filled its capacity of {capacity} components, so the data may support more. Raise --components."
            )
        output.finish(fit, notes)
    return fit


def _named_views(data: Any, views: Mapping[str, Any]) -> dict[str, Any]:
    named = ({} if data is None else {MAIN_VIEW: data}) | dict(views)
    if not named:
        raise InputError("Give expression data, or views.")
    if len({name.lower() for name in named}) < len(views) + (data is not None):
        raise InputError(f"Each view needs a name of its own, in any case, and the main data are called {MAIN_VIEW}.")
    for name in named:
        if not re.fullmatch(r"\w[\w.+ -]{0,99}", name):
            raise InputError(
                f"The view name {name!r} goes into file names. Use letters, digits, spaces and . + - _ only."
            )
    return named


def _label(run: Run, job: Job, prepared: dict[str, xr.Dataset], individuals: pd.Index) -> SdaFit:
    scores = {
        "scores": run.posterior.scores.mean,
        "guide_variance": run.posterior.scores.variance,
        "score_sd": np.sqrt(run.score_variance),
    }
    variables: dict = {name: (("individual", "component"), values.T) for name, values in scores.items()}
    variables["log_bayes_factor"] = ("component", run.evidence)
    variables["stability"] = ("component", np.full(len(run.evidence), np.nan))
    variables["objective"] = ("iteration", np.array(run.history))
    groups = {"components": xr.Dataset(variables, {"individual": text(individuals)})}
    for (name, data), own in zip(prepared.items(), run.posterior.views, strict=True):
        groups |= {f"data.{name}": data, f"view.{name}": sda_groups.view_group(own, data)}
    groups, _ = sda_groups.arrange(groups, list(prepared))
    return SdaFit(groups, metadata(job.settings, list(prepared), run.stop, components=job.capacity))
