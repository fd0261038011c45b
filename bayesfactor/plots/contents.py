"""Everything that a result folder holds, each part read when it is first needed."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bayesfactor.association import output
from bayesfactor.association.result import SCAN_FILE, Scan, load_scan
from bayesfactor.diagnostics.result import CHECK_FILE, Check, load_check
from bayesfactor.errors import InputError, examples
from bayesfactor.io.tables import TableSource, read_table
from bayesfactor.results.fit import Fit
from bayesfactor.results.loading import load

TEXT_COLUMNS = ("component", "gene_set", "name", "trait", "level", "variant", "gene", "genes", "context", "chrom")


def result_table(source: TableSource, columns: list[str]) -> pd.DataFrame:
    """A table that another command returned or wrote, which must have these columns."""
    table = source if isinstance(source, pd.DataFrame) else read_table(source)
    table = table.reset_index(drop=not any(table.index.names))
    if absent := [name for name in columns if name not in table]:
        raise InputError(f"The table lacks the columns {examples(absent)}. It has {examples(table.columns, 12)}.")
    for name, column in table.items():
        if name in TEXT_COLUMNS:
            table[name] = column.astype(object).where(column.notna(), "").astype(str)
        elif len(column) and column.isin(["True", "False"]).all():
            table[name] = column == "True"
        elif not isinstance(source, pd.DataFrame):
            numbers = pd.to_numeric(column, errors="coerce")
            table[name] = numbers if numbers.count() == column.count() else column
    return table


class Contents:
    """The parts of a result folder, or those `given` by name. A part that is in neither is None."""

    def __init__(self, source: Fit | str | PathLike[str], **given: Any) -> None:
        self.source = source
        path = None if isinstance(source, Fit) else Path(source)
        self.folder = path.parent if path and path.is_file() else path
        self.__dict__ |= {name: part for name, part in given.items() if part is not None}

    def _file(self, name: str) -> Path | None:
        return self.folder / name if self.folder and (self.folder / name).is_file() else None

    def _table(self, name: str) -> pd.DataFrame | None:
        file = self._file(name)
        return result_table(file, ["component"]) if file and output.is_ours(file) else None

    @cached_property
    def fit(self) -> Fit:
        return self.source if isinstance(self.source, Fit) else load(self.source)

    @cached_property
    def scan(self) -> Scan | None:
        return load_scan(file) if (file := self._file(SCAN_FILE)) else None

    @cached_property
    def check(self) -> Check | None:
        return load_check(file.parent) if (file := self._file(CHECK_FILE)) else None

    @cached_property
    def enrichment(self) -> pd.DataFrame | None:
        return self._table("enrichment.tsv")

    @cached_property
    def traits(self) -> pd.DataFrame | None:
        return self._table("traits.tsv")

    @cached_property
    def followup(self) -> pd.DataFrame | None:
        return self._table("followup.tsv")

    @cached_property
    def pathway_eqtls(self) -> pd.DataFrame | None:
        return self._table("pathway_eqtls.tsv")
