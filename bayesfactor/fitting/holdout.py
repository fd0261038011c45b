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
    """A sets x genes membership with about a fifth of each set's genes removed.

    A gene that is hidden from one set is hidden from all, or an overlapping set would give it away. Small sets
    choose first, and each set fills what remains of its share from the genes that no earlier one has decided.
    """
    hidden, decided = np.zeros((2, membership.shape[1]), bool)
    sizes = np.diff(membership.indptr)
    for row in np.argsort(sizes, kind="stable"):
        genes = membership.indices[membership.indptr[row] : membership.indptr[row + 1]]
        wanted = round(HELD_OUT_SHARE * len(genes)) - np.count_nonzero(hidden[genes])
        hidden[rng.permutation(genes[~decided[genes]])[: max(wanted, 0)]] = True
        decided[genes] = True
    training = membership.copy()
    training.data[hidden[training.indices]] = 0
    training.eliminate_zeros()
    return training


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    """Adjusted p-values. NaN entries stay NaN, and do not count as tests."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum.accumulate((p[order] * len(order) / np.arange(1, len(order) + 1))[::-1])[::-1]
    return np.minimum(adjusted, 1)


def _auc_and_p(wins: np.ndarray, pairs: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pairs = np.where(pairs > 0, pairs, np.nan)
    variance = pairs * ranks.var() / max(len(ranks) - 1, 1)
    return wins / pairs, special.ndtr((pairs / 2 + 0.5 - wins) / np.sqrt(np.maximum(variance, 1e-30)))


def rank_test(positive: np.ndarray, negative: np.ndarray) -> tuple[float, float]:
    """The AUC, and the one-sided Mann-Whitney p-value with corrections for ties and continuity."""
    if len(positive) == 0 or len(negative) == 0:
        return np.nan, np.nan
    ranks = midranks(np.concatenate([positive, negative])[None])[0].astype(float)
    wins = ranks[: len(positive)].sum() - len(positive) * (len(positive) - 1) / 2
    auc, p = _auc_and_p(wins, np.array(len(positive) * len(negative)), ranks)
    return float(auc), float(p)


def validate(
    strength: np.ndarray, weights: np.ndarray, membership: sparse.csr_array, training: sparse.csr_array
) -> Links:
    """Test whether each link's held-out genes outrank the genes that are in none of the component's sets.

    Only genes that no set trained on are compared. The fit treated those alike, so the test is exact under
    permuted labels. `strength` is components x genes and `weights` is components x sets. With nothing held out,
    the AUC, p and FDR are NaN.
    """
    unseen = training.sum(0) == 0
    component, gene_set = np.nonzero(weights > 0)
    hidden, results = (membership - training).tocsr(), np.full((len(component), 2), np.nan)
    for current in np.unique(component):
        links = np.flatnonzero(component == current)
        unrelated = strength[current, unseen & (membership[gene_set[links]].sum(0) == 0)]
        for link in links:
            genes = hidden.indices[hidden.indptr[gene_set[link]] : hidden.indptr[gene_set[link] + 1]]
            results[link] = rank_test(strength[current, genes], unrelated)
    auc, p = results.T
    return Links(component, gene_set, weights[component, gene_set], auc, p, benjamini_hochberg(p))


def rank_sets(strength: np.ndarray, membership: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each set's size, and its `rank_test` against all other genes, from one ranking of the genes' `strength`."""
    ranks, sizes = midranks(strength[None])[0].astype(float), membership.sum(1).astype(float)
    wins = membership @ ranks - sizes * (sizes - 1) / 2
    return sizes, *_auc_and_p(wins, sizes * (len(ranks) - sizes), ranks)
