"""Options that the association commands share."""

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from bayesfactor.cli import options

FILTERS = ("min_maf", "max_missing", "min_info")


def add_genotypes(parser: ArgumentParser, required: bool = True) -> None:
    group = parser.add_argument_group("genotypes")
    group.add_argument(
        "--genotypes", required=required, metavar="FILE", help="bed, PGEN, VCF, BCF, BGEN, a table, or 'chr*.bgen'"
    )
    group.add_argument("--variants", metavar="TABLE", help="chrom and pos, for a variants x samples table")
    group.add_argument("--sample-file", metavar="FILE", help="the .sample file of a BGEN, if it is not beside it")


def add_genes(parser: ArgumentParser, required: bool = False) -> None:
    parser.add_argument("--genes", required=required, metavar="FILE", help="gene positions: a table, BED or GTF")


def add_covariates(parser: ArgumentParser) -> None:
    parser.add_argument("--covariates", metavar="TABLE", help="numbers or categories to adjust for")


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


def genotypes(arguments: Namespace) -> Any:
    from bayesfactor import read_genotypes

    return read_genotypes(arguments.genotypes, arguments.variants, sample_file=arguments.sample_file)


def show(table: Any) -> None:
    table.to_csv(sys.stdout, sep="\t", index=False, float_format="%.6g", lineterminator="\n")
