"""Mao et al.'s pathway-centric trans-eQTLs, beside the gene-centric ones that they are compared with."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesfactor.association import design, networks, output, stream
from bayesfactor.association.chunks import Plan
from bayesfactor.association.dosages import Filters
from bayesfactor.association.planning import null_models
from bayesfactor.association.result import COLUMNS
from bayesfactor.errors import InputError, examples
from bayesfactor.io.annotations import chromosome_key, gene_rows, locate_genes, read_gene_pairs, read_gene_positions
from bayesfactor.io.files import FilePath
from bayesfactor.io.genotypes import GenotypeSource, read_genotypes
from bayesfactor.io.genotypes.base import UNKNOWN, public_labels
from bayesfactor.io.tables import TableSource
from bayesfactor.messages import say

KEPT_P = 1e-5  # of billions of gene tests; a threshold past it costs a second pass
FILES = ("pathway_eqtls.tsv", "gene_eqtls.tsv")


class TransEqtls(NamedTuple):
    pathways: pd.DataFrame  # components and variants that pass step 2; `supported` ones pass step 5
    genes: pd.DataFrame  # genes and variants that are `gene_centric` or `pathway_centric` discoveries


class _ValidPairs(dict):
    """By a variant's chromosome, the genes that are on another one, with all their homologs."""

    def __init__(self, genes: int, gene: np.ndarray, chrom: np.ndarray) -> None:
        self.genes, self.gene, self.chrom = genes, gene, chrom

    def __missing__(self, chrom: str) -> np.ndarray:
        valid = np.full(self.genes, chrom != UNKNOWN)
        same = self.chrom == chromosome_key([chrom])[0]
        valid[self.gene[same]] = False
        return self.setdefault(chrom, valid)


def _valid_pairs(genes: pd.Index, positions: pd.DataFrame, homologs: TableSource | None) -> _ValidPairs:
    rows = gene_rows(positions, genes)
    pairs = pd.DataFrame({"gene": rows, "homolog": rows})
    if homologs is not None:
        listed = read_gene_pairs(homologs)
        known = pd.DataFrame({name: gene_rows(positions, pd.Index(ids)) for name, ids in listed.items()})
        known = known[known["gene"].isin(rows) & (known["homolog"] >= 0)]
        if known.empty:
            raise InputError(
                f"No pair of homologs has positions and a measured gene. They include {examples(listed['gene'])}."
            )
        pairs = pd.concat([pairs, known])
    pairs = pd.DataFrame({"column": range(len(rows)), "gene": rows}).merge(pairs)
    return _ValidPairs(len(genes), pairs["column"].to_numpy(), chromosome_key(positions["chrom"])[pairs["homolog"]])


def trans_eqtls(
    source: design.FitSource,
    genotypes: GenotypeSource,
    genes: TableSource,
    *,
    variants: TableSource | None = None,
    homologs: TableSource | None = None,
    covariates: TableSource | None = None,
    context: str | None = None,
    fdr: float = 0.05,
    gene_fdr: float = 0.2,
    min_maf: float = Filters.min_maf,
    max_missing: float = Filters.max_missing,
    min_info: float = Filters.min_info,
    scheduler: str | None = None,
    out: FilePath | None = None,
    overwrite: bool = False,
) -> TransEqtls:
    """Find trans-eQTLs through the components, and gene by gene. Every test is Spearman's.

    genes      gene positions; `homologs` is a table of pairs of similar or cross-mappable genes
    context    the tissue whose genes are tested, if the fit has several
    fdr        for components (step 2); `gene_fdr` is for genes (steps 4 and 5, and the gene-centric analysis)
    out        a result folder, or a file name for the pathways, beside which go the genes
    """
    if not (0 < fdr < 1 and 0 < gene_fdr < 1):
        raise InputError("fdr and gene_fdr must be between 0 and 1.")
    first = output.target(out, FILES[0], overwrite)
    second = output.target(
        out if out is None or Path(out).is_dir() else output.beside(out, FILES[1]), FILES[1], overwrite
    )
    filters, fit, opened = (
        Filters(min_maf, max_missing, min_info),
        design.as_fit(source),
        read_genotypes(genotypes, variants),
    )
    expression, positions = (
        networks.choose_context(networks.expression_of(fit.view(fit.views[0])), context),
        read_gene_positions(genes),
    )
    networks.check_genotypes(opened, positions)
    known = design.read_covariates(covariates, expression.index)
    individuals = design.join(expression.index, {"genotypes": opened.samples, "complete covariates": known.index})
    fixed = design.with_intercept(design.encode(known.loc[individuals]))
    placed = locate_genes(positions, expression.columns).index
    scores, expression = (
        design.testable(design.ranked(table.loc[individuals]), fixed) for table in (fit.scores, expression[placed])
    )
    if scores.shape[1] == 0 or expression.shape[1] == 0:
        raise InputError("The fit has no component or no gene to test.")
    say("Spearman's test assumes unrelated individuals. For twins or families, use scan and followup.")
    by_component = Plan(null_models(scores, fixed, None), filters, spearman=True)
    by_gene = Plan(
        null_models(expression, fixed, None),
        filters,
        True,
        KEPT_P,
        valid=_valid_pairs(expression.columns, positions, homologs),
    )

    def discoveries(
        plan: Plan, level: float, rows: pd.Series | None = None, others: int = 0
    ) -> tuple[pd.DataFrame, int]:
        pick = None if rows is None else lambda labels: labels.index.isin(rows)
        totals, hits = stream.discover(
            plan, opened, individuals, fdr=level, other_tests=others, pick=pick, scheduler=scheduler
        )
        return hits[hits["fdr"] < level], int(totals.counts.sum())

    pathways, component_tests = discoveries(by_component, fdr)  # steps 1 and 2
    if component_tests == 0:
        raise InputError("No variant passes the filters.")
    through, _ = discoveries(by_gene, gene_fdr, pathways["row"], component_tests)  # steps 3 and 4
    direct, gene_tests = discoveries(by_gene, gene_fdr)

    names = expression.columns.to_numpy()
    support = {row: set(names[own]) for row, own in direct.groupby("row")["column"]}  # step 5
    members = [set(networks.network_genes(fit, component)) for component in scores.columns]
    pathways = pathways.assign(
        component=scores.columns.to_numpy()[pathways["column"]],
        trans_genes=[len(support.get(row, ())) for row in pathways["row"]],
        network_genes=[
            len(members[own] & support.get(row, set())) for own, row in pathways[["column", "row"]].to_numpy()
        ],
        supported=pathways["row"].isin(support),
    )
    through = through[through["row"].isin(support)].rename(columns={"fdr": "pathway_fdr"})
    pairs = (
        pd.concat([direct, through]).groupby(["column", "row"], as_index=False).first().sort_values("p", kind="stable")
    )
    pairs = pairs.assign(
        gene=names[pairs["column"]], gene_centric=pairs["fdr"].notna(), pathway_centric=pairs["pathway_fdr"].notna()
    )
    say(f"{len(pathways):,} component-variant pairs have FDR < {fdr:g}; {pathways['supported'].sum():,} are supported.")
    say(f"Of {gene_tests:,} trans pairs, {len(through):,} are pathway-centric eQTLs and {len(direct):,} gene-centric.")
    pathways = pathways[[*COLUMNS, "trans_genes", "network_genes", "supported"]]
    pairs = pairs[["gene", *COLUMNS[1:], "pathway_fdr", "gene_centric", "pathway_centric"]]
    tables = (public_labels(table).reset_index(drop=True) for table in (pathways, pairs))
    return TransEqtls(*map(output.deliver, tables, (first, second), strict=True))
