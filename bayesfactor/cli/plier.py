"""`bayesfactor plier`."""

from argparse import Namespace
from typing import Any

from bayesfactor.cli import options, reading
from bayesfactor.plier.settings import PlierSettings


def register(commands: Any) -> None:
    parser = options.add_command(commands, "plier", "find latent variables that follow gene sets", _fit)
    parser.add_argument("file", metavar="FILE", help="genes x samples")
    parser.add_argument("--gene-sets", nargs="+", action="extend", required=True, metavar="GMT")
    options.add_fit_options(parser, PlierSettings)
    reading.add_reading_options(parser)


def _fit(arguments: Namespace) -> None:
    from bayesfactor import fit_plier

    fit_plier(
        arguments.file,
        arguments.gene_sets,
        reading=reading.reading_options(arguments),
        **options.fit_options(arguments, PlierSettings),
    )
