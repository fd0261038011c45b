"""The commands that follow a scan or a fit: followup, trans, replicate, traits, enrich and export."""

from argparse import Namespace
from typing import Any

from bayesfactor.cli import association_options as shared
from bayesfactor.cli import options
from bayesfactor.cli.association_options import given

IN_FOLDER = "write here, and not into the result folder"


def register(commands: Any) -> None:
    parser = options.add_command(commands, "followup", "test each locus against its network's genes", _follow_up)
    parser.add_argument("source", metavar="DIR", help="a result folder with a scan")
    shared.add_genes(parser)
    shared.add_covariates(parser)
    parser.add_argument("--factors", type=int, metavar="N", help="hidden factors for each tissue (default: 15)")
    parser.add_argument("--cis-window", type=int, metavar="BP", help="how far cis reaches (default: the scan's)")
    shared.add_out(parser, IN_FOLDER)

    parser = options.add_command(commands, "trans", "find pathway-centric and gene-centric trans-eQTLs", _trans)
    parser.add_argument("source", metavar="DIR", help="a result folder")
    shared.add_genotypes(parser)
    shared.add_genes(parser, required=True)
    parser.add_argument("--homologs", metavar="TABLE", help="pairs of homologous or cross-mappable genes")
    shared.add_covariates(parser)
    parser.add_argument("--context", metavar="NAME", help="the tissue whose genes are tested, if there are several")
    parser.add_argument("--fdr", type=float, metavar="X", help="for components (default: 0.05)")
    parser.add_argument("--gene-fdr", type=float, metavar="X", help="for genes (default: 0.2)")
    shared.add_out(parser, IN_FOLDER)
    options.add_scheduler(parser)
    shared.add_filters(parser)

    parser = options.add_command(
        commands, "replicate", "test discoveries in a second cohort, and print pi1", _replicate
    )
    parser.add_argument("source", metavar="TABLE", help="the discoveries: gene_eqtls.tsv or loci.tsv")
    parser.add_argument(
        "phenotypes", metavar="FILE|DIR", help="its expression or fit, or for loci its projected scores"
    )
    shared.add_genotypes(parser)
    parser.add_argument("--reference", metavar="FILE", help="genotypes in which to find LD proxies")
    parser.add_argument("--reference-variants", metavar="TABLE", help="their positions, if they are a table")
    parser.add_argument("--min-r2", type=float, metavar="X", help="what a proxy must exceed (default: 0.5)")
    shared.add_covariates(parser)
    parser.add_argument("--context", metavar="NAME", help="the tissue, if the fit has several")
    shared.add_out(parser, "write each discovery's test here")

    parser = options.add_command(commands, "traits", "test components against phenotypes and batches", _traits)
    parser.add_argument("source", metavar="DIR|TABLE", help="a result folder, or scores with samples in rows")
    parser.add_argument("traits", metavar="TRAITS", help="numbers or categories, with samples in rows")
    parser.add_argument(
        "--batch", nargs="*", metavar="COLUMN", help="the technical variables (default: by their names)"
    )
    parser.add_argument("--categorical", nargs="+", metavar="COLUMN", help="numbers that are codes")
    shared.add_covariates(parser)
    parser.add_argument("--kinship", metavar="auto|none|FILE", help="(default: auto, that of the folder's scan)")
    shared.add_out(parser, IN_FOLDER)

    parser = options.add_command(commands, "enrich", "find the gene sets that each network is enriched for", _enrich)
    parser.add_argument("source", metavar="DIR", help="a result folder")
    parser.add_argument("--gene-sets", nargs="+", action="extend", metavar="GMT", help="collections of gene sets")
    parser.add_argument("--obo", metavar="FILE", help="the Gene Ontology's terms")
    parser.add_argument("--gaf", metavar="FILE", help="the Gene Ontology's annotations for the species")
    parser.add_argument("--view", metavar="NAME", help="of a linked fit (default: the first)")
    parser.add_argument("--min-set-size", type=int, metavar="N", help="in measured genes (default: 5)")
    parser.add_argument("--max-p", type=float, metavar="P", help="report up to this p (default: 0.05)")
    parser.add_argument("--random-sets", type=int, metavar="N", help="draws for the threshold (default: 10000)")
    parser.add_argument("--seed", type=int, metavar="N", help="of those draws (default: 0)")
    shared.add_out(parser, IN_FOLDER)

    parser = options.add_command(commands, "export", "write scores for tensorQTL, PLINK or GEMMA", _export)
    parser.add_argument("source", metavar="DIR|TABLE", help="a result folder, or scores with samples in rows")
    parser.add_argument("--format", required=True, choices=("tensorqtl", "plink", "gemma"))
    parser.add_argument("--out", required=True, metavar="FILE", help="the phenotype file")
    options.add_overwrite(parser)
    shared.add_genotypes(parser, required=False)
    parser.add_argument("--normalize", choices=("rank", "none"), help="of each component (default: rank)")


def _destination(arguments: Namespace) -> dict[str, Any]:
    from bayesfactor.association.design import fit_folder

    return {"out": arguments.out or fit_folder(arguments.source), "overwrite": arguments.overwrite}


def _follow_up(arguments: Namespace) -> None:
    from bayesfactor.association import follow_up

    chosen = given(arguments, "genes", "covariates", "factors", "cis_window")
    follow_up(arguments.source, **chosen, **_destination(arguments))


def _trans(arguments: Namespace) -> None:
    from bayesfactor.association import trans_eqtls

    chosen = given(arguments, "homologs", "covariates", "context", "fdr", "gene_fdr", "scheduler", *shared.FILTERS)
    trans_eqtls(arguments.source, shared.genotypes(arguments), arguments.genes, **chosen, **_destination(arguments))


def _replicate(arguments: Namespace) -> None:
    from bayesfactor import read_genotypes
    from bayesfactor.association import replicate

    chosen = given(arguments, "covariates", "context", "min_r2", "out", "overwrite")
    if arguments.reference:
        chosen["reference"] = read_genotypes(arguments.reference, arguments.reference_variants)
    shared.show(replicate(arguments.source, arguments.phenotypes, shared.genotypes(arguments), **chosen).pi1)


def _traits(arguments: Namespace) -> None:
    from bayesfactor.association import test_traits

    chosen = given(arguments, "batch", "categorical", "covariates", "kinship") | _destination(arguments)
    table = test_traits(arguments.source, arguments.traits, **chosen)
    if chosen["out"] is None:
        shared.show(table)


def _enrich(arguments: Namespace) -> None:
    from bayesfactor.association import enrich

    chosen = given(arguments, "gene_sets", "obo", "gaf", "view", "min_set_size", "max_p", "random_sets", "seed")
    enrich(arguments.source, **chosen, **_destination(arguments))


def _export(arguments: Namespace) -> None:
    from bayesfactor.association import export_scores

    opened = shared.genotypes(arguments) if arguments.genotypes else None
    chosen = given(arguments, "normalize", "overwrite")
    export_scores(arguments.source, arguments.out, arguments.format, genotypes=opened, **chosen)
