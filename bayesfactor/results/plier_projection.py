"""Score new samples on a PLIER fit's latent variables."""

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError, examples
from bayesfactor.messages import say
from bayesfactor.plier import projection
from bayesfactor.preprocessing.streamed import Blocks, sample_names

MIN_COVERAGE = 0.5
THIN = 0.5  # of a latent variable's squared loadings


def project_blocks(
    fitted: pd.DataFrame, axes: np.ndarray | None, l2: float, new: Blocks, min_coverage: float
) -> pd.DataFrame:
    """Scores, from the `fitted` genes' loadings. `attrs["coverage"]` is the poorest sample's share of those genes."""
    genes, components, samples = fitted.index, fitted.columns, sample_names(new.prepared)
    loadings = np.ascontiguousarray(fitted.to_numpy().T)
    columns, seen = new.prepared.indexes["gene"].get_indexer(genes), np.zeros(len(genes), bool)
    scores, coverage = [], np.empty(0)
    for block in new.read():
        values = block.take(columns, axis=1)
        values[:, columns < 0] = np.nan
        present, first = ~np.isnan(values), len(coverage)
        seen, coverage = seen | present.any(0), np.append(coverage, present.mean(1))
        if (low := coverage[first:] < max(min_coverage, 1 / len(genes))).any():
            raise InputError(
                f"Coverage is too low: {examples(samples[first + np.flatnonzero(low)], 3)} had as little as "
                f"{coverage.min():.1%} of the {len(genes):,} fitted genes, and {min_coverage:.0%} is needed. Missing: "
                f"{examples(genes[~present[coverage[first:].argmin()]])}. Check the gene ids, or lower --min-coverage."
            )
        scores.append(projection.project(values, loadings, l2, axes))
    lowest = f", and {coverage.min():.1%} in the poorest sample" if coverage.min() < seen.mean() - 1e-9 else ""
    say(
        f"Projected {len(samples):,} sample{'s' * (len(samples) > 1)}. Coverage: {seen.sum():,} of the "
        f"{len(genes):,} fitted genes ({seen.mean():.1%}){lowest}."
    )
    if (thin := loadings**2 @ seen < THIN * (loadings**2).sum(1)).any():
        say(f"Most of the loading of {examples(components[thin])} is on missing genes, so trust those scores less.")
    table = pd.DataFrame(np.concatenate(scores), samples, components)
    table.attrs["coverage"] = float(coverage.min())
    return table
