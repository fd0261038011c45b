"""Ids are text. These are the few changes and checks that they get."""

import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

from bayesfactor.errors import InputError, examples

# What a spreadsheet would run, after any apostrophes that defuse it. A lone sign and a plain number are harmless.
FORMULA = re.compile(r"'*\s*(?![+-][\d.]*\Z)[=+@-]")


def defuse(cell: str) -> str:
    return "'" + cell if FORMULA.match(cell) else cell


def clean(cell: str) -> str:
    """A file's cell without its padding, with accents in one encoding, and with `defuse` undone."""
    cell = unicodedata.normalize("NFC", cell.strip())
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def as_ids(labels: Iterable[object], name: str | None = None) -> pd.Index:
    """Labels from memory, as they would read from a file."""
    return pd.Index([unicodedata.normalize("NFC", str(label)) for label in labels], dtype=object, name=name)


def plain(name: object) -> str:
    """A column's name without case or punctuation, to compare with conventional names."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def shape(name: str) -> str:
    """What ids from one series have in common: `S0` for S1 and S12."""
    return re.sub(r"\d+", "0", name.strip())


def overlap(ids: Iterable[str], known: set[str] | frozenset[str]) -> int:
    return len(known.intersection(ids))


def refuse_repeats(ids: pd.Index, kind: str, source: str) -> None:
    if ids.has_duplicates:
        raise InputError(f"{source} repeats these {kind}: {examples(ids[ids.duplicated()].unique())}.")


def refuse_misspelt(levels: pd.Series, source: str) -> None:
    """`Liver` beside `liver` would silently split a group. Two letters may be a genotype, such as Aa beside AA."""
    seen: dict[str, str] = {}
    for level in map(str, levels.dropna().unique()):
        key = " ".join(unicodedata.normalize("NFKC", level).casefold().rstrip(".").split())
        if seen.setdefault(key, level) != level and len(key) != 2:
            raise InputError(
                f"The column {levels.name} of {source} has both {seen[key]!r} and {level!r}. "
                "Spell them alike, or make them clearly different."
            )
