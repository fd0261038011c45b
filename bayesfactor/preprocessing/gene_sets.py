"""Match gene sets to the measured genes."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from bayesfactor.errors import InputError, examples
from bayesfactor.io.gene_sets import GeneSets
from bayesfactor.messages import say

LEAST_OVERLAP = 0.05  # of the data's genes or the sets', whichever are fewer


class Membership(NamedTuple):
    names: pd.Index
    matrix: sparse.csr_array  # sets x genes, ones and zeros


def membership_of(sets: GeneSets, genes: pd.Index) -> Membership:
    """Every set, however few of `genes` it has."""
    row = np.repeat(np.arange(len(sets)), [len(members) for members in sets.values()])
    column = genes.get_indexer([gene for members in sets.values() for gene in members])
    found = column >= 0
    matrix = sparse.csr_array((np.ones(found.sum(), np.float32), (row[found], column[found])), (len(sets), len(genes)))
    matrix.data[:] = 1  # a gene that was listed twice has been summed
    return Membership(pd.Index(list(sets), dtype=object, name="gene_set"), matrix)


def match_gene_sets(sets: GeneSets, genes: pd.Index, min_size: int) -> Membership:
    """The sets with at least `min_size` of `genes`."""
    names, matrix = membership_of(sets, genes)
    sizes = matrix.sum(1)
    large, listed = np.flatnonzero(sizes >= min_size), dict.fromkeys(gene for own in sets.values() for gene in own)
    # Ids of another species or kind still match a few genes by chance.
    if (matched := np.count_nonzero(matrix.sum(0))) <= LEAST_OVERLAP * min(len(genes), len(listed)):
        raise InputError(
            f"Only {matched:,} of the data's {len(genes):,} genes are among the {len(listed):,} in the gene sets. "
            f"The data have ids such as {examples(genes)}, and the sets have {examples(listed)}. "
            "Use the same species and kind of id in both, or convert the data's with --gene-map."
        )
    if len(large) == 0:
        raise InputError(
            f"No gene set has {min_size} measured genes. The largest has {sizes.max():.0f}, "
            "so lower --min-set-size or use other sets."
        )
    matrix = matrix[large]
    say(
        f"Matched {len(large):,} of {len(sets):,} gene sets with at least {min_size} measured genes. "
        f"They hold {np.count_nonzero(matrix.sum(0)):,} of the {len(genes):,} genes."
    )
    return Membership(names[large], matrix)
