"""`bayesfactor check`."""

from argparse import Namespace
from dataclasses import fields
from typing import Any

from bayesfactor.cli import options
from bayesfactor.diagnostics.settings import CheckSettings


def register(commands: Any) -> None:
    parser = options.add_command(commands, "check", "test whether a fit's components can be trusted", _check)
    parser.add_argument("folder", metavar="DIR", help="a result folder; check.tsv and check.nc are written there")
    parser.add_argument(
        "--components",
        nargs="+",
        metavar="NAME",
        help="SDA: sample these, or all, and hold the rest at the fit (default: all, or a large fit's ten top networks)",
    )
    for declared in fields(CheckSettings):
        text = declared.metadata["help"] + ("" if declared.default is None else f" (default: {declared.default})")
        parser.add_argument(f"--{declared.name}", type=int, default=declared.default, metavar="N", help=text)
    options.add_scheduler(parser)
    options.add_overwrite(parser)


def _check(arguments: Namespace) -> None:
    from bayesfactor import check

    names = ["components", "scheduler", "overwrite", *(declared.name for declared in fields(CheckSettings))]
    result = check(arguments.folder, out=arguments.folder, **{name: getattr(arguments, name) for name in names})
    if not arguments.quiet:
        print(result)
