"""Read a table of numbers, with its ids and any columns of annotation."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from os import PathLike
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError, examples, require
from bayesfactor.io.files import FilePath, reading, suffix
from bayesfactor.io.ids import as_ids, clean, plain, shape
from bayesfactor.io.layout import Layout, find_table, named_columns
from bayesfactor.io.numbers import MEASURED, MISSING, NUMBER_LIKE, decimal_mark, not_a_number, to_numbers
from bayesfactor.io.records import FIELD, Record
from bayesfactor.io.threads import in_threads
from bayesfactor.messages import say

type TableSource = FilePath | pd.DataFrame

CHUNK_CHARACTERS = 1_000_000
INSPECTED_COLUMNS = 100
INSPECTED_ROWS = 200
TOTALS = ("total", "totals", "grandtotal", "sum")
# These describe a gene even where they hold numbers. featureCounts, BED and GCT files use them.
ANNOTATION = re.compile(
    r"(gene|feature|transcript|phenotype|probe|entrez|entrezgene|ensembl|hgnc)?"
    r"(ids?|name|symbol|description|type|biotype|length)|entrez|chr|chrom|chromosome|start|end|stop|strand|pid|gid|tss"
)


class Matrix(NamedTuple):
    source: str
    values: np.ndarray  # rows x columns, float32; sparse from some containers
    rows: pd.DataFrame  # indexed by id, with any annotation as columns
    columns: pd.DataFrame
    in_rows: str | None = None  # "genes" or "samples", where the format says

    def transposed(self) -> Matrix:
        other = {"genes": "samples", "samples": "genes", None: None}[self.in_rows]
        return Matrix(self.source, self.values.T, self.columns, self.rows, other)


def numbered(prefix: str, count: int) -> pd.DataFrame:
    return pd.DataFrame(index=as_ids(f"{prefix}{position + 1}" for position in range(count)))


def in_memory(source: TableSource) -> pd.DataFrame | None:
    """The table, unless it has to be parsed from text."""
    if isinstance(source, pd.DataFrame):
        return source
    if not isinstance(source, str | PathLike):
        raise InputError(f"Expected a file name or a DataFrame, not a {type(source).__name__}.")
    if suffix(source) not in (".parquet", ".pq"):
        return None
    require("pyarrow", "formats")
    with reading(source) as file:
        return pd.read_parquet(file)


def name_of(source: object) -> str:
    return str(source) if isinstance(source, str | PathLike) else "The table"


def load_matrix(source: TableSource, *, unlabelled: bool = False) -> Matrix:
    """With `unlabelled`, a file of bare numbers is taken as individuals x genes."""
    if (table := in_memory(source)) is not None:
        matrix = _from_frame(table, name_of(source))
    else:
        matrix = _from_text(find_table(source), unlabelled)
    if 0 in matrix.values.shape:
        raise InputError(f"{matrix.source} has no {'columns of numbers' if len(matrix.rows) else 'rows'}.")
    if plain(matrix.rows.index[-1]) in TOTALS and len(matrix.rows) > 1:
        sums = np.nansum(matrix.values[:-1], 0, dtype=float)
        if np.isclose(matrix.values[-1], sums, 1e-3, 1e-2)[~np.isnan(matrix.values[-1])].all():
            say(f"Left out the row of totals in {matrix.source}.")
            matrix = matrix._replace(values=matrix.values[:-1], rows=matrix.rows.iloc[:-1])
    return matrix


def _is_text(cells: Sequence[str]) -> bool:
    """A column of words. One word among numbers is a mistake, which parsing will report."""
    words = 0
    for cell in map(str.strip, cells):
        if NUMBER_LIKE.fullmatch(cell):
            return False
        words += cell not in MISSING and not cell.startswith("#")
    return words > 1


def _label_columns(
    names: list[str], texts: list[int], first: Sequence[str], source: str
) -> tuple[list[int], str | None]:
    """The positions of the ids and then of the annotation, given the `texts` columns and the `first` one's cells."""
    keys, leading = [plain(name) for name in names[:12]], 1
    while leading < len(keys) and (leading in texts or ANNOTATION.fullmatch(keys[leading])):
        leading += 1
    trailing = len(names)
    while trailing > leading and (trailing - 1 in texts or ANNOTATION.fullmatch(plain(names[trailing - 1]))):
        trailing -= 1
    labels = sorted({*range(leading), *texts, *range(trailing, len(names))})
    if len(keys) > 4 and keys[0] in ("chr", "chrom", "chromosome") and "start" in keys[1] and "end" in keys[2]:
        return [3, *sorted({*labels, 1, 2} - {3})], "genes"
    counted = not names[0] and list(first) in ([str(row + base) for row in range(len(first))] for base in (0, 1))
    if counted and 1 in labels and (ANNOTATION.fullmatch(keys[1]) or re.search("gene|sample|id$", keys[1])):
        return [1, *labels[2:], 0], None
    like_next = len(names) > 1 and "0" in shape(names[0]) and shape(names[0]) == shape(names[1])
    if first and all(map(NUMBER_LIKE.fullmatch, first)) and (like_next or any(map(MEASURED.search, first))):
        if not texts:
            raise InputError(f"{source} has no column of ids: its first column, {names[0]}, holds values.")
        return texts, None
    return labels, "genes" if {"description", "strand"} & set(keys[1:leading]) else None


