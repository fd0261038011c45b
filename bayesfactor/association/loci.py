"""Gather significant variants into loci, each with its lead variant."""

import numpy as np
import pandas as pd
from scipy import special

from bayesfactor.association.dosages import unit_rows

SAME_LOCUS_R2 = 0.2
LINKED_CHI_SQUARE = 10  # individuals x r2, past which two variants are not correlated by chance


def find_loci(hits: pd.DataFrame, dosages: dict[int, np.ndarray], threshold: float) -> pd.DataFrame:
    """The lead rows of `hits`, which are strongest first, with each locus's `start`, `end` and count of `variants`.

    A variant joins a stronger one on its chromosome if they are in LD, or if a looser linkage explains its signal.
    """
    significant, leads = hits[hits["p"] <= threshold], {}
    critical = -special.ndtri(threshold / 2)
    for _, own in significant.groupby(["column", "chrom"], sort=False):
        values = unit_rows(np.array([dosages[row] for row in own["row"]]))
        t, pos = (own["beta"] / own["se"]).to_numpy(), own["pos"].to_numpy()
        z = t / np.sqrt(1 + t**2 / values.shape[1])
        left = np.arange(len(own))
        while len(left):
            r = (values @ values[left[0]])[left]
            explained = (r**2 * values.shape[1] > LINKED_CHI_SQUARE) & (np.abs(z[left] - r * z[left[0]]) < critical)
            joined = (r**2 > SAME_LOCUS_R2) | explained | (left == left[0])
            placed = pos[left[joined]][pos[left[joined]] >= 0]
            leads[own.index[left[0]]] = (*((placed.min(), placed.max()) if len(placed) else (-1, -1)), joined.sum())
            left = left[~joined]
    extents = pd.DataFrame(list(leads.values()), list(leads), ["start", "end", "variants"], np.int64)
    return significant.join(extents, how="inner").sort_index()
