"""Match gene sets to the measured genes."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from bayesfactor.errors import InputError, examples
from bayesfactor.io.gene_sets import GeneSets
from bayesfactor.messages import say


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
    large = np.flatnonzero(sizes >= min_size)
    if len(large) == 0:
        listed = dict.fromkeys(gene for members in sets.values() for gene in members)
        remedy = (
            f"The largest has {sizes.max():.0f}, so lower --min-set-size or use other sets."
            if sizes.any()
            else "Use the same kind of id in both."
        )
        raise InputError(
            f"No gene set has {min_size} measured genes. The data have ids such as {examples(genes)}, "
            f"and the sets have {examples(listed)}. {remedy}"
        )
    matrix = matrix[large]
    say(
        f"Matched {len(large):,} of {len(sets):,} gene sets with at least {min_size} measured genes. "
        f"They hold {np.count_nonzero(matrix.sum(0)):,} of the {len(genes):,} genes."
    )
    return Membership(names[large], matrix)
