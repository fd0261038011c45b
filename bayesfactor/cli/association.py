"""`bayesfactor scan`."""

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from bayesfactor.cli import options

FILTERS = ("min_maf", "max_missing", "min_info")


def add_genotype_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("genotypes")
    group.add_argument("--genotypes", required=True, metavar="FILE", help="bed, PGEN, VCF, BCF, BGEN or a table")
    group.add_argument("--variants", metavar="TABLE", help="chrom and pos, for a variants x samples table")
    group.add_argument("--sample-file", metavar="FILE", help="the .sample file of a BGEN, if it is not beside it")


def add_filters(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("variant filters")
    group.add_argument("--min-maf", type=float, metavar="X", help="least minor allele frequency (default: 0.01)")
    group.add_argument("--max-missing", type=float, metavar="X", help="largest share of missing calls (default: 0.1)")
    group.add_argument("--min-info", type=float, metavar="X", help="least imputation quality (default: 0.3)")


def add_out(parser: ArgumentParser, text: str) -> None:
    parser.add_argument("--out", metavar="TABLE", help=text)
    options.add_overwrite(parser)


def given(arguments: Namespace, *names: str) -> dict[str, Any]:
    """The options that were set, so that the defaults live in one place."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def open_genotypes(arguments: Namespace) -> Any:
    from bayesfactor import read_genotypes

    return read_genotypes(arguments.genotypes, arguments.variants, sample_file=arguments.sample_file)


def show(table: Any) -> None:
    table.to_csv(sys.stdout, sep="\t", index=False, float_format="%.6g", lineterminator="\n")


def register(commands: Any) -> None:
    parser = options.add_command(commands, "scan", "find the genetic variants behind each component", _scan)
    parser.add_argument("source", metavar="DIR|TABLE", help="a result folder, or phenotypes with samples in rows")
    add_genotype_options(parser)
    parser.add_argument("--covariates", metavar="TABLE", help="numbers or categories, with samples in rows")
    parser.add_argument("--kinship", metavar="auto|genome|none|FILE", help="the mixed model's kinship (default: auto)")
    parser.add_argument("--test", choices=("linear", "spearman"), help="(default: linear)")
    parser.add_argument("--normalize", choices=("rank", "none"), help="of each phenotype (default: rank)")
    parser.add_argument("--genes", metavar="FILE", help="gene positions (table, BED or GTF), to tell cis from trans")
    parser.add_argument("--cis-window", type=int, metavar="BP", help="how far cis reaches (default: 1000000)")
    parser.add_argument("--max-p", type=float, metavar="P", help="report up to this p (default: 1e-4, or FDR 0.05)")
    parser.add_argument("--locus-p", type=float, metavar="P", help="the p that makes a locus (default: Bonferroni's)")
    add_out(parser, "write the associations here, and leave the result folder alone")
    options.add_scheduler(parser)
    group = parser.add_argument_group("partial scans, which are printed unless there is --out")
    group.add_argument("--components", nargs="+", metavar="NAME", help="scan only these")
    group.add_argument("--condition", nargs="+", metavar="NAME", help="adjust for these components")
    group.add_argument("--only", nargs="+", metavar="ID|FILE", help="these variants, or a file with an id on each line")
    add_filters(parser)


def _scan(arguments: Namespace) -> None:
    from bayesfactor.association.scanning import scan_to

    names = ("covariates", "kinship", "test", "normalize", "genes", "cis_window", "max_p", "locus_p", "scheduler")
    chosen = given(arguments, *names, "components", "condition", *FILTERS)
    if arguments.only:
        chosen["only"] = arguments.only if len(arguments.only) > 1 else arguments.only[0]
    unwritten = scan_to(arguments.source, open_genotypes(arguments), arguments.out, arguments.overwrite, **chosen)
    if unwritten is not None:
        show(unwritten.associations)
