"""Write files whole or not at all."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.io.common import get_handle

from bayesfactor.io.files import suffix
from bayesfactor.io.ids import defuse
from bayesfactor.io.threads import blocks


@contextmanager
def atomically(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block has finished."""
    path = Path(path)
    temporary = path.with_name(f".partial-{os.getpid()}-{path.name[-100:]}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_table(table: pd.DataFrame, path: str | PathLike[str], *, index: bool = True) -> None:
    """TSV, or CSV or a compressed file if the name says so. Floats keep six digits, and missing values are empty.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which this package's readers remove.
    """
    separator = "," if suffix(path) == ".csv" else "\t"
    special = re.compile('[\t"\r\n]' if separator == "\t" else '[,;|\t"\r\n]')

    def cell(value: object) -> str:
        if value is None:
            return ""
        text = f"{value:.6g}" if isinstance(value, float | np.floating) else defuse(str(value))
        return '"' + text.replace('"', '""') + '"' if special.search(text) else text

    def formatted(column: pd.Series | pd.Index) -> tuple[str, np.ndarray]:
        """A printf code and its values. Formatting a whole row at once is several times faster than pandas."""
        if column.dtype.kind in "iuf":
            numbers = column.to_numpy(float, na_value=np.nan)
            gaps = np.isnan(numbers)
            code = "%.16g" if ((numbers == np.rint(numbers)) | gaps).all() else "%.6g"  # positions keep every digit
            if not gaps.any():
                return code, numbers
            return "%s", np.array(["" if number != number else code % number for number in numbers.tolist()], object)
        return "%s", np.array([cell(value) for value in column.to_numpy(object, na_value=None)], object)

    levels = [table.index.get_level_values(level) for level in range(table.index.nlevels * index)]
    columns = [formatted(column) for column in (*levels, *(own for _, own in table.items()))]
    header = separator.join(cell(name) for name in (*(level.name for level in levels), *table.columns))
    row = separator.join(code for code, _ in columns) + "\n"
    with atomically(path) as temporary, get_handle(temporary, "w", encoding="utf-8", compression="infer") as opened:
        opened.handle.write(header + "\n")
        for part in blocks(len(table), len(columns)):
            cells = zip(*(values[part].tolist() for _, values in columns), strict=True)
            opened.handle.write("".join([row % own for own in cells]))
