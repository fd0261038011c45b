"""Split a delimited file or a workbook into records.

A record is a line number and one string, in which FIELD separates the cells. It is not a list of cells,
because making a Python string of every number would take longer than all the rest of reading.
"""

import csv
import datetime
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from bayesfactor.errors import InputError, require
from bayesfactor.io.files import FilePath, lines, reading, suffix

Record = tuple[int, str]
FIELD = "\x1f"
COMMENTS = ("# ", "##", "!")
MARKERS = ("```", "!series_matrix_table")  # around a pasted table, and around GEO's
CONTENT = re.compile(r"\S")  # FIELD counts as white space
HEAD_LINES = (20, 200)
HEAD_CHARACTERS = 200_000


def head_of(items: Iterator) -> list:
    """Enough lines or records to see a table's layout, but not megabytes of a wide one."""
    head, count, characters = [], 0, 0
    for item in items:
        head.append(item)
        if not (text := item if isinstance(item, str) else item[1]).startswith(COMMENTS):
            count, characters = count + 1, characters + len(text)
        if count >= HEAD_LINES[characters < HEAD_CHARACTERS]:
            break
    return head


def read_records(path: FilePath) -> tuple[Iterator[Record], str]:
    """The records that are not blank, and the separator that the file used."""
    if suffix(path) in (".xls", ".ods", ".rds", ".rda", ".rdata"):
        raise InputError(f"Cannot read {path}: save the table as TSV, CSV, xlsx or Parquet.")
    if suffix(path) in (".xlsx", ".xlsm"):
        records, separator = _workbook(path), ""
    else:
        rest = lines(path)
        head = head_of(rest)
        separator = _separator(head)
        records = _split(chain(head, rest), separator, path)
    return (record for record in records if CONTENT.search(record[1]) and not record[1].startswith(MARKERS)), separator


def _separator(head: list[str]) -> str:
    """A tab if most lines have one. Otherwise whichever gives most lines the same number of fields."""
    if head and (declared := re.fullmatch(r"sep=(.)\s*", head[0])):
        return declared[1]
    filled = [re.sub(r'"[^"]*"', "x", line) for line in head if line.strip()]
    body = [line for line in filled if not line.startswith(("#", "!"))] or filled
    body = body[len(body) // 3 :]  # titles are at the top
    common = [mark for mark in "\t;,| " if 2 * sum(mark in line.strip(" \r\n") for line in body) > len(body)]
    if not common or common[0] == "\t":
        return "\t"

    def agreement(mark: str) -> int:
        counts = Counter(line.count(mark) for line in filled if mark in line)
        return max(counts[count] + counts[count - 1] for count in list(counts))

    return max([mark for mark in common if mark != " "] or " ", key=agreement)


def _split(text: Iterable[str], separator: str, path: FilePath) -> Iterator[Record]:
    numbered = enumerate(text, 1)
    for number, line in numbered:
        if number == 1 and line.startswith("sep="):
            continue
        if '"' in line and not line.startswith(COMMENTS):
            following = (later for _, later in numbered)  # a quoted cell may run over several lines
            first = line.strip(" \r\n") + "\n" if separator == " " else line
            try:
                cells = next(
                    csv.reader(chain([first], following), delimiter=separator, skipinitialspace=True, strict=True)
                )
            except csv.Error as error:
                raise InputError(
                    f"Line {number} of {path} has a quotation mark that does not enclose a cell."
                ) from error
            yield number, FIELD.join(cells)
        elif separator == " ":
            yield number, FIELD.join(line.split())
        else:
            yield number, line.rstrip("\r\n").replace(separator, FIELD)


def _workbook(path: FilePath) -> Iterator[Record]:
    """The sheet that holds the table. Sheets of notes are passed over, but two real tables are ambiguous."""
    openpyxl = require("openpyxl", "formats")
    with reading(path) as file, file.open("rb") as handle, warnings.catch_warnings(action="ignore"):
        sheets = {}
        for sheet in openpyxl.load_workbook(handle, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs write them wrongly
            sheets[sheet.title] = [[_shown(cell) for cell in row] for row in sheet.iter_rows(values_only=True)]
    sizes = {name: sum(max(sum(map(bool, row)) - 1, 0) for row in rows) for name, rows in sheets.items()}
    tables = [name for name, size in sizes.items() if 2 * size > max(sizes.values())] or list(sheets)[:1]
    if len(tables) > 1:
        raise InputError(f"{path} has tables on the sheets {', '.join(tables)}. Save each as a file of its own.")
    rows = sheets[tables[0]]
    width = max(map(len, rows), default=0)
    return ((number, FIELD.join(row + [""] * (width - len(row)))) for number, row in enumerate(rows, 1))


def _shown(cell: object) -> str:
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return "" if cell is None else str(cell)
