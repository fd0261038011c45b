"""Pool single cells into one sample for each individual and context."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesfactor.errors import InputError, examples
from bayesfactor.io.ids import as_ids
from bayesfactor.io.matrices import Matrix
from bayesfactor.messages import say

MIN_CELLS = 10
INSPECTED_CELLS = 100
LARGEST_LOG = 30


def pool_cells(matrix: Matrix, keys: pd.DataFrame, min_cells: int | None) -> tuple[Matrix, pd.DataFrame]:
    """Sum the counts in the columns that share their `keys`, or average values that are on a log scale."""
    labelled = np.flatnonzero(keys.notna().all(axis=1))
    if len(labelled) < len(keys):
        say(f"Left out {len(keys) - len(labelled):,} cells that have no {' or '.join(keys.columns)}.")
    group, groups = pd.MultiIndex.from_frame(keys.iloc[labelled]).factorize()
    sizes, names = np.bincount(group), as_ids(":".join(key) for key in groups)
    if min_cells is None:
        min_cells = int(min(MIN_CELLS, np.median(sizes) // 2))
    if not (large := sizes >= min_cells).any():
        raise InputError(f"No group has {min_cells} cells. The largest has {sizes.max()}: lower --min-cells.")

    cells: Any = matrix.values.T
    inspected = sparse.csr_array(cells[:: -(-len(keys) // INSPECTED_CELLS)]).data
    inspected = inspected[~np.isnan(inspected)]
    counts = (inspected >= 0).all() and ((inspected == np.rint(inspected)).all() or inspected.max() > LARGEST_LOG)
    weights = np.ones(len(group), np.float32) if counts else (1 / sizes[group]).astype(np.float32)
    values = sparse.csr_array((weights, (group, labelled)), (len(sizes), len(keys)))[np.flatnonzero(large)] @ cells
    say(f"{'Summed' if counts else 'Averaged'} {sizes[large].sum():,} cells into {large.sum():,} samples.")
    if not large.all():
        say(f"Left out {(~large).sum():,} samples of fewer than {min_cells} cells: {examples(names[~large])}.")
    pooled = groups.to_frame().set_axis(names).set_axis(keys.columns, axis=1)[large]
    return matrix._replace(values=values.T, columns=pooled[[]]), pooled
