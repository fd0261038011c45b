"""Read a delimited table whose first column and header hold ids."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError

TableSource = str | PathLike[str] | pd.DataFrame
MISSING = ["", "NA", "NaN", "nan"]


def read_table(source: TableSource) -> pd.DataFrame:
    """A table of text, such as a sample sheet or covariates, indexed by its first column. Empty cells are NaN."""
    if isinstance(source, pd.DataFrame):
        return source.rename(index=str, columns=str)
    separator = "," if ".csv" in Path(source).suffixes else "\t"
    try:
        table = pd.read_csv(source, sep=separator, dtype=str, keep_default_na=False, na_values=[""])
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {source}: {error}") from error
    return table.set_index(table.columns[0])


def read_matrix(source: TableSource) -> pd.DataFrame:
    """A float32 table with text ids on both axes. Missing values are NaN."""
    if isinstance(source, pd.DataFrame):
        return source.rename(index=str, columns=str).astype(np.float32)
    separator = "," if ".csv" in Path(source).suffixes else "\t"
    try:
        return pd.read_csv(source, sep=separator, index_col=0, converters={0: str}).astype(np.float32)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {source}: {error}") from error


def read_variables(source: TableSource) -> pd.DataFrame:
    """Covariates or phenotypes, with samples in rows. Columns of numbers are floats, and the rest stay text."""
    table = read_table(source).replace(MISSING, np.nan)
    for name in table:
        numbers = pd.to_numeric(table[name], errors="coerce")
        if numbers.notna().equals(table[name].notna()) and not isinstance(table[name].dtype, pd.CategoricalDtype):
            table[name] = numbers.astype(float)
    return table
