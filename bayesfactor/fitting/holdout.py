"""Gene-holdout validation of links between components and gene sets (Mao et al. 2019)."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from bayesfactor.preprocessing.ranks import midranks

HELD_OUT_SHARE = 0.2


class Links(NamedTuple):
    """One entry for each non-zero weight of a gene set in a component."""

    component: np.ndarray
    gene_set: np.ndarray
    coefficient: np.ndarray
    auc: np.ndarray
    p: np.ndarray
    fdr: np.ndarray


def hold_out(membership: sparse.csr_array, rng: np.random.Generator) -> sparse.csr_array:
    """A sets x genes membership with a random fifth of each set's genes removed."""
    sizes = np.diff(membership.indptr)
    row = np.repeat(np.arange(len(sizes)), sizes)
    shuffled = np.lexsort((rng.random(membership.nnz), row))
    place = np.arange(membership.nnz) - membership.indptr[row]
    training = membership.copy()
    training.data[shuffled[place < np.floor(HELD_OUT_SHARE * sizes[row])]] = 0
    training.eliminate_zeros()
    return training


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    """Adjusted p-values. NaN entries stay NaN, and do not count as tests."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum.accumulate((p[order] * len(order) / np.arange(1, len(order) + 1))[::-1])[::-1]
    return np.minimum(adjusted, 1)


def rank_test(positive: np.ndarray, negative: np.ndarray) -> tuple[float, float]:
    """The AUC, and the one-sided Mann-Whitney p-value with corrections for ties and continuity."""
    if len(positive) == 0 or len(negative) == 0:
        return np.nan, np.nan
    ranks = midranks(np.concatenate([positive, negative])[None])[0].astype(float)
    pairs = len(positive) * len(negative)
    wins = ranks[: len(positive)].sum() - len(positive) * (len(positive) - 1) / 2
    variance = pairs * ranks.var() / (len(ranks) - 1)
    return wins / pairs, float(special.ndtr((pairs / 2 + 0.5 - wins) / np.sqrt(variance))) if variance > 0 else 1.0


def validate(
    strength: np.ndarray, weights: np.ndarray, membership: sparse.csr_array, training: sparse.csr_array
) -> Links:
    """Test whether each link's held-out genes outrank the genes that are in none of the component's sets.

    `strength` is components x genes and `weights` is components x sets. A held-out gene that another of the
    component's sets trained on was not really hidden from it, and is left out. With nothing held out, the
    AUC, p and FDR are NaN.
    """
    component, gene_set = np.nonzero(weights > 0)
    hidden, results = (membership - training).tocsr(), np.full((len(component), 2), np.nan)
    for current in np.unique(component):
        links = np.flatnonzero(component == current)
        unrelated = strength[current, membership[gene_set[links]].sum(0) == 0]
        seen = training[gene_set[links]].sum(0) > 0
        for link in links:
            genes = hidden.indices[hidden.indptr[gene_set[link]] : hidden.indptr[gene_set[link] + 1]]
            results[link] = rank_test(strength[current, genes[~seen[genes]]], unrelated)
    auc, p = results.T
    return Links(component, gene_set, weights[component, gene_set], auc, p, benjamini_hochberg(p))