def _labels(cells: pd.DataFrame, source: str) -> pd.DataFrame:
    """Index the annotation by its first column."""
    ids = pd.Index(cells.iloc[:, 0].to_numpy(), dtype=object, name=cells.columns[0] or None)
    notes = cells.iloc[:, 1:].set_axis(ids).loc[:, lambda own: (own.columns != "") & ~own.columns.duplicated()]
    if len(notes.columns):
        say(f"Read these columns of {source} as annotation: {examples(notes.columns)}.")
    return notes


def _from_frame(table: pd.DataFrame, source: str) -> Matrix:
    if isinstance(table.index, pd.MultiIndex) or isinstance(table.columns, pd.MultiIndex):
        raise InputError(f"{source} has several levels of labels. Give each row and each column one id.")
    names = [str(table.index.name or ""), *as_ids(table.columns)]
    others = [position for position, kind in enumerate(table.dtypes) if not pd.api.types.is_numeric_dtype(kind)]
    texts = [own + 1 for own in others if _is_text([str(cell) for cell in table.iloc[:INSPECTED_ROWS, own]])]
    unindexed = isinstance(table.index, pd.RangeIndex) and not names[0] and table.iloc[:, :1].notna().any(axis=None)
    if unindexed and (others[:1] == [0] or re.search("^gene$|id$", plain(names[1]))):
        return _from_frame(table.iloc[:, 1:].set_axis(as_ids(table.iloc[:, 0], names[1])), source)
    labels, in_rows = _label_columns(names, texts, [f"#{label}" for label in table.index[:1]], source)
    cells = {own: as_ids(table.iloc[:, own - 1] if own else table.index) for own in labels}
    rows = _labels(pd.DataFrame(cells).set_axis([names[own] for own in labels], axis=1), source)
    kept = np.setdiff1d(np.arange(len(table.columns)), np.array(labels) - 1)
    numbers = table.iloc[:, kept] if len(labels) > 1 else table
    for position in np.flatnonzero(np.isin(kept, others)):
        values, wrong = to_numbers(numbers.iloc[:, position])
        if wrong.any():
            row = wrong.argmax()
            raise not_a_number(numbers.iloc[row, position], source, rows.index[row], numbers.columns[position])
        numbers = numbers.copy(deep=False)
        numbers.isetitem(position, values)
    columns = pd.DataFrame(index=as_ids(numbers.columns, table.columns.name))
    with np.errstate(over="ignore"):
        return checked(Matrix(source, numbers.to_numpy(np.float32, na_value=np.nan), rows, columns, in_rows))


def checked(matrix: Matrix) -> Matrix:
    values = matrix.values
    if np.isinf([np.fmin.reduce(values, None, initial=0), np.fmax.reduce(values, None, initial=0)]).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise not_a_number(values[row, column], matrix.source, matrix.rows.index[row], matrix.columns.index[column])
    return matrix


