"""`bayesfactor plier`, and the commands that prepare for it and read its result."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from typing import Any

from bayesfactor.cli import options, reading, table_output
from bayesfactor.errors import InputError
from bayesfactor.plier.settings import METHODS, PlierSettings


def register(commands: Any) -> None:
    parser = options.add_command(commands, "plier", "find latent variables that follow gene sets", _fit)
    _add_inputs(parser)
    options.add_fit_options(parser, PlierSettings)

    parser = options.add_command(commands, "choose-k", "choose PLIER's number of latent variables", _choose)
    parser.add_argument("--method", choices=METHODS, default="elbow", help="how to choose (default: elbow)")
    parser.add_argument("--candidates", nargs="+", type=int, metavar="K", help="the values that a sweep tries")
    _add_inputs(parser)
    parser.add_argument("--out", metavar="TABLE", help="write the evidence here; k itself is printed")
    options.add_overwrite(parser)
    options.add_settings(parser, PlierSettings)

    parser = options.add_command(commands, "test-sets", "test any gene sets against PLIER's latent variables", _test)
    parser.add_argument("folder", metavar="DIR", help="a result folder")
    parser.add_argument("--gene-sets", nargs="+", action="extend", required=True, metavar="GMT", help="sets to test")
    parser.add_argument("--components", nargs="+", metavar="LV", help="the latent variables to test (default: all)")
    parser.add_argument("--min-set-size", type=int, default=5, metavar="N", help="fewest measured genes (default: 5)")
    table_output.add_options(parser)

    parser = options.add_command(commands, "import-loadings", "make published loadings ready to project", _import)
    parser.add_argument("table", metavar="TABLE", help="genes x latent variables")
    parser.add_argument("--l2", type=float, metavar="X", help="the model's ridge penalty (default: from the loadings)")
    parser.add_argument("--out", required=True, metavar="DIR", help="the result folder")
    options.add_overwrite(parser)


def _add_inputs(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="genes x samples")
    parser.add_argument(
        "--gene-sets", nargs="+", action="extend", metavar="GMT", help="collections of sets; without any, a baseline"
    )
    parser.add_argument("--set-penalties", metavar="TABLE", help="each set's multiple of l3; below 1 favours it")
    reading.add_reading_options(parser)
    options.add_scheduler(parser)


def _inputs(arguments: Namespace) -> dict[str, Any]:
    names = ["gene_sets", "set_penalties", "scheduler", "covariates", "config"]
    given = {name: getattr(arguments, name) for name in names + [declared.name for declared in fields(PlierSettings)]}
    return given | {"reading": reading.reading_options(arguments)}


def _fit(arguments: Namespace) -> None:
    from bayesfactor import fit_plier

    fit_plier(arguments.file, out=arguments.out, overwrite=arguments.overwrite, **_inputs(arguments))


def _choose(arguments: Namespace) -> None:
    from bayesfactor import choose_components

    table_output.claim(arguments)
    choice = choose_components(
        arguments.file, method=arguments.method, candidates=arguments.candidates, **_inputs(arguments)
    )
    if arguments.out:
        table_output.write(choice.table, arguments)
    print(choice.components)


def _test(arguments: Namespace) -> None:
    from bayesfactor import load

    table_output.claim(arguments)
    if (fit := load(arguments.folder)).model != "plier":
        raise InputError(f"{arguments.folder} holds an SDA fit. Test its networks with `bayesfactor enrich`.")
    tests = fit.test_gene_sets(arguments.gene_sets, arguments.components, min_size=arguments.min_set_size)
    table_output.write(tests.set_index("component"), arguments)


def _import(arguments: Namespace) -> None:
    from bayesfactor import import_loadings

    import_loadings(arguments.table, l2=arguments.l2, out=arguments.out, overwrite=arguments.overwrite)
