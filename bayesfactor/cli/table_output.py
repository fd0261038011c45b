"""The --out of a command whose result is one table."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from bayesfactor.cli import options
from bayesfactor.errors import InputError
from bayesfactor.messages import say

if TYPE_CHECKING:
    import pandas as pd


def add_options(parser: ArgumentParser, *, required: bool = False) -> None:
    text = "the table to write" + " (default: print it)" * (not required)
    parser.add_argument("--out", required=required, metavar="TABLE", help=text)
    options.add_overwrite(parser)


def claim(arguments: Namespace) -> None:
    """Make sure, before any work, that the table would replace nothing unasked."""
    if arguments.out is None:
        return
    path = Path(arguments.out)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.exists() and not arguments.overwrite:
        raise InputError(f"{path} exists already. Choose another name, or pass --overwrite.")
    path.parent.mkdir(parents=True, exist_ok=True)


def write(table: pd.DataFrame, arguments: Namespace) -> None:
    from bayesfactor.io.ids import defuse
    from bayesfactor.io.writing import write_table

    if arguments.out is None:
        flat = table.reset_index().rename(columns=lambda name: defuse(str(name)))
        for name in flat.select_dtypes(exclude=["number", "bool"]):
            flat[name] = flat[name].map(lambda cell: defuse(str(cell)), "ignore")
        flat.to_csv(sys.stdout, sep="\t", index=False, float_format="%.6g", lineterminator="\n")
    else:
        write_table(table, arguments.out)
        say(f"Wrote {arguments.out}.")
