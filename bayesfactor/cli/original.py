"""`bayesfactor import-sda`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from bayesfactor.cli import options


def register(commands: Any) -> None:
    parser = options.add_command(commands, "import-sda", "make a result folder of the original SDA's output", _import)
    parser.add_argument("folder", metavar="FOLDER", help="the program's output folder, or one it<N> folder in it")
    parser.add_argument("--individuals", metavar="FILE", help="their ids, one on each line, in the input's order")
    parser.add_argument("--genes", nargs="+", metavar="FILE", help="the genes' ids: a file for each data type")
    parser.add_argument("--contexts", nargs="+", metavar="FILE", help="the tissues' names: a file for each tensor")
    parser.add_argument("--out", required=True, metavar="DIR", help="the result folder")
    options.add_overwrite(parser)


def _import(arguments: Namespace) -> None:
    from bayesfactor import import_sda

    genes, contexts = (files and list(map(Path, files)) for files in (arguments.genes, arguments.contexts))
    import_sda(
        arguments.folder,
        individuals=arguments.individuals,
        genes=genes,
        contexts=contexts,
        out=arguments.out,
        overwrite=arguments.overwrite,
    )
