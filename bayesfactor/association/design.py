"""From labelled phenotypes and covariates to arrays over the same individuals, naming whatever is left out."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesfactor.association.dosages import unit_ranks
from bayesfactor.association.mixed import orthonormal
from bayesfactor.errors import InputError, examples
from bayesfactor.io.tables import TableSource, read_variables
from bayesfactor.messages import say
from bayesfactor.preprocessing.ranks import normal_scores
from bayesfactor.results import folder
from bayesfactor.results.fit import Fit, frame
from bayesfactor.results.loading import load

FitSource = Fit | str | PathLike[str]
ScoreSource = Fit | TableSource
Names = str | Iterable[str] | None
MIN_DF = 3


class Group(NamedTuple):
    """Phenotypes that were measured in the same individuals."""

    rows: np.ndarray | slice
    columns: np.ndarray


def fit_folder(source: object) -> Path | None:
    """The result folder that `source` names, if it names one."""
    if not isinstance(source, str | PathLike):
        return None
    path = Path(source)
    return path if path.is_dir() else path.parent if path.name == folder.FIT_FILE else None


def as_fit(source: FitSource) -> Fit:
    return source if isinstance(source, Fit) else load(source)


def as_list(names: Names) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(dict.fromkeys(map(str, names)))


def read_samples(source: TableSource, individuals: Iterable[str]) -> pd.DataFrame:
    """A table of variables with a row for each individual, however its ids are laid out."""
    return read_variables(source.to_frame() if isinstance(source, pd.Series) else source, known_samples=individuals)


def read_scores(source: ScoreSource, individuals: Iterable[str] = ()) -> pd.DataFrame:
    """Individuals x components, from a fit, its folder or a table of phenotypes."""
    if isinstance(source, Fit):
        return source.scores.astype(float)
    if path := fit_folder(source):
        groups, _ = folder.read_groups(path / folder.FIT_FILE, skip=("data.", "view.", "best.", "sets", "links"))
        return frame(groups["components"]["scores"]).astype(float)
    table = read_samples(source, individuals)
    numbers = table.select_dtypes(["number", "bool"])
    if text := [name for name in table if name not in numbers]:
        say(f"Left out {len(text):,} phenotypes that are not all numbers: {examples(text)}.")
    return numbers.astype(float)


def choose(table: pd.DataFrame, names: str | Iterable[str]) -> pd.DataFrame:
    if absent := [name for name in as_list(names) if name not in table]:
        raise InputError(f"There is no component {examples(absent)}. There are {examples(table.columns) or 'none'}.")
    return table[as_list(names)]


def join(individuals: pd.Index, others: dict[str, pd.Index]) -> pd.Index:
    """The individuals that every other source has too."""
    for name, ids in others.items():
        found = individuals.isin(ids)
        if not found.any() and individuals.str.split(":").str[0].isin(ids).any():
            raise InputError(
                f"These scores are of samples, such as {individuals[0]}, and the {name} are of individuals. "
                "Fit one tissue, or give a table of one tissue's scores by individual."
            )
        if not found.any():
            raise InputError(
                f"No individual has both scores and {name}. The scores have ids such as {examples(individuals)}, "
                f"and the {name} have {examples(ids) or 'none'}."
            )
        if not found.all():
            say(f"Dropped {(~found).sum():,} individuals without {name}: {examples(individuals[~found])}.")
        individuals = individuals[found]
    return individuals


def read_covariates(source: TableSource | None, individuals: pd.Index) -> pd.DataFrame:
    """The covariates of the individuals that have them all. With no source, an empty table of everyone."""
    if source is None:
        return pd.DataFrame(index=individuals)
    table = read_samples(source, individuals)
    if len(empty := table.columns[table.isna().all()]):
        say(f"Left out covariates with no values: {examples(empty)}.")
    return table.drop(columns=empty).dropna()


def encode(covariates: pd.DataFrame) -> pd.DataFrame:
    """Standardised columns, with one for each category but the first. Redundant ones are named and left out."""
    columns = {}
    for name, column in covariates.items():
        if pd.api.types.is_numeric_dtype(column):
            columns[str(name)] = column.to_numpy(float)
            continue
        levels = sorted(set(column.astype(str)))
        if len(levels) > len(column) / 2:
            raise InputError(
                f"The covariate {name} is text with {len(levels):,} different values among {len(column):,} "
                f"individuals, such as {examples(levels[::-1])}. Correct it if it should be numbers, or remove it."
            )
        columns |= {f"{name}={level}": (column.astype(str) == level).to_numpy(float) for level in levels[1:] or levels}
    kept: dict[str, np.ndarray] = {}
    basis = np.empty((len(covariates), 0))
    for name, values in columns.items():
        values = (values - values.mean()) / values.std() if np.ptp(values) else np.zeros(len(values))
        rest = values - basis @ (basis.T @ values)
        if rest.std() > 1e-4:
            kept[name], basis = values, np.column_stack([basis, rest / np.linalg.norm(rest)])
    if redundant := [name for name in columns if name not in kept]:
        say(f"Left out covariates that are constant or collinear with earlier ones: {examples(redundant, 20)}.")
    if len(covariates) - len(kept) - 2 < MIN_DF:
        raise InputError(f"{len(covariates):,} individuals are too few for a test with {len(kept):,} covariates.")
    return pd.DataFrame(kept, covariates.index)


def with_intercept(covariates: pd.DataFrame) -> np.ndarray:
    return np.column_stack([np.ones(len(covariates)), covariates.to_numpy(float)])


def rank_normalise(table: pd.DataFrame) -> pd.DataFrame:
    values = normal_scores(np.ascontiguousarray(table.to_numpy().T)).T if table.size else table.to_numpy()
    return pd.DataFrame(values, table.index, table.columns, float)


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    """Each column's ranks, scaled to length one, so that a regression on ranks so scaled gives Spearman's rho."""
    values = unit_ranks(table.to_numpy().T).T if table.size else table.to_numpy()
    return pd.DataFrame(values, table.index, table.columns, float).where(table.notna())


def groups(table: pd.DataFrame) -> Iterator[Group]:
    measured = table.notna().to_numpy().T
    pattern_of, _ = pd.factorize(np.array([row.tobytes() for row in measured], object))
    for pattern in range(pattern_of.max(initial=-1) + 1):
        columns = np.flatnonzero(pattern_of == pattern)
        yield Group(slice(None) if measured[columns[0]].all() else np.flatnonzero(measured[columns[0]]), columns)


def testable(phenotypes: pd.DataFrame, covariates: np.ndarray) -> pd.DataFrame:
    """The phenotypes that still vary once the covariates are regressed out."""
    usable, everything = np.zeros(phenotypes.shape[1], bool), phenotypes.to_numpy()
    for rows, columns in groups(phenotypes):
        values = everything[rows][:, columns]
        if len(values) and len(values) - (basis := orthonormal(covariates[rows])).shape[1] - 1 >= MIN_DF:
            values = values - values[0]
            usable[columns] = (values - basis @ (basis.T @ values)).std(0) > 1e-4 * values.std(0)
    if not usable.all():
        say(
            f"Left out {(~usable).sum():,} phenotypes that are constant, explained by the covariates or measured in "
            f"too few individuals: {examples(phenotypes.columns[~usable], 20)}."
        )
    return phenotypes.loc[:, usable]
