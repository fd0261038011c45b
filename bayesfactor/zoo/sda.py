"""Fit SDA and its variants to labelled data."""

import re
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.errors import InputError, examples
from bayesfactor.fitting.executor import map_tasks
from bayesfactor.fitting.memory import ensure_fits
from bayesfactor.io.expression import read_expression
from bayesfactor.io.gene_sets import GeneSets, read_gene_sets
from bayesfactor.io.samples import index_contexts, text
from bayesfactor.io.tables import TableSource, read_variables
from bayesfactor.messages import recording, say
from bayesfactor.preprocessing.gene_sets import Membership, match_gene_sets
from bayesfactor.preprocessing.prepare import prepare
from bayesfactor.results import links, sda_groups
from bayesfactor.results.consensus import combine
from bayesfactor.results.fit import MAIN_VIEW
from bayesfactor.results.sda import SdaFit
from bayesfactor.sda.fit import Job, Run, fit_run, memory_needed
from bayesfactor.sda.settings import SdaSettings
from bayesfactor.sda.tensor import layout, take_out
from bayesfactor.zoo.output import Output, metadata

DEFAULT_CAPACITY = (20, 500)
DATA_COPIES = 2  # beside the input, while it is prepared and laid out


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
    if (settings.min_runs or 0) > settings.runs:
        raise InputError(f"min_runs ({settings.min_runs}) cannot exceed runs ({settings.runs}).")
    if devices < 1:
        raise InputError("devices must be at least 1.")
    with recording() as notes:
        sets = None if gene_sets is None else read_gene_sets(gene_sets)
        prepared = _prepare(_named_views(data, views or {}), reading or {}, covariates, sets, settings)
        individuals = _individuals(prepared)
        genes = next(iter(prepared.values())).indexes["gene"]
        membership = None if sets is None else match_gene_sets(sets, genes, settings.min_set_size)
        job = _job(prepared, individuals, membership, settings, devices, output)
        prepared = {name: own.drop_vars("expression") for name, own in prepared.items()}  # the job holds it now

        runs = list(map_tasks(fit_run, job, range(settings.runs), scheduler))
        for (name, own), view in zip(prepared.items(), job.layout.views, strict=True):
            values = take_out(view, index_contexts(own)[1], own.sizes["gene"])
            prepared[name] = own.assign(expression=(("sample", "gene"), values))
        fits = [_label(runs.pop(0), job, prepared, individuals, membership) for _ in range(settings.runs)]
        if any(len(fit.components) == job.capacity for fit in fits):
            say(f"The fit filled its capacity of {job.capacity} components. Raise --components to look for more.")
        fit = fits[0] if settings.runs == 1 else combine(fits, min_runs=settings.min_runs)
        output.finish(fit, notes)
    return fit


def _prepare(
    sources: dict[str, Any],
    reading: Mapping[str, Any],
    covariates: TableSource | None,
    sets: GeneSets | None,
    settings: SdaSettings,
) -> dict[str, xr.Dataset]:
    prepared = {}
    hints = {} if sets is None else {"known_genes": {gene for members in sets.values() for gene in members}}
    for name, source in sources.items():
        data = read_expression(source, **{**hints, **reading})
        hints = {}  # the gene sets describe the first view only
        ensure_fits(DATA_COPIES * data.nbytes, "Use fewer genes, or a machine with more memory.")
        ids = [*data["sample"].to_numpy(), *data["individual"].to_numpy()]
        known = None if covariates is None else read_variables(covariates, known_samples=ids)
        prepared[name] = prepare(
            data, normalize=settings.normalize, scale=settings.scale, max_zeros=settings.max_zeros, covariates=known
        )
    return prepared


def _individuals(prepared: dict[str, xr.Dataset]) -> pd.Index:
    """Everyone in any view. A view, or a context, with nobody in common with the rest most likely has other ids."""
    by_view = {name: pd.Index(own["individual"].to_numpy()).unique() for name, own in prepared.items()}
    listed = pd.Index(np.concatenate(list(by_view.values())))
    for name, own in by_view.items():
        if len(by_view) > 1 and own.intersection(listed[listed.duplicated()]).empty:
            raise InputError(
                f"The view {name} shares no individual with the others. It has ids such as {examples(own, 3)}, "
                f"and they have {examples(listed.difference(own), 3)}."
            )
    for name, own in prepared.items():
        contexts, samples = own.sizes["context"], own.sizes["sample"]
        where = f" of {name}" if len(prepared) > 1 else ""
        grid = f" in {contexts} contexts, with {samples:,} of {contexts * len(by_view[name]):,} samples" * (
            contexts > 1
        )
        say(f"Fitting {own.sizes['gene']:,} genes{where} for {len(by_view[name]):,} individuals{grid}.")
        if contexts > 1 and samples == len(by_view[name]):
            say("No individual has more than one sample. If some should, their ids differ between the contexts.")
    return listed.unique()


def _job(
    prepared: dict[str, xr.Dataset],
    individuals: pd.Index,
    membership: Membership | None,
    settings: SdaSettings,
    devices: int,
    output: Output,
) -> Job:
    samples = [sda_groups.to_samples(own, individuals) for own in prepared.values()]
    capacity = settings.components or int(np.clip(sum(len(own.values) for own in samples), *DEFAULT_CAPACITY))
    ensure_fits(memory_needed(samples, capacity, settings.runs), "Lower --components or --runs, or use fewer genes.")
    matrix = None if membership is None else membership.matrix
    inputs = [array for own in samples for array in own] + ([] if matrix is None else [matrix.indices, matrix.indptr])
    checkpoints = output.checkpoints(settings, *inputs)
    return Job(
        layout(samples, len(individuals), settings.inclusion_cap, devices), capacity, settings, matrix, checkpoints
    )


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


def _label(
    run: Run, job: Job, prepared: dict[str, xr.Dataset], individuals: pd.Index, membership: Membership | None
) -> SdaFit:
    scores = {
        "scores": run.posterior.scores.mean,
        "guide_variance": run.posterior.scores.variance,
        "score_sd": np.sqrt(run.posterior.scores.variance),
    }
    variables: dict = {name: (("individual", "component"), values.T) for name, values in scores.items()}
    variables["log_bayes_factor"] = ("component", run.evidence)
    variables["stability"] = ("component", np.full(len(run.evidence), np.nan))
    variables["objective"] = ("iteration", np.array(run.history))
    groups = {"components": xr.Dataset(variables, {"individual": text(individuals)})}
    for (name, data), own in zip(prepared.items(), run.posterior.views, strict=True):
        groups |= {f"data.{name}": data, f"view.{name}": sda_groups.view_group(own, data)}
    groups, order = sda_groups.arrange(groups, list(prepared))
    if membership is not None and run.links is not None:
        renumbered = run.links._replace(component=np.argsort(order)[run.links.component])
        table = links.link_table(renumbered, groups["components"].indexes["component"], membership.names)
        groups |= {"sets": links.membership_group(membership, run.training), "links": links.links_group(table)}
    return SdaFit(
        groups, metadata(job.settings, list(prepared), run.stop, components=job.capacity, evidence_cut=run.cut)
    )