def _from_text(layout: Layout, unlabelled: bool) -> Matrix:
    head = list(zip(*layout.head, strict=True))
    if layout.header is None and unlabelled and not _is_text(head[0]):
        columns = numbered("gene", layout.width)
        _, values = _read_rows(layout, [], list(range(layout.width)), list(columns.index))
        return Matrix(layout.source, values, numbered("individual", len(values)), columns, "samples")
    named, names = named_columns(layout), layout.header or []
    labels, in_rows = _label_columns(names, [own for own in named if _is_text(head[own])], head[0], layout.source)
    if not (measured := sorted(set(named) - set(labels))):
        raise InputError(f"{layout.source} has no columns of numbers. Its header is {examples(names)}.")
    cells, values = _read_rows(layout, labels, measured, names)
    rows = _labels(pd.DataFrame(cells, columns=[names[own] for own in labels], dtype=object), layout.source)
    return Matrix(layout.source, values, rows, pd.DataFrame(index=as_ids(names[own] for own in measured)), in_rows)


def _read_rows(layout: Layout, labels: list[int], measured: list[int], names: list[str]) -> tuple[list, np.ndarray]:
    """The text in the columns `labels`, and the numbers in the columns `measured`."""
    inspected = (row[own] for row in layout.head for own in measured[:INSPECTED_COLUMNS])
    decimal = decimal_mark(inspected, layout.separator, layout.source)
    apart = sorted(set(range(layout.width)) - set(measured), reverse=True)
    parser = _Parser(layout, labels, apart, [names[own] for own in measured], decimal)
    cells, numbers = [], bytearray()  # it grows in place, where joining arrays would need the memory twice
    for own, block in in_threads(parser.parse, _chunks(layout.records)):
        cells += own
        numbers += block.data
    return cells, np.frombuffer(numbers, np.float32).reshape(len(cells), -1)


def _chunks(records: Iterator[Record]) -> Iterator[list[Record]]:
    chunk, size = [], 0
    for record in records:
        chunk.append(record)
        if (size := size + len(record[1])) > CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


class _Parser(NamedTuple):
    layout: Layout
    labels: list[int]
    apart: list[int]  # the columns that hold no numbers, from the last
    columns: list[str]
    decimal: str

    def parse(self, chunk: list[Record]) -> tuple[list[list[str]], np.ndarray]:
        """The labels and the numbers of some rows."""
        labels, numbers = [], []
        for number, text in chunk:
            if text.count(FIELD) != self.layout.width - 1:
                text = FIELD.join(self.layout.cells((number, text)))
            cells = text.split(FIELD, self.apart[0] + 1 if self.apart else 0)
            labels.append([clean(cells[own]) for own in self.labels])
            if self.labels and not labels[-1][0]:
                raise InputError(f"Line {number} of {self.layout.source} has no id. Give it one, or remove the line.")
            for own in self.apart:
                del cells[own]
            numbers += cells
        text = FIELD.join(numbers) + FIELD
        try:
            values = self._one_column(text)
            if len(values) == len(chunk) * len(self.columns) and not np.isinf(values).any():
                return labels, values.reshape(len(chunk), -1)
        except ValueError:
            pass
        # Look at each cell, to name the wrong one. Some, such as "NA " or a typographic minus, only need tidying.
        cells = text.split(FIELD)[:-1]
        values, wrong = to_numbers(cells, self.decimal)
        if (wrong := wrong | (np.abs(values) > np.finfo(np.float32).max)).any():
            row, column = divmod(int(wrong.argmax()), len(self.columns))
            place = f"{labels[row][0]} (line {chunk[row][0]})" if self.labels else str(chunk[row][0])
            raise not_a_number(cells[wrong.argmax()], self.layout.source, place, self.columns[column])
        return labels, values.astype(np.float32).reshape(len(chunk), -1)

    def _one_column(self, text: str) -> np.ndarray:
        """pandas has a cost for each column, so it gets all the cells as one. Wide tables then read as fast as tall."""
        options = {"sep": "\x1e", "lineterminator": FIELD, "quoting": csv.QUOTE_NONE, "skip_blank_lines": False}
        missing = {"na_values": MISSING, "keep_default_na": False}
        table = pd.read_csv(
            io.BytesIO(text.encode()),
            names=[0],
            dtype=float,
            decimal=self.decimal,
            low_memory=False,
            **options,
            **missing,
        )
        with np.errstate(over="ignore"):
            return table[0].to_numpy(np.float32)
