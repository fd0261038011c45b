"""Read gene sets."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike

import pandas as pd

from bayesfactor.errors import InputError, examples
from bayesfactor.io.files import FilePath, lines, stem, suffix
from bayesfactor.io.ids import as_ids, clean
from bayesfactor.io.tables import TableSource, read_matrix, read_table
from bayesfactor.messages import say

GeneSets = dict[str, list[str]]
type GeneSetSource = FilePath | Mapping[str, Iterable[str]] | pd.DataFrame
Named = list[tuple[str, list[str]]]

WEIGHT = re.compile(r",-?\d+\.\d+$")  # Enrichr's libraries can follow each gene with one


def read_gene_sets(*sources: GeneSetSource | Iterable[GeneSetSource]) -> GeneSets:
    """Join GMT files, mappings from a name to its genes, and tables into one collection.

    A table has two columns, set and gene, or is genes x sets of ones and zeros. A set that is given twice counts
    once. Different sets of the same name are told apart by their collection, as in `Apoptosis (reactome)`.
    """
    distinct: dict[tuple[str, frozenset[str]], tuple[str, list[str]]] = {}
    for position, source in enumerate(_flatten(sources)):
        collection = stem(source) if isinstance(source, str | PathLike) else f"collection {position + 1}"
        for name, genes in _read(source):
            distinct.setdefault((name, frozenset(genes)), (collection, list(dict.fromkeys(genes))))
    uses, sets = Counter(name for name, _ in distinct), {}
    for (name, _), (collection, genes) in distinct.items():
        label, copy = name if uses[name] == 1 else f"{name} ({collection})", 1
        while label in sets:
            label = f"{name} ({collection}, {(copy := copy + 1)})"
        sets[label] = genes
    if shared := [name for name, count in uses.items() if count > 1]:
        say(f"Different gene sets share a name, so their collection was added to it: {examples(shared)}.")
    return sets


def _flatten(sources: Iterable) -> Iterator[GeneSetSource]:
    for source in sources:
        if isinstance(source, str | PathLike | Mapping | pd.DataFrame):
            yield source
        elif isinstance(source, Iterable):
            yield from _flatten(source)
        else:
            raise InputError(f"Gene sets must be GMT files, mappings or tables, not {source!r}.")


def _read(source: GeneSetSource) -> Named:
    if isinstance(source, Mapping):
        if single := [name for name, genes in source.items() if isinstance(genes, str)]:
            raise InputError(f"The gene set {single[0]} must be a list of genes, not one string.")
        return [(str(name), list(as_ids(genes))) for name, genes in source.items()]
    if isinstance(source, pd.DataFrame) or suffix(source) in (".csv", ".xlsx", ".parquet"):
        return _from_table(source)
    rows = [(number, _fields(line)) for number, line in enumerate(lines(source), 1) if line.strip()]
    rows = [(number, row) for number, row in rows if len(row) > 2 or not row[0].startswith(("#", "```"))]
    widths = {len(row) for _, row in rows}
    ones_and_zeros = len(rows) > 1 and all({*row[1:]} <= {"0", "1", "0.0", "1.0"} for _, row in rows[1:])
    if suffix(source) != ".gmt" and (widths == {2} or (ones_and_zeros and min(widths) > 1)):
        return _from_table(source)
    sets = [(row[0], [gene for gene in row[2:] if gene]) for _, row in rows]
    for (number, row), (name, genes) in zip(rows, sets, strict=True):
        if genes and not name:
            raise InputError(f"Line {number} of {source} has genes but no name.")
        if len(row) == 1 and len(rows) > 1 and len(re.split(r"[ ,;]+", name)) > 10:
            raise InputError(f"Line {number} of {source} has no tabs, which a GMT file needs between its fields.")
    if not any(genes for _, genes in sets):
        raise InputError(f"{source} has no gene sets. A GMT line is a name, a description and genes, between tabs.")
    if empty := [name for name, genes in sets if not genes]:
        say(f"These lines of {source} list no genes: {examples(empty)}.")
    return [(name, [WEIGHT.sub("", gene) if "," in gene else gene for gene in genes]) for name, genes in sets if genes]


def _fields(line: str) -> list[str]:
    """A spreadsheet may have quoted a cell. A description's stray quotation mark must not swallow the genes."""
    cells = (cell.strip() for cell in line.replace("\u00a0", " ").split("\t"))
    return [clean(next(csv.reader([cell]))[0] if cell[:1] == '"' == cell[-1] else cell) for cell in cells]


def _from_table(source: TableSource) -> Named:
    table = read_table(source)
    if isinstance(source, pd.DataFrame) and isinstance(source.index, pd.RangeIndex) and table.shape[1] == 2:
        table = table.set_index(table.columns[0])
    if table.shape[1] == 1 and table.index.has_duplicates:
        genes = table.iloc[:, 0].dropna()
        return [(str(name), list(as_ids(own))) for name, own in genes.groupby(level=0, sort=False)]
    matrix = read_matrix(source).fillna(0)
    if not matrix.isin([0, 1]).all(axis=None):
        raise InputError("A genes x sets table must hold only ones and zeros.")
    return [(str(name), list(matrix.index[column.to_numpy() == 1])) for name, column in matrix.items()]
