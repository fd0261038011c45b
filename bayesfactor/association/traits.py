"""Components against phenotypes and batch variables."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayesfactor.association import design, mixed, output
from bayesfactor.association.kinship import check_size, read_kinship
from bayesfactor.association.result import SCAN_FILE, Scan, load_scan
from bayesfactor.errors import InputError, examples
from bayesfactor.fitting.holdout import benjamini_hochberg
from bayesfactor.io.files import FilePath
from bayesfactor.io.tables import TableSource
from bayesfactor.messages import say

COLUMNS = ["component", "trait", "level", "individuals", "r", "beta", "se", "p"]
ALL_LEVELS = "(all)"
BATCH_NAME = re.compile(r"batch|(?<![a-z])(plate|lane|flow.?cell|run|chip|slide|primer)(?![a-z])", re.IGNORECASE)
FLAG_FDR, FLAG_SHARE = 0.05, 0.1  # a batch drives a component if it explains this share beyond chance


def test_traits(
    source: design.ScoreSource,
    traits: TableSource,
    *,
    batch: design.Names = None,
    categorical: design.Names = None,
    covariates: TableSource | None = None,
    kinship: Scan | TableSource | None = "auto",
    out: FilePath | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Test each component's rank-normalised scores against each column of `traits`, strongest first.

    batch         the technical columns; by default those with names like batch, plate, lane or run
    categorical   columns of numbers that are codes; a batch of a few whole numbers always is
    kinship       auto (that of the result folder's scan, if there is one), none, a scan, or a square table
    out           a result folder, or a file name

    A category is tested one level at a time, and as a whole in the row whose level is "(all)".
    """
    target, scores = output.target(out, "traits.tsv", overwrite), design.read_scores(source)
    table, known = design.read_samples(traits, scores.index), design.read_covariates(covariates, scores.index)
    batches = [name for name in table if BATCH_NAME.search(name)] if batch is None else design.as_list(batch)
    if absent := [name for name in (*batches, *design.as_list(categorical)) if name not in table]:
        raise InputError(f"The traits have no column {examples(absent)}. They have {examples(table.columns, 20)}.")
    if batch is None and batches:
        say(f"Took these to be batch variables: {examples(batches)}. Name others with --batch.")
    related = _kinship(kinship, source, scores.index)
    sources = {"traits": table.index, "complete covariates": known.index}
    individuals = design.join(scores.index, sources if related is None else sources | {"a kinship": related.index})
    fixed = design.with_intercept(design.encode(known.loc[individuals]))
    phenotypes = design.testable(design.rank_normalise(scores.loc[individuals]), fixed)
    matrix = None if related is None else related.loc[individuals, individuals].to_numpy()
    table, parts = table.loc[individuals], list[pd.DataFrame]()
    for rows, columns in design.groups(phenotypes):
        for measured, chosen in design.groups(table.iloc[rows]):  # traits with the same gaps share a null model
            own = np.arange(len(individuals))[rows][measured]
            if len(own) - fixed.shape[1] - 1 >= design.MIN_DF:
                space = mixed.decompose(fixed[own], None if matrix is None else matrix[np.ix_(own, own)])
                varying = design.testable(phenotypes.iloc[own, columns], fixed[own])
                parts += _tests(space, varying, table.iloc[own, chosen], batches, design.as_list(categorical))
    results = pd.concat(parts) if parts else pd.DataFrame(columns=[*COLUMNS, "share"])
    results = results.dropna(subset="p").astype({"p": float}).sort_values("p", kind="stable", ignore_index=True)
    if phenotypes.shape[1] and len(untested := table.columns.difference(results["trait"], sort=False)):
        say(f"Left out traits that are constant, too sparse, ids or among the covariates: {examples(untested, 20)}.")
    results = results.assign(fdr=benjamini_hochberg(results["p"].to_numpy()), batch=results["trait"].isin(batches))
    results["flagged"] = results["batch"] & (results["fdr"] <= FLAG_FDR) & (results.pop("share") >= FLAG_SHARE)
    flagged = results[results["flagged"]].drop_duplicates(["component", "trait"])
    if len(flagged):
        say(f"Driven by a batch: {examples(flagged['component'] + ' (' + flagged['trait'] + ')', 20)}.")
    return output.deliver(results, target)


def _kinship(choice: Scan | TableSource | None, source: design.ScoreSource, ids: pd.Index) -> pd.DataFrame | None:
    if isinstance(choice, str) and choice == "auto":
        path = design.fit_folder(source)
        related = load_scan(path).kinship if path and (path / SCAN_FILE).is_file() else None
        say("With no kinship, individuals are taken as unrelated." if related is None else "Using the scan's kinship.")
        return related
    if choice is None or (isinstance(choice, str) and choice == "none"):
        return None
    check_size(len(ids))
    return choice.kinship if isinstance(choice, Scan) else read_kinship(choice)


def _predictors(column: pd.Series, is_batch: bool, is_code: bool) -> pd.DataFrame:
    """A column for a number, one for the second of two levels, or one for each of more."""
    if pd.api.types.is_numeric_dtype(column):
        if not is_code and not (is_batch and (column % 1 == 0).all() and column.nunique() <= len(column) / 4):
            return column.astype(float).to_frame("")
        column = column.map("{:.15g}".format)
    levels = pd.get_dummies(column.astype(str), dtype=float)
    return levels.iloc[:, :0] if levels.shape[1] > len(column) / 2 else levels.iloc[:, int(levels.shape[1] <= 2) :]


def _tests(
    space: mixed.Space, phenotypes: pd.DataFrame, traits: pd.DataFrame, batches: list[str], codes: list[str]
) -> Iterator[pd.DataFrame]:
    if phenotypes.shape[1] == 0:
        return
    model = mixed.fit_null(space, phenotypes.to_numpy().T)
    for name, column in traits.items():
        predictors = _predictors(column, name in batches, name in codes)
        if predictors.shape[1] == 0:
            continue
        common = {"component": phenotypes.columns, "trait": name, "level": ALL_LEVELS, "individuals": len(traits)}
        beta, se, p = mixed.test_each(model, predictors.to_numpy().T)
        r = beta / np.sqrt(beta**2 + model.df * se**2)
        for place, level in enumerate(predictors.columns):
            own = {"level": level, "r": r[:, place], "beta": beta[:, place], "se": se[:, place], "p": p[:, place]}
            yield pd.DataFrame(common | own | {"share": r[:, place] ** 2 - 1 / model.df})
        if predictors.shape[1] > 1:
            explained, share, joint = mixed.test_together(space, model, predictors.to_numpy().T)
            own = {"r": np.sqrt(explained), "beta": np.nan, "se": np.nan, "p": joint, "share": share}
            yield pd.DataFrame(common | own)


test_traits.__test__ = False  # type: ignore[attr-defined]  # or pytest would run it wherever it is imported
