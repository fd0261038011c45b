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


def match_gene_sets(sets: GeneSets, genes: pd.Index, min_size: int) -> Membership:
    """The sets with at least `min_size` of `genes`."""
    listed = [gene for members in sets.values() for gene in members]
    row = np.repeat(np.arange(len(sets)), [len(members) for members in sets.values()])
    column = genes.get_indexer(listed)
    found = column >= 0
    matrix = sparse.csr_array((np.ones(found.sum(), np.float32), (row[found], column[found])), (len(sets), len(genes)))
    large = np.flatnonzero(matrix.sum(1) >= min_size)
    if len(large) == 0:
        raise InputError(
            f"No gene set has {min_size} measured genes. The data have ids such as {examples(genes)}, "
            f"and the sets have {examples(dict.fromkeys(listed))}."
        )
    matrix = matrix[large]
    say(
        f"Matched {len(large):,} of {len(sets):,} gene sets with at least {min_size} measured genes. "
        f"They hold {np.count_nonzero(matrix.sum(0)):,} of the {len(genes):,} genes."
    )
    return Membership(pd.Index(list(sets), name="gene_set")[large], matrix)
