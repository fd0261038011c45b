"""A fit's networks, and where they lie relative to a locus."""

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError, examples
from bayesfactor.io.annotations import chromosome_key
from bayesfactor.io.genotypes.base import UNKNOWN
from bayesfactor.results.fit import Fit

CIS_WINDOW = 1_000_000
TRANS_GENES = 3  # distant genes that make a locus trans, so that one stray gene does not


def main_view(fit: Fit, view: str | None = None) -> Fit:
    return fit.view(view or fit.views[0])


def network_genes(fit: Fit, component: str) -> pd.Index:
    """A component's genes in all views, strongest first in each."""
    return pd.Index([gene for view in fit.views for gene in fit.view(view).network(component).index], object).unique()


def all_genes(fit: Fit) -> pd.Index:
    return pd.Index([gene for view in fit.views for gene in fit.view(view).parameters.indexes["gene"]], object).unique()


def check_chromosomes(of_variants: np.ndarray, genes: pd.DataFrame) -> None:
    named = [chrom for chrom in pd.unique(of_variants) if chrom != UNKNOWN]
    if not named:
        raise InputError("The variants have no positions, so cis and trans cannot be told apart. Give --variants.")
    if not set(chromosome_key(named)) & set(chromosome_key(genes["chrom"])):
        raise InputError(
            f"The variants are on chromosomes {examples(named)}, and the genes on {examples(genes['chrom'].unique())}. "
            "Name them in the same way."
        )


def relations(genes: pd.DataFrame, chrom: str, pos: int, window: int) -> np.ndarray:
    """For each gene, cis if it lies within `window` of a variant, else trans; unknown where a position is."""
    same = chromosome_key(genes["chrom"]) == chromosome_key([chrom])[0]
    close = (genes["start"] - window <= pos) & (pos <= genes["end"] + window)
    unknown = genes["chrom"].isna() | (chrom == UNKNOWN) | (same & (pos < 0))
    return np.select([unknown, same & close], ["unknown", "cis"], "trans").astype(object)


def locus_kind(relation: np.ndarray) -> str:
    cis, trans = (relation == "cis").sum(), (relation == "trans").sum()
    return "trans" if trans >= TRANS_GENES or trans > cis else "cis" if cis else "unknown"


def label_loci(loci: pd.DataFrame, fit: Fit, genes: pd.DataFrame, window: int) -> pd.DataFrame:
    """Add each locus's `kind`, its network's `cis_genes`, and the count of its `trans_genes`."""
    placed = {component: genes.reindex(network_genes(fit, component)) for component in loci["component"].unique()}
    rows = []
    for component, chrom, pos in loci[["component", "chrom", "pos"]].to_numpy():
        relation = relations(placed[component], chrom, pos, window)
        rows.append(
            (locus_kind(relation), ", ".join(placed[component].index[relation == "cis"]), (relation == "trans").sum())
        )
    return loci.join(pd.DataFrame(rows, loci.index, ["kind", "cis_genes", "trans_genes"]).astype({"trans_genes": int}))
