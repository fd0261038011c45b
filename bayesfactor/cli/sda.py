"""`bayesfactor sda`."""

from argparse import Namespace
from typing import Any

from bayesfactor.cli import options, reading
from bayesfactor.errors import InputError
from bayesfactor.sda.settings import SdaSettings


def register(commands: Any) -> None:
    parser = options.add_command(commands, "sda", "find sparse gene networks across tissues", _fit)
    parser.add_argument("files", nargs="*", metavar="[NAME=]FILE", help="genes x individuals, one file for each tissue")
    parser.add_argument("--view", action="append", default=[], metavar="NAME=FILE", help="a linked data type")
    parser.add_argument(
        "--gene-sets", nargs="+", action="extend", metavar="GMT", help="gene sets that guide the networks"
    )
    options.add_fit_options(parser, SdaSettings)
    reading.add_reading_options(parser)
    options.add_scheduler(parser)
    parser.add_argument(
        "--devices", type=int, default=1, metavar="N", help="share each run's genes among N JAX devices"
    )


def _fit(arguments: Namespace) -> None:
    from bayesfactor import fit_sda

    views = dict(map(reading.split_name, arguments.view))
    if None in views or len(views) < len(arguments.view):
        raise InputError("Give each view a name of its own, as --view NAME=FILE.")
    fit_sda(
        reading.expression_source(arguments.files) if arguments.files else None,
        views=views,
        reading=reading.reading_options(arguments),
        gene_sets=arguments.gene_sets,
        scheduler=arguments.scheduler,
        devices=arguments.devices,
        **options.fit_options(arguments, SdaSettings),
    )
