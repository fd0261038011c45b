"""`bayesfactor check`."""

from argparse import Namespace
from dataclasses import fields
from typing import Any

from bayesfactor.cli import options, reading, table_output
from bayesfactor.diagnostics.settings import CheckSettings


def register(commands: Any) -> None:
    parser = options.add_command(commands, "check", "test whether a fit's components can be trusted", _check)
    parser.add_argument("folder", metavar="DIR", help="a result folder; check.tsv and check.nc are written there")
    parser.add_argument(
        "--components",
        nargs="+",
        metavar="NAME",
        help="SDA: sample these, or all, and hold the rest fixed (default: all, or ten networks of a large fit)",
    )
    for declared in fields(CheckSettings):
        text = declared.metadata["help"] + ("" if declared.default is None else f" (default: {declared.default})")
        parser.add_argument(f"--{declared.name}", type=int, default=declared.default, metavar="N", help=text)
    options.add_scheduler(parser)
    options.add_overwrite(parser)

    parser = options.add_command(commands, "retest", "test a scan's loci again over draws and runs", _retest)
    parser.add_argument("folder", metavar="DIR", help="a result folder with a scan, and if possible a check")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="seed of the variational draws")
    table_output.add_options(parser)

    parser = options.add_command(commands, "held-out", "compare fits by their error on unseen samples", _held_out)
    parser.add_argument("folders", nargs="+", metavar="DIR", help="result folders")
    parser.add_argument(
        "--test", nargs="+", metavar="[NAME=]FILE", help="new samples (default: fit again without a fifth of the old)"
    )
    parser.add_argument("--covariates", metavar="TABLE", help="the new samples' values of the fits' covariates")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="seed of what is held out")
    table_output.add_options(parser)
    reading.add_reading_options(parser)


def _check(arguments: Namespace) -> None:
    from bayesfactor import check

    names = ["components", "scheduler", "overwrite", *(declared.name for declared in fields(CheckSettings))]
    result = check(arguments.folder, out=arguments.folder, **{name: getattr(arguments, name) for name in names})
    if not arguments.quiet:
        print(result)


def _retest(arguments: Namespace) -> None:
    from bayesfactor.diagnostics import retest

    table_output.claim(arguments)
    table_output.write(retest(arguments.folder, seed=arguments.seed), arguments)


def _held_out(arguments: Namespace) -> None:
    import pandas as pd

    from bayesfactor.diagnostics import held_out_error

    table_output.claim(arguments)
    data = reading.expression_source(arguments.test) if arguments.test else None
    shared = {"covariates": arguments.covariates, "reading": reading.reading_options(arguments), "seed": arguments.seed}
    errors = {folder: held_out_error(folder, data, **shared) for folder in arguments.folders}
    table_output.write(pd.concat(errors, names=["fit"]), arguments)
