"""Find a table in its records: the header below any titles, and the columns that are in use."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from bayesfactor.errors import InputError
from bayesfactor.io.files import FilePath, suffix
from bayesfactor.io.ids import clean, shape
from bayesfactor.io.numbers import MEASURED, NUMBER
from bayesfactor.io.records import COMMENTS, FIELD, Record, head_of, read_records


class Layout(NamedTuple):
    source: str
    separator: str
    header: list[str] | None  # None for bare numbers
    width: int
    head: list[list[str]]  # the cells of the first few rows
    records: Iterator[Record]  # every row, from the first

    def cells(self, record: Record, *, pad: bool = False) -> list[str]:
        cells = record[1].split(FIELD)
        if any(map(str.strip, cells[self.width :])) or (len(cells) < self.width and not pad):
            raise InputError(
                f"Line {record[0]} of {self.source} has {len(cells)} fields, but the table has {self.width} columns. "
                "Is the file cut short, or is there a separator in an unquoted cell?"
            )
        return _padded(cells, self.width)


def _reach(cells: list[str]) -> int:
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def _has_numbers(cells: list[str]) -> bool:
    return any(NUMBER.fullmatch(cell.strip()) for cell in cells[1:])


def _is_title(rows: list[list[str]], gap: bool, span: int) -> bool:
    """Whether the first of these rows stands above the header of a table of `span` columns."""
    row, below, filled = rows[0], rows[1], _filled(rows[0])
    header_below = not _has_numbers(below) and any(map(_has_numbers, rows[2:]))
    # A header can be a comment too, as NumPy writes it.
    if row[0].startswith(COMMENTS) and (filled != span or header_below or row[0][0] == "!" or below[0].startswith("#")):
        return True
    if filled >= _filled(below) and filled >= span:
        return False
    gap = gap and not _has_numbers(below)
    if filled == span - 1:  # a header may leave out the name of the ids
        return filled <= 2 and bool(row[0].strip()) and (gap or header_below or len(row) >= len(rows[-1]))
    return filled <= 2 or header_below or gap


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    """Whether the first row holds measurements where a header should be. Sample ids can be numbers too."""
    cells = [cell.strip() for cell in row[: _reach(row)]]
    if len(cells) < 2 or not cells[0] or not all(NUMBER.fullmatch(cell) or cell == "NA" for cell in cells[1:]):
        return False
    numbered = "0" in shape(cells[0]) and all(shape(other[0]) == shape(cells[0]) for other in below)
    return numbered or any(map(MEASURED.search, cells))


def _without_gct_preamble(records: Iterator[Record]) -> Iterator[Record]:
    """A GCT file starts with its version and its sizes. Version 1.3 has rows about the samples below its header."""
    start = list(islice(records, 3))
    if len(start) < 3 or not re.match(r"#1\.[23]\b", start[0][1]):
        return chain(start, records)
    sizes = start[1][1].split()
    return chain(start[2:], islice(records, int(sizes[3]) if len(sizes) > 3 and sizes[3].isdigit() else 0, None))


def find_table(path: FilePath) -> Layout:
    records, separator = read_records(path)
    records = _without_gct_preamble(records)
    head = head_of(records)
    if len(head) < 2:
        raise InputError(f"{path} is empty." if not head else f"{path} has one line, and so no rows below a header.")
    rows = [text.split(FIELD) for _, text in head]
    margin = min(next(position for position, cell in enumerate(row) if cell.strip()) for row in rows)
    rows = [row[margin:] for row in rows]
    # Titles are at the top, so the lower rows show how many fields the table has and which of them it uses.
    body = [row for row in rows if not row[0].startswith(COMMENTS)] or rows
    lower = body[len(body) // 2 :]
    fields = Counter(map(len, lower)).most_common(1)[0][0]
    typical = [row for row in lower if len(row) == fields]
    used = ["".join(column) for column in zip(*typical, strict=True)]
    start = 0
    while start < len(rows) - 2 and _is_title(rows[start:], head[start + 1][0] > head[start][0] + 1, _filled(used)):
        start += 1

    first = rows[start]
    names = [clean(cell) for cell in first[: _reach(first)]]
    if len(names) == _reach(used) - 1 and len(first) < fields:  # as R writes it
        names.insert(0, "")
    width = max(len(names), _reach(used))
    bare = suffix(path) == ".data" or (len(first) == fields and _is_data(first, rows[start + 1 :]))
    start += not bare
    return Layout(
        str(path),
        separator,
        None if bare else _padded(names, width),
        width,
        [_padded(row, width) for row in rows[start:]],
        _without_margin(chain(head[start:], records), margin, path),
    )


def _padded(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))


def _without_margin(records: Iterator[Record], margin: int, path: FilePath) -> Iterator[Record]:
    for number, text in records:
        *outside, inside = text.split(FIELD, margin)
        if any(map(str.strip, outside)):
            raise InputError(f"Line {number} of {path} has a cell to the left of the table.")
        yield number, inside


def named_columns(layout: Layout) -> list[int]:
    """The positions of the first column and of those with names. Any other must be empty."""
    if layout.header is None:
        raise InputError(f"{layout.source} has no header: its first row holds numbers. Add a row of column names.")
    for position, name in enumerate(layout.header):
        if position and not name and any(row[position].strip() for row in layout.head):
            raise InputError(f"Column {position + 1} of {layout.source} has values but no name in the header.")
    return [position for position, name in enumerate(layout.header) if name or not position]
