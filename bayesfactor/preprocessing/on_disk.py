"""`prepare` for a matrix that stays on disk: the same filters and transform, from running sums."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.errors import InputError, examples
from bayesfactor.io.gene_ids import GeneMap, one_row_each, rename_genes
from bayesfactor.io.matrices import Matrix, numbered
from bayesfactor.io.samples import WHOLE, text
from bayesfactor.io.stream import DiskMatrix
from bayesfactor.messages import say
from bayesfactor.preprocessing import counts, filters
from bayesfactor.preprocessing.prepare import EXPLAINED, INSPECTED_SAMPLES


class Moments(NamedTuple):
    """A value for each gene, over the samples that measure it."""

    tally: np.ndarray
    mean: np.ndarray
    squares: np.ndarray  # about the mean
    low: np.ndarray
    high: np.ndarray


def _moments(blocks: Iterable[np.ndarray], genes: int) -> Moments:
    """Each block's own mean and squares are merged in, so a large mean costs no precision."""
    (tally, mean, squares), (low, high) = np.zeros((3, genes)), np.full((2, genes), np.nan)
    for block in filter(len, blocks):
        low, high = np.fmin(low, np.fmin.reduce(block)), np.fmax(high, np.fmax.reduce(block))
        measured = ~np.isnan(block)
        added, deviations = measured.sum(0, np.int32), np.where(measured, block, 0)
        own = deviations.sum(0, float) / np.maximum(added, 1)
        np.subtract(deviations, own.astype(np.float32), out=deviations, where=measured)
        share = added / np.maximum(tally + added, 1)
        squares = squares + np.einsum("sg,sg->g", deviations, deviations) + (own - mean) ** 2 * tally * share
        tally, mean = tally + added, mean + (own - mean) * share
    return Moments(tally, mean, squares, low, high)


class Surveyed(NamedTuple):
    """The samples and genes that a file yields, as `read_expression` and `prepare` would choose them."""

    matrix: DiskMatrix
    informative: np.ndarray  # for each of the file's samples
    genes: pd.Index
    columns: np.ndarray  # the genes' positions in the file
    moments: Moments
    inspected: np.ndarray  # a few samples, to tell the scale

    @property
    def samples(self) -> pd.Index:
        return self.matrix.samples[self.informative]

    def blocks(self, genes: np.ndarray | slice = slice(None)) -> Iterator[np.ndarray]:
        first, columns = 0, self.columns[genes]
        for block in self.matrix.blocks():
            rows = self.informative[first : (first := first + len(block))]
            if rows.any():
                yield (block if rows.all() else block[rows]).take(columns, axis=1)


