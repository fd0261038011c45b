"""`bayesfactor project` and `bayesfactor match`, which serve both models."""

from argparse import Namespace
from typing import Any

from bayesfactor.cli import options, reading, table_output
from bayesfactor.errors import InputError


def register(commands: Any) -> None:
    parser = options.add_command(commands, "project", "score new samples on a fit's components", _project)
    parser.add_argument("folder", metavar="DIR", help="a result folder")
    parser.add_argument("files", nargs="*", metavar="[NAME=]FILE", help="genes x samples; for SDA, one for each tissue")
    parser.add_argument("--view", action="append", default=[], metavar="NAME=FILE", help="a linked data type (SDA)")
    table_output.add_options(parser, required=True)
    parser.add_argument("--covariates", metavar="TABLE", help="the new samples' values of the fit's covariates")
    parser.add_argument(
        "--within-cohort", action="store_true", default=None, help="standardise genes within the new samples (PLIER)"
    )
    parser.add_argument(
        "--min-coverage", type=float, metavar="X", help="the share of the fitted genes needed (PLIER; default: 0.5)"
    )
    reading.add_reading_options(parser)

    parser = options.add_command(commands, "match", "pair the components of two fits", _match)
    parser.add_argument("folders", nargs=2, metavar="DIR", help="two result folders")
    parser.add_argument(
        "--by", choices=("loadings", "scores"), default="loadings", help="what to correlate (default: loadings)"
    )
    table_output.add_options(parser)


def _project(arguments: Namespace) -> None:
    from bayesfactor import load

    table_output.claim(arguments)
    fit, views = load(arguments.folder), dict(map(reading.split_name, arguments.view))
    if None in views or len(views) < len(arguments.view):
        raise InputError("Give each view a name of its own, as --view NAME=FILE.")
    if not (arguments.files or views):
        raise InputError("Give the expression file of the samples to score.")
    own = {name: value for name in ("within_cohort", "min_coverage") if (value := getattr(arguments, name)) is not None}
    if fit.model == "plier" and views:
        raise InputError(f"--view is for SDA fits, and {arguments.folder} holds a PLIER fit.")
    if fit.model == "sda" and own:
        flag = "--" + next(iter(own)).replace("_", "-")
        raise InputError(f"{flag} is for PLIER fits, and {arguments.folder} holds an SDA fit.")
    scores = fit.project(
        reading.expression_source(arguments.files) if arguments.files else None,
        covariates=arguments.covariates,
        reading=reading.reading_options(arguments),
        **(own if fit.model == "plier" else {"views": views}),
    )
    table_output.write(scores, arguments)


def _match(arguments: Namespace) -> None:
    from bayesfactor import match_components

    table_output.claim(arguments)
    table_output.write(match_components(*arguments.folders, by=arguments.by), arguments)
