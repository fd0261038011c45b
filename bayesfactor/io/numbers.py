"""Tell numbers from text, and read them with the right decimal mark."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError

ABSENT = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL")
MISSING = (*ABSENT, "na", "NAN", "null", "None", ".")  # only among numbers, since None can be a treatment
NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE)
# What a person would take for a number, whether or not it can be read safely.
NUMBER_LIKE = re.compile(
    rf"{NUMBER.pattern}|[-\u2212(]?(\d{{1,3}}([.,'\s]\d{{3}})+|\d+)([.,]\d+)?\s?[-)%]?", re.IGNORECASE
)
MEASURED = re.compile(r"^-\d*[.,]|[.,]\d{3}")  # no id or time point looks like this
THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([.,]\d{3})+")
WHOLE_SHARE = 0.1


def decimal_mark(cells: Iterable[str], separator: str, source: str) -> str:
    """A comma or a point. Where the mark could as well separate thousands, as in 1,234, nothing is guessed."""
    numbers = [cell for cell in map(str.strip, cells) if NUMBER.fullmatch(cell)]
    commas, points = ([cell for cell in numbers if mark in cell] for mark in ",.")
    if len(commas) <= len(points) and (separator != ";" or not numbers):
        return "."
    mark, marked = (",", commas) if len(commas) >= len(points) else (".", points)
    mixed = len(marked) < (1 - WHOLE_SHARE) * len(numbers)
    if marked and all(map(THOUSANDS.fullmatch, marked)) and (separator != ";" or mixed):
        raise InputError(
            f"In {source}, {marked[0]} could have a decimal mark or a thousands separator. "
            "Save the numbers without thousands separators, as TSV or CSV with decimal points."
        )
    return mark


def to_numbers(cells: Iterable[object], decimal: str = ".") -> tuple[np.ndarray, np.ndarray]:
    """The values, with NaN for missing ones, and which cells are neither missing nor finite numbers."""
    text = pd.Series(list(cells), dtype=object).map(lambda cell: "" if pd.isna(cell) else str(cell).strip())
    marks = str.maketrans({"\u2212": "-"} | ({",": ".", ".": "?"} if decimal == "," else {}))
    values = pd.to_numeric(text.map(lambda cell: cell.translate(marks)), errors="coerce").to_numpy(
        float, na_value=np.nan
    )
    return values, ~np.isfinite(values) & ~text.isin(MISSING).to_numpy()


def not_a_number(cell: object, source: str, row: str, column: str) -> InputError:
    shown = str(cell).strip()
    advice = "Write it as a plain number such as -1234.5" if NUMBER_LIKE.fullmatch(shown) else "Correct it"
    if "inf" in shown.lower() and NUMBER.fullmatch(shown):
        advice = "Take logs after adding a pseudocount"
    return InputError(
        f"{source}, row {row}, column {column}: {shown[:60]!r} is not a finite number. "
        f"{advice}, or leave the cell empty if the value is missing."
    )
