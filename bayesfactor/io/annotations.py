"""Where genes lie, and which genes are alike."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError, examples
from bayesfactor.io.files import lines, suffix
from bayesfactor.io.gene_ids import unversioned
from bayesfactor.io.tables import TableSource, read_table
from bayesfactor.messages import say

CHROM_NAMES = ("chrom", "chr", "chromosome", "seqname", "seqnames", "chromosome_name", "chromosome/scaffold name")
START_NAMES = ("start", "start_position", "gene start (bp)", "tss", "pos", "position")
END_NAMES = ("end", "stop", "end_position", "gene end (bp)")
SYMBOL_NAMES = ("symbol", "gene_name", "gene name", "name", "hgnc_symbol", "external_gene_name")


def first_column(table: pd.DataFrame, names: Iterable[str]) -> pd.Series | None:
    """The first of `names` that the table has, in any case."""
    present = {str(column).lower().lstrip("#"): column for column in table.columns}
    return next((table[present[name]] for name in names if name in present), None)


def whole_numbers(column: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce")
    if not np.isfinite(numbers).all():
        raise InputError(f"Positions must be numbers, not {examples(column[~np.isfinite(numbers)])}.")
    return numbers.astype(np.int64)


def chromosome_key(chromosomes: Any) -> np.ndarray:
    """Names in a form that can be compared across files: chr1, 01 and 1 are all 1."""
    codes, names = pd.factorize(np.asarray(chromosomes, object), use_na_sentinel=False)
    keys = [str(name).upper().removeprefix("CHR").lstrip("0") or "0" for name in names]
    return np.array([{"MT": "M"}.get(key, key) for key in keys], object)[codes]


def read_gene_positions(source: TableSource) -> pd.DataFrame:
    """Each gene's `chrom`, `start`, `end` (from 1, inclusive) and `symbol`, from a table, BED, GTF or GFF3."""
    kind = "" if isinstance(source, pd.DataFrame) else suffix(source)
    if kind in (".gtf", ".gff", ".gff3"):
        table = _from_gtf(source)
    else:
        table = _from_bed(source) if kind == ".bed" else read_table(source)
    chrom, start, end, symbol = (first_column(table, n) for n in (CHROM_NAMES, START_NAMES, END_NAMES, SYMBOL_NAMES))
    if chrom is None or start is None:
        raise InputError(
            f"Gene positions need ids, then chrom, start and end. The table has {examples(table.columns)}."
        )
    columns = {"chrom": chrom, "start": start, "end": start if end is None else end}
    genes = pd.DataFrame({**columns, "symbol": "" if symbol is None else symbol.fillna("")}).dropna()
    if genes.empty:
        raise InputError("The gene positions hold no gene.")
    ends = whole_numbers(genes["start"]), whole_numbers(genes["end"])
    genes = genes.assign(chrom=genes["chrom"].astype(str), start=np.minimum(*ends), end=np.maximum(*ends))
    # A gene listed several times, as by transcript, spans all its rows on the first chromosome named.
    genes = genes[genes["chrom"] == genes.groupby(level=0)["chrom"].transform("first")]
    rules = {"chrom": "first", "start": "min", "end": "max", "symbol": "first"}
    return genes.groupby(level=0, sort=False).agg(rules).rename_axis("gene")


def _read_fields(path: Any, count: int) -> pd.DataFrame:
    """The first fields of each line of a headerless format. Track lines are shorter, and drop out."""
    rows = (line.rstrip("\r\n").split("\t", count)[:count] for line in lines(path) if not line.startswith("#"))
    fields = pd.DataFrame([row for row in rows if len(row) == count])
    if fields.empty:
        raise InputError(f"{path} has no line of {count} tab-separated fields.")
    return fields


def _from_bed(path: Any) -> pd.DataFrame:
    fields = _read_fields(path, 4).set_index(3)
    return pd.DataFrame({"chrom": fields[0], "start": whole_numbers(fields[1]) + 1, "end": fields[2]})


def _from_gtf(path: Any) -> pd.DataFrame:
    fields = _read_fields(path, 9)
    is_gene = fields[2].str.endswith("gene")
    fields = fields[is_gene] if is_gene.any() else fields

    def attribute(*names: str) -> pd.Series:
        first, second = (fields[8].str.extract(rf'(?:^|;)\s*{name}[ =]"?([^";]+)', expand=False) for name in names)
        return first.where(first.notna(), second)

    columns = {"chrom": fields[0], "start": fields[3], "end": fields[4], "symbol": attribute("gene_name", "Name")}
    return pd.DataFrame({**columns, "gene": attribute("gene_id", "ID")}).dropna(subset="gene").set_index("gene")


def gene_rows(positions: pd.DataFrame, genes: pd.Index) -> np.ndarray:
    """Each gene's row of `positions`, or -1: by id, by Ensembl id less its version, or by an unambiguous symbol."""
    rows = np.full(len(genes), -1)
    for keys, wanted in (
        (positions.index, genes),
        (unversioned(positions.index), unversioned(genes)),
        (pd.Index(positions["symbol"]), genes),
    ):
        single = np.flatnonzero(~keys.duplicated(keep=False))
        rows = np.where(rows < 0, np.append(single, -1)[keys[single].get_indexer(wanted)], rows)
    return rows


def locate_genes(positions: pd.DataFrame, genes: pd.Index) -> pd.DataFrame:
    """The positions of those `genes` that have one, under the same ids."""
    rows = gene_rows(positions, genes)
    if len(genes) and (rows < 0).all():
        raise InputError(f"The fit has genes such as {examples(genes)}, and the positions {examples(positions.index)}.")
    if (rows < 0).any():
        say(f"{(rows < 0).sum():,} of {len(genes):,} genes have no position: {examples(genes[rows < 0])}.")
    return positions.iloc[rows[rows >= 0]].set_axis(genes[rows >= 0].rename("gene"))


def read_gene_pairs(source: TableSource) -> pd.DataFrame:
    """Homologs or cross-mappable genes, from the first two columns of a table, with each pair in both orders.

    The header counts as a pair too, since published lists have none, and column names match no gene.
    """
    if isinstance(source, pd.DataFrame):
        table = source if source.shape[1] > 1 else source.reset_index()
        pairs = table.iloc[:, :2].dropna().astype(str).to_numpy()
    elif suffix(source) in (".csv", ".xlsx", ".parquet"):
        return read_gene_pairs(read_table(source).reset_index())
    else:
        pairs = _read_fields(source, 2).to_numpy()
    return pd.DataFrame(np.concatenate([pairs, pairs[:, ::-1]]), columns=["gene", "homolog"]).drop_duplicates()
