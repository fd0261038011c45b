"""Read expression into the form that `io.samples` describes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.errors import InputError, examples
from bayesfactor.io.samples import assemble
from bayesfactor.io.tables import TableSource, read_matrix, read_table
from bayesfactor.messages import say


def read_expression(
    source: Any, *, samples: TableSource | None = None, individual: str | None = None, context: str | Sequence[str] = ()
) -> xr.DataArray:
    """Read a genes x samples table, or a mapping from each tissue's name to its genes x individuals table.

    With one table, the sample sheet `samples` can give each sample's `individual` and one or two `context` columns.
    """
    if isinstance(source, xr.DataArray):
        return source
    if isinstance(source, Mapping):
        return _stack({str(name): _read(table, name) for name, table in source.items()})
    table = _read(source, "expression")
    if samples is None:
        return assemble(table.to_numpy().T, table.columns, table.index, table.columns, {})
    sheet, columns = read_table(samples), [context] if isinstance(context, str) else list(context)
    if len(unknown := table.columns.difference(sheet.index)):
        raise InputError(f"The sample sheet lacks these samples: {examples(unknown)}.")
    sheet = sheet.loc[table.columns]
    individuals = sheet[individual] if individual else table.columns
    return assemble(
        table.to_numpy().T, table.columns, table.index, individuals, {name: sheet[name] for name in columns}
    )


def _read(source: TableSource, name: str) -> pd.DataFrame:
    table = read_matrix(source)
    say(f"Read {name}: {table.shape[0]:,} genes x {table.shape[1]:,} samples.")
    return table


def _stack(tables: dict[str, pd.DataFrame]) -> xr.DataArray:
    genes = pd.Index(np.concatenate([table.index for table in tables.values()])).unique()
    individuals = np.concatenate([table.columns for table in tables.values()])
    tissues = np.repeat(list(tables), [table.shape[1] for table in tables.values()])
    values = np.empty((len(individuals), len(genes)), np.float32)
    for name, table in tables.items():
        values[tissues == name] = table.reindex(genes).to_numpy().T
    names = [f"{person}:{tissue}" for person, tissue in zip(individuals, tissues, strict=True)]
    return assemble(values, names, genes, individuals, {"tissue": tissues})
