"""`bayesfactor scan`."""

from argparse import Namespace
from typing import Any

from bayesfactor.cli import association_followup, options
from bayesfactor.cli import association_options as shared


def register(commands: Any) -> None:
    parser = options.add_command(commands, "scan", "find the genetic variants behind each component", _scan)
    parser.add_argument("source", metavar="DIR|TABLE", help="a result folder, or phenotypes with samples in rows")
    shared.add_genotypes(parser)
    shared.add_covariates(parser)
    parser.add_argument("--kinship", metavar="auto|genome|none|FILE", help="the mixed model's kinship (default: auto)")
    parser.add_argument("--test", choices=("linear", "spearman"), help="(default: linear)")
    parser.add_argument("--normalize", choices=("rank", "none"), help="of each phenotype (default: rank)")
    shared.add_genes(parser)
    parser.add_argument("--cis-window", type=int, metavar="BP", help="how far cis reaches (default: up to 1 Mb)")
    parser.add_argument("--max-p", type=float, metavar="P", help="report up to this p (default: 1e-4, or FDR 0.05)")
    parser.add_argument("--locus-p", type=float, metavar="P", help="the p that makes a locus (default: Bonferroni's)")
    shared.add_out(parser, "write the associations here, and leave the result folder alone")
    options.add_scheduler(parser)
    group = parser.add_argument_group("partial scans, which are printed unless there is --out")
    group.add_argument("--components", nargs="+", metavar="NAME", help="scan only these")
    group.add_argument("--condition", nargs="+", metavar="NAME", help="adjust for these components")
    group.add_argument("--only", nargs="+", metavar="ID|FILE", help="these variants, or a file with an id on each line")
    shared.add_filters(parser)
    association_followup.register(commands)


def _scan(arguments: Namespace) -> None:
    from bayesfactor.association.scanning import scan_to

    names = ("covariates", "kinship", "test", "normalize", "genes", "cis_window", "max_p", "locus_p", "scheduler")
    chosen = shared.given(arguments, *names, "components", "condition", *shared.FILTERS)
    if arguments.only:
        chosen["only"] = arguments.only if len(arguments.only) > 1 else arguments.only[0]
    unwritten = scan_to(arguments.source, shared.genotypes(arguments), arguments.out, arguments.overwrite, **chosen)
    if unwritten is not None:
        shared.show(unwritten.associations)
