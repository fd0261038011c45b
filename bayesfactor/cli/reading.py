"""How the command line names and reads expression files."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any

from bayesfactor.errors import InputError

# Each is a keyword of `read_expression`.
OPTIONS: dict[str, dict[str, Any]] = {
    "samples": {"metavar": "SHEET", "help": "a sample sheet, for one file that holds every context"},
    "individual": {"metavar": "COLUMN", "help": "the sheet's or AnnData's column that names the individual"},
    "context": {"metavar": "COLUMN", "action": "append", "default": [], "help": "its tissue or time column; up to two"},
    "orientation": {"choices": ("genes-in-rows", "samples-in-rows"), "help": "for a table whose ids do not tell"},
    "gene_map": {"metavar": "FILE|COLUMN", "help": "new gene ids: a GTF, two columns of ids, or an annotation column"},
    "layer": {"metavar": "NAME", "help": "an AnnData's layer, X or raw (default: counts, if there is one)"},
    "pseudobulk": {
        "action": BooleanOptionalAction,
        "help": "pool the cells of each individual and context (default: for an AnnData of cells)",
    },
    "min_cells": {"type": int, "metavar": "N", "help": "leave out smaller pools (default: at most 10)"},
    "n_individuals": {"type": int, "metavar": "N", "help": "rows for each context in the original SDA program's input"},
}


def add_reading_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading expression")
    for name, rule in OPTIONS.items():
        group.add_argument("--" + name.replace("_", "-"), **rule)


def reading_options(arguments: Namespace) -> dict[str, Any]:
    """The keywords of `read_expression` that were given."""
    return {name: value for name in OPTIONS if (value := getattr(arguments, name)) not in (None, [])}


def split_name(argument: str) -> tuple[str | None, str]:
    """NAME=FILE, or a FILE whose own path may hold an equals sign."""
    name, separator, path = argument.partition("=")
    return (name, path) if separator and name and not Path(argument).exists() else (None, argument)


def expression_source(arguments: list[str]) -> str | dict[str, str]:
    """One plain file, or each context's file by name. A file without a name gives its own."""
    from bayesfactor.io.files import stem

    pairs = [split_name(argument) for argument in arguments]
    if len(pairs) == 1 and pairs[0][0] is None:
        return pairs[0][1]
    named = {name or stem(path): path for name, path in pairs}
    if len(named) < len(pairs):
        raise InputError("Two files have the same name. Give each its own, as NAME=FILE.")
    return named
