"""Choose PLIER's number of latent variables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError, examples
from bayesfactor.fitting.executor import map_tasks
from bayesfactor.fitting.holdout import validate
from bayesfactor.fitting.loop import Stop
from bayesfactor.io.tables import TableSource
from bayesfactor.messages import say
from bayesfactor.plier import rank
from bayesfactor.plier.fit import Job, fit_run
from bayesfactor.plier.settings import METHODS, PlierSettings
from bayesfactor.results.links import is_confident
from bayesfactor.zoo.plier_input import Inputs, SetPenalties, by_elbow, decompose, gather

SWEEP_MULTIPLES = (0.25, 0.5, 0.75, 1, 1.5, 2)  # of the elbow's k


class Choice(NamedTuple):
    components: int
    table: pd.DataFrame  # the evidence: a row for each principal component, or for each k of a sweep


def choose_components(
    data: Any,
    gene_sets: Any = None,
    *,
    method: str = "elbow",
    candidates: Sequence[int] | None = None,
    set_penalties: SetPenalties | None = None,
    covariates: TableSource | None = None,
    reading: Mapping[str, Any] | None = None,
    config: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Choice:
    """The k for `fit_plier`, whose other arguments these are.

    elbow        twice the number of principal components before the spectrum flattens: `fit_plier`'s default
    permutation  twice the number that are larger than those of shuffled data
    sweep        of the `candidates`, the smallest k with the most confident latent variables. They share one
                 decomposition and the same held-out genes. By default they lie around the elbow's k.
    """
    settings = replace(PlierSettings.resolve(config, options), runs=1)
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}.")
    if options.get("components") is not None or (candidates is not None and method != "sweep"):
        raise InputError("To compare given numbers of latent variables, pass them as the candidates of a sweep.")
    if method == "sweep" and (gene_sets is None or not settings.holdout):
        raise InputError("A sweep counts confident links, so it needs gene sets and held-out genes.")
    counts = [] if candidates is None else sorted(set(candidates))
    if not all(isinstance(count, Integral) and count > 0 for count in counts):
        raise InputError(f"The candidates must be whole numbers of at least 1, not {examples(counts)}.")
    if method == "permutation":
        settings = replace(settings, stream=False)  # a shuffle moves values between all of the samples
    inputs = gather(data, gene_sets, settings, set_penalties, covariates, reading)
    if method == "sweep":
        return _sweep(inputs, settings, counts, scheduler)
    spectrum = decompose(inputs, settings, None).spectrum
    index = pd.RangeIndex(1, len(spectrum.values) + 1, name="principal_component")
    table = pd.DataFrame({"singular_value": spectrum.values}, index)
    if method == "elbow":
        return Choice(by_elbow(spectrum, inputs.shape[0]), table)
    values = np.concatenate(list(inputs.fitted_blocks()))
    table["p"] = rank.permutation_p(values, spectrum.values, np.random.default_rng(settings.seed))
    significant = int((table["p"] <= rank.LEVEL).sum())
    components = rank.default_components(significant, len(values), len(spectrum.axes))
    say(f"{significant} principal components are larger than those of shuffled data, which gives k = {components}.")
    return Choice(components, table)


def _try(job: Job, components: int) -> dict[str, Any]:
    run = fit_run(job._replace(components=components), 0)
    tested = pd.DataFrame(validate(run.unclipped, run.weights, job.membership, run.training)._asdict())
    return {
        "confident": tested[is_confident(tested)]["component"].nunique(),
        "with_sets": tested["component"].nunique(),
        "converged": run.stop is Stop.CONVERGED,
    }


def _sweep(inputs: Inputs, settings: PlierSettings, counts: list[int], scheduler: str | None) -> Choice:
    factors, spectrum, _ = decompose(inputs, settings, max(counts, default=None))
    if not counts:
        around, most = by_elbow(spectrum, inputs.shape[0]), min(len(spectrum.axes), 0.9 * inputs.shape[0])
        counts = sorted({int(np.clip(round(around * multiple), 1, most)) for multiple in SWEEP_MULTIPLES})
    job = Job(factors, spectrum, inputs.membership.matrix[:, inputs.fitted], inputs.costs, 0, settings)
    table = pd.DataFrame(list(map_tasks(_try, job, counts, scheduler)), pd.Index(counts, name="components"))
    best, most = int(table["confident"].idxmax()), table["confident"].max()
    if most:
        say(f"k = {best} has the most confident latent variables: {most}.")
    else:
        say(f"No k has a confident latent variable, so the sweep cannot choose, and k = {best} is only the smallest.")
    return Choice(best, table)
