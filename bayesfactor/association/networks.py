"""A fit's networks, and where they lie relative to a locus."""

from itertools import islice

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.errors import InputError, examples
from bayesfactor.io.annotations import chromosome_key
from bayesfactor.io.genotypes.base import UNKNOWN, Genotypes
from bayesfactor.io.samples import index_contexts
from bayesfactor.results.fit import Fit

CIS_WINDOW = 1_000_000
CIS_GENES = 25  # in a compact genome, cis reaches about this many genes instead
Tissues = dict[str, tuple[pd.DataFrame, pd.Index]]  # by context: individuals x genes, and the ids of the samples
TRANS_GENES = 3  # distant genes that make a locus trans, so that one stray gene does not


def by_context(expression: xr.DataArray, ids: str = "individual") -> Tissues:
    contexts, context, _ = index_contexts(expression)
    blocks = {name: expression.isel(sample=context == place) for place, name in enumerate(contexts)}
    return {
        name: (
            pd.DataFrame(own.to_numpy(), own[ids].to_numpy(), own.indexes["gene"]).dropna(axis=1),
            own.indexes["sample"],
        )
        for name, own in blocks.items()
    }


def expression_of(fit: Fit) -> Tissues:
    """One view's normalised expression, labelled like the fit's scores."""
    if "expression" not in fit.groups.get(f"data.{fit.views[0]}", ()):
        raise InputError("This fit does not hold its expression data, so its genes cannot be tested.")
    by_individual = fit.prepared["individual"].isin(fit.scores.index).all()
    return by_context(fit.prepared["expression"], "individual" if by_individual else "sample")


def choose_context(tissues: Tissues, context: str | None) -> pd.DataFrame:
    if context is None and len(tissues) == 1:
        context = next(iter(tissues))
    if context not in tissues:
        raise InputError(f"Choose the tissue whose genes are tested with --context: {examples(tissues, 20)}.")
    return tissues[context][0]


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


def check_genotypes(genotypes: Genotypes, genes: pd.DataFrame) -> None:
    """Check the first variants, before any long work."""
    for chunk in islice(genotypes.chunks(), 1):
        check_chromosomes(chunk.variants["chrom"].to_numpy(), genes)


def cis_window(genes: pd.DataFrame, chosen: int | None = None) -> int:
    """The window that was `chosen`, or else 1 Mb, or less where that would span most of a chromosome, as in yeast."""
    if chosen is None:
        spacing = genes.groupby("chrom")["end"].max().sum() / len(genes)
        return int(min(CIS_WINDOW, float(f"{CIS_GENES * spacing:.1g}")))
    if chosen < 0:
        raise InputError(f"cis_window must be at least 0, not {chosen}.")
    return int(chosen)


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
