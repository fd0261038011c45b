"""Turn the original SDA program's output into a fit that can be saved, scanned and plotted."""

from collections.abc import Sequence
from os import PathLike

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.errors import InputError
from bayesfactor.fitting.loop import Stop
from bayesfactor.io.files import FilePath
from bayesfactor.io.original import DataType, Labels, read_estimates, read_labels
from bayesfactor.io.samples import WHOLE, text
from bayesfactor.messages import recording, say
from bayesfactor.results.fit import MAIN_VIEW
from bayesfactor.results.sda import SdaFit
from bayesfactor.sda.settings import SdaSettings
from bayesfactor.zoo.output import Output, metadata

SHRUNK = 1e-6  # of the largest component's sum of squares


def import_sda(
    folder: FilePath,
    *,
    individuals: Labels | None = None,
    genes: Labels | Sequence[Labels] | None = None,
    contexts: Labels | Sequence[Labels] | None = None,
    out: FilePath | None = None,
    overwrite: bool = False,
) -> SdaFit:
    """Components keep the program's numbers and signs. What it does not write, such as variances, is NaN.

    folder       the program's --out folder, whose latest it<N> is read, or one it<N> folder
    individuals  their ids in the order of the program's input: a list, or a file with one on each line
    genes        the same for the genes; with several data types, one list or file for each
    contexts     the same for the tissues of each data type that has them
    out          a result folder to save it in
    """
    output = Output(out, overwrite)
    with recording() as notes:
        estimates = read_estimates(folder)
        scores, types = estimates.scores, estimates.data_types
        say(f"Read {estimates.folder}: {len(scores):,} individuals x {scores.shape[1]:,} components.")
        alive = _alive(scores, types)
        if not alive.all():
            say(f"Left out {(~alive).sum():,} components that the program had shrunk to nothing.")
        components = text([f"C{position + 1}" for position in range(len(alive))])
        main = _group(
            {"individual": text(read_labels(individuals, len(scores), "individual")), "component": components},
            {
                ("individual", "component"): {"scores": scores, "score_sd": np.nan},
                ("component",): {"log_bayes_factor": np.nan, "stability": np.nan},
            },
        )
        groups = {"components": main.assign(objective=("iteration", estimates.free_energy))}
        views = [MAIN_VIEW] if len(types) == 1 else [f"data{position + 1}" for position in range(len(types))]
        tissues = iter(_for_each(contexts, sum(own.context_scores is not None for own in types), "contexts"))
        for name, own, labels in zip(views, types, _for_each(genes, len(types), "genes"), strict=True):
            levels = (
                None if own.context_scores is None else read_labels(next(tissues), len(own.context_scores), "tissue")
            )
            groups[f"view.{name}"] = _view(own, read_labels(labels, len(own.pip), "gene"), levels, components)
        record = metadata(SdaSettings(), views, Stop.IMPORTED)
        fit = SdaFit(
            {name: group.isel(component=alive) for name, group in groups.items()},
            record | {"imported": True, "settings": {"components": len(alive)}},
        )
        output.finish(fit, notes)
    return fit


def _alive(scores: np.ndarray, types: list[DataType]) -> np.ndarray:
    sizes = (scores**2).sum(0) * sum(
        (own.loadings**2).sum(0) * (1 if own.context_scores is None else (own.context_scores**2).sum(0))
        for own in types
    )
    has_genes = np.any([(own.pip > 0.5).any(0) for own in types], axis=0)
    return (sizes > 0) & (has_genes | (sizes > SHRUNK * sizes.max()))


def _for_each(labels: Labels | Sequence[Labels] | None, count: int, kind: str) -> list:
    """One set of labels for each of `count` data types."""
    if labels is None:
        return [None] * count
    given: list = [labels] if isinstance(labels, str | PathLike) else list(labels)
    if len(given) != count and not isinstance(labels, str | PathLike) and all(isinstance(own, str) for own in given):
        given = [given]  # ids, and not the names of files
    if len(given) != count:
        raise InputError(f"The results need {count} lists of {kind}, one for each data type, and got {len(given)}.")
    return given


def _group(coordinates: dict, variables: dict[tuple[str, ...], dict]) -> xr.Dataset:
    """`variables` are grouped by their dimensions, and a single number fills them."""
    shapes = {axes: [len(coordinates[axis]) for axis in axes] for axes in variables}
    filled = {
        name: (axes, np.full(shapes[axes], values, np.float32))
        for axes, named in variables.items()
        for name, values in named.items()
    }
    return xr.Dataset(filled, coordinates)


def _view(own: DataType, genes: pd.Index, tissues: pd.Index | None, components: np.ndarray) -> xr.Dataset:
    coordinates: dict = {"gene": text(genes), "component": components, "context": text([WHOLE])}
    scores, sd = (1, 0) if tissues is None else (own.context_scores, np.nan)
    variables: dict = {
        ("gene", "component"): {"loadings": own.loadings, "pip": own.pip, "slab_mean": np.nan, "slab_sd": np.nan},
        ("context", "component"): {"context_scores": scores, "context_sd": sd, "variance_explained": np.nan},
        ("context",): {"total_squares": np.nan},
    }
    if tissues is not None:
        coordinates |= {
            "context": text(tissues),
            "context1": xr.Variable("context1", text(tissues), {"axis": "tissue"}),
        }
        variables["context1", "component"] = {"context1_mean": scores, "context1_sd": np.nan}
    return _group(coordinates, variables)
