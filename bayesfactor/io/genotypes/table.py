"""A plain variants x samples table of allele counts."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError, examples
from bayesfactor.io.annotations import CHROM_NAMES, first_column, whole_numbers
from bayesfactor.io.genotypes.base import UNKNOWN, Block, Calls, Genotypes
from bayesfactor.io.tables import TableSource, read_matrix, read_table
from bayesfactor.messages import say

MAX_PLOIDY = 8
ROUNDING = 0.01  # imputed dosages can stray this far outside their range


class Table(Genotypes):
    """Unless the variants table names them, the effect allele is called 1 and the other allele 0."""

    def __init__(self, source: TableSource, variants: TableSource | None) -> None:
        table, name = read_matrix(source), "the genotype table" if isinstance(source, pd.DataFrame) else source
        super().__init__(name, table.columns)
        self.values, self.count = table.to_numpy(), len(table)
        low, high = np.fmin.reduce(self.values, None, initial=0), np.fmax.reduce(self.values, None, initial=0)
        if low < -ROUNDING or high > MAX_PLOIDY:
            raise InputError(
                f"{name} has values from {low:g} to {high:g}. It must hold allele counts (0 and 1, or 0 to 2), with "
                "missing calls empty or NA, and positions in a table of their own (--variants)."
            )
        self.ploidy = max(float(np.ceil(high - ROUNDING)), 1)
        unknown = {"chrom": UNKNOWN, "pos": -1, "effect_allele": "1", "other_allele": "0"}
        self.labels = pd.DataFrame({"variant": table.index.to_numpy(), **unknown})
        if variants is not None:
            self.labels = self.labels.assign(**_positions(variants, table.index))

    def _blocks(self, columns: np.ndarray, size: int) -> Iterator[Block]:
        def decode(start: int, rows: np.ndarray) -> Calls:
            return Calls(self.values[start + rows].take(columns, 1), self.ploidy)

        for start in range(0, len(self.values), size):
            yield self.labels.iloc[start : start + size].copy(), partial(decode, start)


def _positions(source: TableSource, ids: pd.Index) -> dict[str, np.ndarray]:
    table = read_table(source)
    chrom, pos = first_column(table, CHROM_NAMES), first_column(table, ("pos", "position", "bp", "start"))
    if chrom is None or pos is None:
        raise InputError(f"The variants table needs ids, then columns chrom and pos. It has {examples(table.columns)}.")
    if table.index.has_duplicates:
        raise InputError(f"The variants table repeats {examples(table.index[table.index.duplicated()])}.")
    absent = ids[~ids.isin(table.index)]
    if len(absent) == len(ids):
        raise InputError(f"The genotypes have ids such as {examples(ids)}; the variants table {examples(table.index)}.")
    if len(absent):
        say(f"{len(absent):,} variants have no position: {examples(absent)}.")
    columns = {"chrom": (chrom.dropna().astype(str), UNKNOWN), "pos": (whole_numbers(pos.dropna()), -1)}
    effect, other = (
        first_column(table, ("effect_allele", "alt", "a1")),
        first_column(table, ("other_allele", "ref", "a2")),
    )
    if effect is not None and other is not None:
        columns |= {
            "effect_allele": (effect.dropna().astype(str), "1"),
            "other_allele": (other.dropna().astype(str), "0"),
        }
    return {name: column.reindex(ids, fill_value=fill).to_numpy() for name, (column, fill) in columns.items()}
