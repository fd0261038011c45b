"""Filter and normalise expression, and keep what is needed to treat new samples in the same way."""

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.errors import InputError, examples
from bayesfactor.io.samples import context_labels, index_contexts
from bayesfactor.messages import say
from bayesfactor.preprocessing.ranks import midranks, normal_scores


def prepare(
    data: xr.DataArray,
    *,
    normalize: str,
    scale: str = "auto",
    max_zeros: float = 1.0,
    covariates: pd.DataFrame | None = None,
) -> xr.Dataset:
    """`expression` as a model sees it, and the transform that made it.

    Every gene is centred in every context. NaN remains only where a whole context lacks a gene.
    """
    contexts, context, _ = index_contexts(data)
    blocks = [data.to_numpy()[context == position] for position in range(len(contexts))]
    keep = np.any([((block == 0).mean(0) <= max_zeros) & (block.std(0) > 0) for block in blocks], axis=0)
    if not keep.any():
        raise InputError("No gene is left after filtering.")
    if not keep.all():
        say(f"Dropped {(~keep).sum():,} genes: {examples(data.gene.to_numpy()[~keep])}.")
    data = data.isel(gene=keep)
    values, centres, spreads = np.empty(data.shape, np.float32), [], []
    for position, block in enumerate(blocks):
        block = block[:, keep]
        centres.append(block.mean(0))
        spreads.append(block.std(0, ddof=1) if normalize != "none" else np.ones_like(block[0]))
        if normalize == "quantile":
            reference = np.sort(block, axis=1).mean(0)
            block = np.interp(midranks(block), np.arange(len(reference)), reference).astype(np.float32)
            values[context == position] = normal_scores(np.ascontiguousarray(block.T)).T
        else:
            values[context == position] = (block - centres[-1]) / spreads[-1]
    variables = {"centre": (("context", "gene"), centres), "spread": (("context", "gene"), spreads)}
    return xr.Dataset(
        {"expression": data.copy(data=values), **variables}, {"context": contexts}, {"normalize": normalize}
    )


def transform(prepared: xr.Dataset, data: xr.DataArray, covariates: pd.DataFrame | None = None) -> xr.DataArray:
    """New samples on the scale, and with the genes, of `prepared`. Genes that they lack are NaN."""
    data = data.reindex(gene=prepared.gene)
    context = prepared.indexes["context"].get_indexer(context_labels(data))
    return data.copy(data=(data.to_numpy() - prepared.centre.to_numpy()[context]) / prepared.spread.to_numpy()[context])
