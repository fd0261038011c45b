"""Find the components that recur across runs, by the clustering of Hore et al. (2016)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LEAST_CORRELATION = 0.6


class Cluster(NamedTuple):
    runs: np.ndarray  # one entry for each run that found the component
    members: np.ndarray  # the component's row in that run
    signs: np.ndarray  # what aligns each member's scores with the most central member's
    agreement: float  # mean |r| between the members' scores; NaN for a single member


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Rows whose inner products are correlations. A constant row correlates with nothing."""
    centred = rows - rows.mean(1, keepdims=True)
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-30)


def _groups(rows: np.ndarray) -> list[np.ndarray]:
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(rows) < 2:
        return [np.arange(1)] * len(rows)
    distance = squareform(np.clip(1 - np.abs(rows @ rows.T), 0, None), checks=False)
    labels = fcluster(linkage(distance, "average"), 1 - LEAST_CORRELATION, "distance")
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def cluster(scores: Sequence[np.ndarray]) -> list[Cluster]:
    """Cluster the components x individuals scores of several runs on 1 - |r|, with average linkage.

    A run counts once in a cluster, through its member closest to the centre. Its other members are clustered
    again, so two correlated components that every run tells apart stay two.
    """
    rows = unit_rows(np.concatenate(scores).astype(np.float32))
    run = np.repeat(np.arange(len(scores)), [len(own) for own in scores])
    member = np.concatenate([np.arange(len(own)) for own in scores])
    pending, clusters = _groups(rows), []
    while pending:
        group = pending.pop()
        correlation = rows[group] @ rows[group].T
        to_centre = correlation[np.abs(correlation).sum(1).argmax()]
        closest = np.argsort(-np.abs(to_centre), kind="stable")
        chosen = closest[np.unique(run[group[closest]], return_index=True)[1]]
        pairs = np.abs(correlation[np.ix_(chosen, chosen)])[np.triu_indices(len(chosen), 1)]
        signs = np.where(to_centre[chosen] < 0, -1.0, 1.0)
        agreement = float(pairs.mean()) if len(pairs) else np.nan
        clusters.append(Cluster(run[group[chosen]], member[group[chosen]], signs, agreement))
        rest = np.delete(group, chosen)
        pending += [rest[part] for part in _groups(rows[rest])]
    return clusters
