"""How the command line names and reads expression files."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from bayesfactor.errors import InputError


def add_reading_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading expression")
    group.add_argument("--samples", metavar="SHEET", help="a sample sheet, for one file that holds every context")
    group.add_argument("--individual", metavar="COLUMN", help="the sheet's column that names the individual")
    group.add_argument(
        "--context", metavar="COLUMN", action="append", default=[], help="its tissue or time column; up to two"
    )


def reading_options(arguments: Namespace) -> dict[str, Any]:
    """The keywords of `read_expression`."""
    return {"samples": arguments.samples, "individual": arguments.individual, "context": arguments.context}


def split_name(argument: str) -> tuple[str | None, str]:
    """NAME=FILE, or a FILE whose own path may hold an equals sign."""
    name, separator, path = argument.partition("=")
    return (name, path) if separator and name and not Path(argument).exists() else (None, argument)


def expression_source(arguments: list[str]) -> str | dict[str, str]:
    """One plain file, or each context's file by name. A file without a name gives its own."""
    pairs = [split_name(argument) for argument in arguments]
    if len(pairs) == 1 and pairs[0][0] is None:
        return pairs[0][1]
    named = {name or Path(path.removesuffix(".gz")).stem: path for name, path in pairs}
    if len(named) < len(pairs):
        raise InputError("Two files have the same name. Give each its own, as NAME=FILE.")
    return named
