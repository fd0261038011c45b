"""Options that several commands share."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from bayesfactor.settings import Settings


def add_command(commands: Any, name: str, summary: str, run: Callable[[Namespace], None]) -> ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
    parser.add_argument("--quiet", action="store_true", help="print errors only")
    parser.set_defaults(run=run)
    return parser


def add_overwrite(parser: ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace an existing result")


def add_scheduler(parser: ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")


def add_fit_options(parser: ArgumentParser, settings: type[Settings]) -> None:
    parser.add_argument("--out", required=True, metavar="DIR", help="the result folder")
    add_overwrite(parser)
    add_settings(parser, settings)


def add_settings(parser: ArgumentParser, settings: type[Settings]) -> None:
    parser.add_argument("--covariates", metavar="TABLE", help="known covariates to regress out first")
    group = parser.add_argument_group("settings")
    group.add_argument("--config", metavar="TOML", help="a file of these settings, which options override")
    for declared in fields(settings):
        rule, flag = declared.metadata, "--" + declared.name.replace("_", "-")
        text = rule["help"] + ("" if declared.default is None else f" (default: {declared.default})")
        if rule["kind"] is bool:
            group.add_argument(flag, action=BooleanOptionalAction, help=text)
        else:
            placeholder = None if rule["choices"] else "N" if rule["kind"] is int else "X"
            group.add_argument(flag, type=rule["kind"], choices=rule["choices"] or None, metavar=placeholder, help=text)


def fit_options(arguments: Namespace, settings: type[Settings]) -> dict[str, Any]:
    names = ["out", "overwrite", "covariates", "config", *(declared.name for declared in fields(settings))]
    return {name: getattr(arguments, name) for name in names}
