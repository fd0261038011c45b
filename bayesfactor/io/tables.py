"""Read tables by id: text, numbers, or variables of both kinds."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError, examples
from bayesfactor.io.ids import as_ids, clean, overlap, plain, refuse_misspelt, refuse_repeats
from bayesfactor.io.layout import find_table, named_columns
from bayesfactor.io.matrices import TOTALS, TableSource, in_memory, load_matrix, name_of
from bayesfactor.io.numbers import ABSENT, MISSING, NUMBER_LIKE, decimal_mark, not_a_number, to_numbers

__all__ = ["MISSING", "TableSource", "find_column", "read_matrix", "read_table", "read_variables"]

CATEGORIES = 20  # a column with more levels is free text, whose spelling does not matter
PADDED = re.compile(r"0\d+")


def read_table(source: TableSource, *, known_ids: Iterable[str] = ()) -> pd.DataFrame:
    """A table of text, such as a sample sheet, indexed by its first column. Empty cells are NaN.

    If the first column lacks the `known_ids`, the column that has them is the index. If the header has them,
    the table is transposed.
    """
    return _by_id(source, set(map(str, known_ids)))[0]


def read_matrix(source: TableSource) -> pd.DataFrame:
    """A float32 table with text ids on both axes. Missing values are NaN, and columns of annotation are left out."""
    matrix = load_matrix(source)
    refuse_repeats(matrix.rows.index, "row ids", matrix.source)
    refuse_repeats(matrix.columns.index, "column names", matrix.source)
    return pd.DataFrame(matrix.values, matrix.rows.index, matrix.columns.index, copy=isinstance(source, pd.DataFrame))


def read_variables(source: TableSource, *, known_samples: Iterable[str] = ()) -> pd.DataFrame:
    """Covariates or phenotypes, with samples in rows. Columns of numbers are floats, and the rest stay text.

    `known_samples` are ids of samples or individuals. They tell where the table has its ids, as in `read_table`.
    """
    (table, separator), name = _by_id(source, set(map(str, known_samples))), name_of(source)
    refuse_repeats(table.index, "sample ids", name)
    if len(table) > 1 and plain(table.index[-1]) in TOTALS:
        table = table.iloc[:-1]
    columns = {column: _typed(table[column], separator, name) for column in table}
    return pd.DataFrame(columns, table.index)


def find_column(table: pd.DataFrame, name: str, source: str) -> pd.Series:
    """The column with this name, or else the only one that differs from it in case and punctuation alone."""
    table = (
        table if table.index.name in (None, *table.columns) else table.assign(**{str(table.index.name): table.index})
    )
    found = [name] if name in table else [column for column in table if plain(column) == plain(name)]
    if len(found) != 1:
        raise InputError(f"{source} has no column {name!r}. Its columns are {examples(table.columns, 20) or 'none'}.")
    return table[found[0]]


def _load(source: TableSource) -> tuple[pd.DataFrame, str]:
    if (table := in_memory(source)) is not None:
        table = table.set_axis(as_ids(table.columns), axis=1)
        if not isinstance(source, pd.DataFrame) and isinstance(table.index, pd.RangeIndex) and not table.index.name:
            table = table.set_index(table.columns[0])
        return table.set_axis(as_ids(table.index, table.index.name)), ""
    layout = find_table(source)
    named, header = named_columns(layout), layout.header or []
    rows = []
    for record in layout.records:
        cells = layout.cells(record, pad=True)
        rows.append([clean(cells[own]) or np.nan for own in named])
    table = pd.DataFrame(rows, columns=[header[own] for own in named], dtype=object)
    ids = pd.Index(table.iloc[:, 0].to_numpy(na_value=""), dtype=object, name=header[0] or None)
    return table.iloc[:, 1:].set_axis(ids), layout.separator


def _by_id(source: TableSource, known: set[str]) -> tuple[pd.DataFrame, str]:
    (table, separator), name = _load(source), name_of(source)
    in_index = overlap(table.index, known)
    if overlap(table.columns, known) > in_index:
        table = table.T
    refuse_repeats(table.columns, "column names", name)
    if known and 2 * overlap(table.index, known) <= min(len(known), len(table)):
        matches = {column: overlap(as_ids(table[column].dropna()), known) for column in table}
        best = max(matches, key=lambda column: matches[column], default=None)
        if best is not None and matches[best] > 2 * overlap(table.index, known):
            others = table.drop(columns=best)
            if table.index.name not in (None, *table.columns) and plain(table.index.name) != "fid":
                others.insert(0, table.index.name, table.index.where(table.index != ""))
            table = others.set_axis(as_ids(table[best].astype(object).where(table[best].notna(), ""), best))
    if (blank := table.index == "").any():
        row = table[blank].iloc[0].dropna()
        raise InputError(f"{name} has a row without an id: {examples(row)}. Give it one, or remove the row.")
    return table, separator


def _typed(column: pd.Series, separator: str, source: str) -> pd.Series:
    """Numbers as floats. Text among measurements is refused, but a few numbers can be codes among other labels."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(float, na_value=np.nan)
        wrong = np.isinf(values)
    else:
        labels = column.astype(object).map(str, "ignore").astype(object)
        given = labels[labels.notna() & ~labels.isin(MISSING)]
        numbers = [cell for cell in given if NUMBER_LIKE.fullmatch(cell)]
        codes = all(map(str.isdigit, numbers)) and 2 * len(set(numbers)) <= len(numbers) < len(given)
        if 2 * len(numbers) <= len(given) > 0 or codes or any(map(PADDED.fullmatch, numbers)):
            labels = labels.mask(labels.isin(ABSENT))
            if labels.nunique() <= CATEGORIES:
                refuse_misspelt(labels, source)
            return labels
        values, wrong = to_numbers(labels, decimal_mark(numbers, separator, f"the column {column.name} of {source}"))
    if wrong.any():
        raise not_a_number(column.iloc[wrong.argmax()], source, column.index[wrong.argmax()], str(column.name))
    return pd.Series(values, column.index)
