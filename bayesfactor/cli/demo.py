"""`bayesfactor demo`."""

from argparse import Namespace
from typing import Any

from bayesfactor.cli import options


def register(commands: Any) -> None:
    parser = options.add_command(commands, "demo", "simulate a cohort, then fit, scan and report on it", _run)
    parser.add_argument(
        "--out", default="bayesfactor-demo", metavar="DIR", help="where to write (default: %(default)s)"
    )


def _run(arguments: Namespace) -> None:
    from bayesfactor.demo import run_demo

    run_demo(arguments.out)
