"""Find each sample's individual and contexts in a sample sheet."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError, examples
from bayesfactor.io.ids import as_ids, overlap, refuse_misspelt, refuse_repeats
from bayesfactor.io.matrices import Matrix
from bayesfactor.io.tables import find_column

ALIGNMENT = re.compile(r"(?:.*[/\\])?(.+?)(?:\.?Aligned\.\w+\.out|[._]sorted)?\.(?:bam|sam|cram)")


def without_paths(matrix: Matrix, known: set[str]) -> Matrix:
    """featureCounts names a sample by its BAM file. Keep the file's own name, unless the path is what is known."""
    names = matrix.columns.index
    found = [ALIGNMENT.fullmatch(name) for name in names]
    short = as_ids(match[1] for match in found if match)
    if len(short) < len(names) or short.has_duplicates or overlap(names, known):
        return matrix
    return matrix._replace(columns=matrix.columns.set_axis(short))


def sample_keys(
    matrix: Matrix, sheet: pd.DataFrame | None, sheet_name: str, individual: str | None, contexts: Sequence[str]
) -> pd.DataFrame:
    """For each column of `matrix`, its individual and then its contexts, from the sheet or its own annotation."""
    samples = matrix.columns.index
    if sheet is None:
        sheet, sheet_name = matrix.columns, matrix.source
        if (individual or contexts) and sheet.columns.empty:
            raise InputError("--individual and --context name columns of a sample sheet. Give it with --samples.")
    else:
        refuse_repeats(sheet.index, "sample ids", sheet_name)
        if len(absent := samples.difference(sheet.index, sort=False)):
            raise InputError(
                f"{sheet_name} lacks these samples of {matrix.source}: {examples(absent)}. "
                f"Its own ids are {examples(sheet.index)}."
            )
        sheet = sheet.loc[samples]
    keys = [find_column(sheet, individual, sheet_name) if individual else pd.Series(samples, samples, name="sample")]
    keys += [find_column(sheet, name, sheet_name) for name in contexts]
    for column in keys[1:]:
        refuse_misspelt(column, sheet_name)
    table = pd.DataFrame(np.column_stack([_as_text(column) for column in keys]), samples, dtype=object)
    table.columns = [str(keys[0].name), *contexts]
    refuse_repeats(table.columns, "columns", "The list of --individual and --context")
    return table


def _as_text(column: pd.Series) -> np.ndarray:
    codes, levels = pd.factorize(column)
    names = as_ids(f"{level:.15g}" if isinstance(level, float) else level for level in levels)
    return np.append(names.to_numpy(), [None])[codes]
