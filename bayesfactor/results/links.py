"""Gene sets and their links to components, as groups of a fit."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from bayesfactor.fitting.holdout import Links
from bayesfactor.io.samples import text
from bayesfactor.preprocessing.gene_sets import Membership

COLUMNS = ["component", "gene_set", "coefficient", "auc", "p", "fdr"]
CONFIDENT_AUC, CONFIDENT_FDR = 0.7, 0.05


def membership_group(membership: Membership, training: sparse.csr_array) -> xr.Dataset:
    """One entry for each gene of each set, as positions. The genes are those of the first view."""
    rows, columns = membership.matrix.nonzero()
    held_out = (membership.matrix - training).tocsr()[rows, columns] > 0
    entries = {"set_position": rows.astype(np.int32), "gene_position": columns.astype(np.int32), "held_out": held_out}
    return xr.Dataset(
        {name: ("entry", values) for name, values in entries.items()}, {"gene_set": text(membership.names)}
    )


def stored_membership(group: xr.Dataset, genes: int, *, training: bool = False) -> Membership:
    """All of each set's measured genes, or with `training` only those that the fit saw."""
    entries = group.isel(entry=~group.held_out.to_numpy()) if training else group
    positions = entries.set_position.to_numpy(), entries.gene_position.to_numpy()
    matrix = sparse.csr_array((np.ones(len(positions[0]), np.float32), positions), (group.sizes["gene_set"], genes))
    return Membership(group.indexes["gene_set"], matrix)


def link_table(links: Links, components: pd.Index, sets: pd.Index) -> pd.DataFrame:
    """Each component's links, best first: by p-value where there is one, then by coefficient."""
    table = pd.DataFrame(links._asdict()).sort_values(["component", "p", "coefficient"], ascending=[True, True, False])
    return table.assign(component=text(components[table.component]), gene_set=text(sets[table.gene_set]))


def links_group(table: pd.DataFrame) -> xr.Dataset:
    return xr.Dataset({name: ("link", table[name].to_numpy()) for name in COLUMNS})


def is_confident(table: pd.DataFrame) -> pd.Series:
    return (table["auc"] > CONFIDENT_AUC) & (table["fdr"] < CONFIDENT_FDR)


def best_links(table: pd.DataFrame, components: pd.Index) -> pd.DataFrame:
    """For each component its best link, a confident one if it has any."""
    ranked = table.assign(confident=is_confident(table)).sort_values("confident", ascending=False, kind="stable")
    best = ranked.drop_duplicates("component").set_index("component")
    summary = best[["gene_set", "auc", "fdr"]].reindex(components).rename(columns={"gene_set": "best_gene_set"})
    return summary.assign(confident=best["confident"].reindex(components, fill_value=False))


def weights_of(table: pd.DataFrame, components: pd.Index, sets: pd.Index) -> np.ndarray:
    """The links' coefficients as components x sets. Links to other sets are left out."""
    weights, known = np.zeros((len(components), len(sets)), np.float32), table[table["gene_set"].isin(sets)]
    weights[components.get_indexer(known["component"]), sets.get_indexer(known["gene_set"])] = known["coefficient"]
    return weights
