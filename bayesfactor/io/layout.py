"""Find a table in its records: the header below any titles, and the columns that are in use."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from bayesfactor.errors import InputError
from bayesfactor.io.files import FilePath, suffix
from bayesfactor.io.ids import clean
from bayesfactor.io.numbers import NUMBER
from bayesfactor.io.records import FIELD, Record, head_of, read_records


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
        return cells[: self.width] + [""] * (self.width - len(cells))


def _reach(cells: list[str]) -> int:
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def _has_numbers(cells: list[str]) -> bool:
    return any(NUMBER.fullmatch(cell.strip()) for cell in cells[1:])


def _is_title(rows: list[list[str]], gap: bool, span: int) -> bool:
    """Whether the first of these rows stands above the header of a table of `span` columns."""
    row, below, filled = rows[0], rows[1], _filled(rows[0])
    if row[0].startswith(("# ", "##", "!")) and (filled != span or below[0].startswith("#")):
        return True
    if filled >= _filled(below) and filled >= span:
        return False
    header_below = not _has_numbers(below) and any(map(_has_numbers, rows[2:]))
    if filled == span - 1:  # a header may leave out the name of the ids
        return filled <= 2 and bool(row[0].strip()) and (gap or header_below or len(row) >= len(rows[-1]))
    return filled <= 2 or header_below or gap


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    """Whether the first row holds measurements where a header should be. Sample ids can be numbers too."""
    cells = [cell.strip() for cell in row[: _reach(row)]]
    if len(cells) < 2 or not cells[0] or not all(NUMBER.fullmatch(cell) or cell == "NA" for cell in cells[1:]):
        return False
    shape = re.sub(r"\d+", "0", cells[0])
    numbered = "0" in shape and all(re.sub(r"\d+", "0", other[0].strip()) == shape for other in below)
    measured = any(re.search(r"^-\d*[.,]|[.,]\d{3}", cell) for cell in cells)
    return measured or (numbered and len(cells) == len(below[0]))


def find_table(path: FilePath) -> Layout:
    rest, separator = read_records(path)
    head = head_of(rest)
    if head and (gct := re.match(r"#1\.([23])\b", head[0][1])) and len(head) > 2:
        # Version 1.3 has rows about the samples below its header, and counts them in its second line.
        counts = head[1][1].split()
        rest = chain(head[3:], rest)
        for _ in range(int(counts[3]) if gct[1] == "3" and len(counts) > 3 and counts[3].isdigit() else 0):
            next(rest, None)
        head = [head[2], *head_of(rest)]
    if len(head) < 2:
        raise InputError(f"{path} is empty." if not head else f"{path} has one line, and so no rows below a header.")
    rows = [text.split(FIELD) for _, text in head]
    last = rows[len(rows) // 2 :]
    margin = min(next(position for position, cell in enumerate(row) if cell.strip()) for row in rows)
    fields = Counter(map(len, last)).most_common(1)[0][0]
    reach = max(_reach(row) for row in last if len(row) == fields)
    span = sum(
        any(cell.strip() for cell in column) for column in zip(*(r for r in last if len(r) == fields), strict=True)
    )
    start = 0
    while start < len(rows) - 2 and _is_title(rows[start:], head[start + 1][0] > head[start][0] + 1, span):
        start += 1

    header: list[str] | None = [clean(cell) for cell in rows[start][margin : _reach(rows[start])]]
    assert header is not None
    if _reach(rows[start]) == reach - 1 and len(rows[start]) < fields:  # as R writes it
        header.insert(0, "")
    width = max(len(header), reach - margin)
    if suffix(path) == ".data" or (
        len(rows[start]) == fields and _is_data(rows[start][margin:], [row[margin:] for row in rows[start + 1 :]])
    ):
        header, start = None, start - 1
    else:
        header += [""] * (width - len(header))
    records = chain(head[start + 1 :], rest)
    trimmed = _without_margin(records, margin, path) if margin else records
    cells = [(row[margin:] + [""] * width)[:width] for row in rows[start + 1 :]]
    return Layout(str(path), separator, header, width, cells, trimmed)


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
