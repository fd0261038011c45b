"""`bayesfactor combine`, `table` and `impute`: further results from saved SDA fits."""

from argparse import ArgumentParser, Namespace
from typing import Any

from bayesfactor.cli import options, table_output
from bayesfactor.errors import InputError

TABLES = ("summary", "networks", "scores", "contexts", "activity")


def register(commands: Any) -> None:
    parser = options.add_command(
        commands, "combine", "find the robust components of SDA runs that were fitted apart", _combine
    )
    parser.add_argument("folders", nargs="+", metavar="DIR", help="single runs on the same data, with different seeds")
    parser.add_argument("--min-runs", type=int, metavar="N", help="keep components found in this many (default: half)")
    parser.add_argument("--out", required=True, metavar="DIR")
    options.add_overwrite(parser)

    parser = options.add_command(commands, "table", "write SDA networks, intervals or activity patterns", _table)
    _add_common(parser)
    parser.add_argument("kind", choices=TABLES, help="scores and contexts come with their intervals")
    parser.add_argument(
        "--pip", type=float, default=0.5, metavar="P", help="networks: genes above this PIP (default: 0.5)"
    )
    parser.add_argument("--fdr", type=float, metavar="Q", help="networks: genes at this Bayesian FDR instead")
    parser.add_argument(
        "--threshold", type=float, metavar="X", help="activity: the least share of the largest context score"
    )

    parser = options.add_command(
        commands, "impute", "predict the samples that an SDA fit lacks, as genes x samples", _impute
    )
    _add_common(parser)
    parser.add_argument("--context", metavar="NAME", help="this context only")
    parser.add_argument(
        "--what",
        choices=("value", "lower", "upper", "mean", "sd"),
        default="value",
        help="value, lower and upper are on the input's scale; mean and sd on the normalised one (default: value)",
    )


def _add_common(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR")
    table_output.add_options(parser)
    parser.add_argument("--view", metavar="NAME", help="the view of a linked fit")
    parser.add_argument("--best-run", action="store_true", help="use the run with the highest ELBO, not the consensus")
    parser.add_argument("--level", type=float, default=0.9, metavar="P", help="of the intervals (default: 0.9)")


def _open(arguments: Namespace) -> Any:
    from bayesfactor import load

    table_output.claim(arguments)
    fit = load(arguments.folder)
    if fit.model != "sda":
        raise InputError(f"{arguments.folder} is not an SDA fit.")
    fit = fit.best_run if arguments.best_run else fit
    return fit.view(arguments.view) if arguments.view else fit


def _combine(arguments: Namespace) -> None:
    from bayesfactor import combine

    combine(arguments.folders, min_runs=arguments.min_runs).save(arguments.out, overwrite=arguments.overwrite)


def _table(arguments: Namespace) -> None:
    fit = _open(arguments)
    tables = {
        "summary": fit.summary,
        "networks": lambda: fit.networks(pip=arguments.pip, fdr=arguments.fdr, level=arguments.level),
        "scores": lambda: fit.score_intervals(arguments.level),
        "contexts": lambda: fit.context_intervals(arguments.level),
        "activity": lambda: fit.activity() if arguments.threshold is None else fit.activity(arguments.threshold),
    }
    table_output.write(tables[arguments.kind](), arguments)


def _impute(arguments: Namespace) -> None:
    imputed = _open(arguments).impute(context=arguments.context, level=arguments.level)
    table_output.write(imputed[arguments.what].to_pandas().T, arguments)