def survey(matrix: DiskMatrix, gene_map: GeneMap | None, known_genes: set[str]) -> Surveyed:
    """The first pass."""
    informative, inspected = np.zeros(len(matrix.samples), bool), []
    stride = -(-len(informative) // INSPECTED_SAMPLES)

    def informative_blocks() -> Iterator[np.ndarray]:
        first = 0
        for block in matrix.blocks():
            low, high = np.fmin.reduce(block, 1), np.fmax.reduce(block, 1)
            if (infinite := np.isinf(low) | np.isinf(high)).any():
                gene = matrix.genes.index[np.isinf(block[infinite.argmax()]).argmax()]
                raise InputError(f"The value of {gene} in {matrix.samples[first + infinite.argmax()]} is infinite.")
            keep = ~np.isnan(low) & ((low != 0) | (high != 0) | (block.shape[1] < counts.FEWEST_GENES))
            inspected.append(block[-first % stride :: stride].copy())
            informative[first : (first := first + len(block))] = keep
            yield block if keep.all() else block[keep]

    moments = _moments(informative_blocks(), len(matrix.genes))
    # The rules for gene ids need only each gene's mean. Positions go along as negative numbers, which match no id.
    notes = matrix.genes.assign(position=~np.arange(len(matrix.genes)))
    means = np.where(moments.tally, moments.mean, np.nan)[:, None]
    genes = rename_genes(one_row_each(Matrix(str(matrix.path), means, notes, numbered("", 1))), gene_map, known_genes)
    columns = ~genes.rows["position"].to_numpy()
    say(f"Streaming {matrix.path}: {len(columns):,} genes x {len(informative):,} samples.")
    if not informative.all():
        dropped = matrix.samples[~informative]
        say(f"Dropped {len(dropped):,} samples that are empty or all zero: {examples(dropped)}.")
    if not informative.any():
        raise InputError(f"{matrix.path} has no sample with data.")
    own = Moments(*(values[columns] for values in moments))
    return Surveyed(matrix, informative, genes.rows.index, columns, own, np.concatenate(inspected)[:, columns])


def _log_pass(file: Surveyed, genes: np.ndarray, profile: np.ndarray) -> tuple[Moments, np.ndarray, np.ndarray]:
    """The moments of counts on the log scale, each sample's size factor, and each gene's slope on its logarithm."""
    sizes, totals, products = [], [], np.zeros((2, len(profile)))

    def logged() -> Iterator[np.ndarray]:
        for block in file.blocks(genes):
            sizes.append(counts.size_factors(block, profile))
            totals.append(np.nansum(block, 1))
            block = counts.log_counts(block, sizes[-1])
            measured, depth = ~np.isnan(block), np.log(sizes[-1])
            products[:] += depth @ np.where(measured, block, 0), depth @ measured
            yield block

    moments, every = _moments(logged(), len(profile)), np.concatenate(sizes)
    slopes = (products[0] - moments.mean * products[1]) / max(np.log(every).var() * len(every), 1e-30)
    return moments, every, slopes * counts.follows_depth(profile, np.concatenate(totals))


def prepare_on_disk(file: Surveyed, normalize: str, scale: str) -> xr.Dataset:
    """What `prepare` returns, without `expression`. Counts take one more pass, for their moments on the log scale."""
    raw, samples = file.moments, len(file.samples)
    measured = raw.tally / samples
    found = filters.Survey((raw.high > raw.low) & (measured >= 0.5), measured, np.zeros_like(measured), raw.mean)
    reasons = filters.reasons_to_drop([found], file.genes.to_numpy(), 1.0)
    kept, negative = reasons == "", bool((raw.low < 0).any())
    if negative and scale == "counts":
        raise InputError("Some values are negative, so they are not counts. Use --scale log.")
    is_counts = scale == "counts" or (scale == "auto" and not negative and counts.looks_like_counts(file.inspected))
    profile, moments = raw.mean[kept].astype(np.float32), Moments(*(values[kept] for values in raw))
    sizes, slopes = np.ones(samples, np.float32), np.zeros(len(profile))
    if is_counts:
        say("The values are counts or TPM, so they were put on a log2 scale. --scale log leaves them as they are.")
        moments, sizes, slopes = _log_pass(file, kept, profile)
    if shallow := np.count_nonzero(slopes):
        say(f"{shallow:,} genes have low counts, so their remaining trend with library size was regressed out.")
    if gaps := int((samples - moments.tally).sum()):
        say(f"{gaps:,} missing values ({gaps / samples / len(profile):.2%}) were set to their gene's mean.")
    left = np.maximum(moments.squares - slopes**2 * np.log(sizes).var() * samples, EXPLAINED**2 * moments.squares)
    spread = np.sqrt(left / (moments.tally - 1)) * (normalize == "standardize")
    by_gene = {
        "profile": profile,
        "centre": moments.mean - slopes * np.log(sizes).mean(),
        "depth_slope": slopes,
        "typical": moments.mean,
        "variation": np.sqrt(moments.squares / moments.tally),
    }
    variables: dict = {name: (("context", "gene"), own[None].astype(np.float32)) for name, own in by_gene.items()}
    variables |= {
        "is_counts": ("context", np.array([is_counts], np.int8)),
        "spread": ("gene", np.where(spread > 0, spread, 1).astype(np.float32)),
        "size_factor": ("sample", sizes),
        "dropped_reason": ("dropped_gene", reasons[~kept]),
    }
    coordinates = {
        "context": text([WHOLE]),
        "gene": text(file.genes[kept]),
        "dropped_gene": text(file.genes[~kept]),
        "sample": text(file.samples),
        "individual": ("sample", text(file.samples)),
    }
    return xr.Dataset(variables, coordinates, {"normalize": normalize})


def normalised(file: Surveyed, prepared: xr.Dataset) -> Iterator[np.ndarray]:
    """One pass over what would be `prepared`'s expression."""
    slopes, centre, is_counts = (prepared[name].to_numpy()[0] for name in ("depth_slope", "centre", "is_counts"))
    first = 0
    for block in file.blocks(file.genes.get_indexer(prepared.indexes["gene"])):
        sizes = prepared["size_factor"].to_numpy()[first : (first := first + len(block))]
        if is_counts:
            block = counts.log_counts(block, sizes) - np.log(sizes)[:, None] * slopes
        block -= centre
        block /= prepared["spread"].to_numpy()
        np.copyto(block, 0, where=np.isnan(block))
        yield block
