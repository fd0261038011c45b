"""Kinship matrices: supplied, or computed from the genotypes."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesfactor.association.dosages import KEPT, Filters, screen
from bayesfactor.errors import InputError, examples
from bayesfactor.io.genotypes import Chunk, Genotypes
from bayesfactor.io.genotypes.base import ahead
from bayesfactor.io.genotypes.plink import read_plink_ids
from bayesfactor.io.tables import TableSource, read_matrix

Usable = tuple[pd.DataFrame, np.ndarray]  # the variants that pass the filters, and their centred dosages
MAX_INDIVIDUALS = 20_000
SAMPLED_VARIANTS = 65_536  # at most, and at least a quarter as many where there are that many
SEGMENTS = 20  # stand in for chromosomes where the genotypes name only one


class Regions(NamedTuple):
    """The parts of the genome that can be left out: chromosomes, or else segments of the file that end at `bounds`."""

    bounds: np.ndarray | None = None

    def of(self, variants: pd.DataFrame) -> np.ndarray:
        return variants["chrom"].to_numpy() if self.bounds is None else np.searchsorted(self.bounds, variants.index)

    def near(self, regions: np.ndarray, region: object) -> np.ndarray:
        """Linkage crosses the edge of a segment, so its neighbours go with it."""
        return regions == region if self.bounds is None else np.abs(regions - region) <= 1


class Markers(NamedTuple):
    """Evenly spaced variants, held in memory."""

    values: np.ndarray  # variants x individuals, centred
    region: np.ndarray
    regions: Regions


def check_size(individuals: int) -> None:
    if individuals > MAX_INDIVIDUALS:
        raise InputError(
            f"The mixed model takes up to {MAX_INDIVIDUALS:,} individuals, not {individuals:,}. "
            "Keep unrelated ones, and use --kinship none with principal components as covariates."
        )


def _usable(chunk: Chunk, filters: Filters) -> Usable:
    centred, _, verdict = screen(chunk.dosages, chunk.ploidy, chunk.quality, filters)
    return chunk.variants.loc[verdict == KEPT, ["chrom"]], centred.values if (
        verdict == KEPT
    ).all() else centred.values[verdict == KEPT]


def whole_genome(genotypes: Genotypes, individuals: pd.Index, filters: Filters) -> np.ndarray:
    """GEMMA's centred matrix (-gk 1), from every variant that passes the filters."""
    total, count = np.zeros((len(individuals),) * 2), 0
    for chunk in ahead(genotypes.chunks(individuals)):
        _, values = _usable(chunk, filters)
        total += values.T @ values
        count += len(values)
    return total / max(count, 1)


def _spaced(genotypes: Genotypes, individuals: pd.Index, filters: Filters, stride: int) -> list[Usable]:
    """One variant in `stride`, and every other one of those each time that there are too many."""
    held = []

    def spaced(labels: pd.DataFrame) -> np.ndarray:
        return labels.index.to_numpy() % stride == 0

    for chunk in ahead(genotypes.chunks(individuals, spaced)):
        keep = spaced(chunk.variants)  # again, since the chunk may have been read before the stride doubled
        held.append(_usable(Chunk(*(field[keep] for field in chunk)) if not keep.all() else chunk, filters))
        if sum(len(values) for _, values in held) > SAMPLED_VARIANTS:
            stride *= 2
            held = [(labels[spaced(labels)], values[spaced(labels)]) for labels, values in held]
    return held


def sample_markers(genotypes: Genotypes, individuals: pd.Index, filters: Filters) -> Markers:
    stride = 2 ** int(np.ceil(np.log2(max(genotypes.count / SAMPLED_VARIANTS, 1))))
    held = _spaced(genotypes, individuals, filters, stride)
    if stride > 1 and sum(len(values) for _, values in held) < SAMPLED_VARIANTS / 4:  # most variants are rare
        held = _spaced(genotypes, individuals, filters, 1)
    if not held:
        raise InputError(f"{genotypes.name} holds no variants.")
    labels = pd.concat([labels for labels, _ in held])
    places = labels.index.to_numpy()
    single = labels["chrom"].nunique() == 1
    regions = Regions(places[np.arange(1, SEGMENTS) * len(places) // SEGMENTS] if single else None)
    return Markers(np.concatenate([values for _, values in held]), regions.of(labels), regions)


def summed_kinship(markers: Markers) -> tuple[np.ndarray, float]:
    """The markers' sum of outer products, and the number of independent variants that they are worth.

    Each half of the genome estimates the same relatedness, so the two differ by sampling noise alone.
    """
    first, second = ((half.T @ half).astype(float) for half in np.array_split(markers.values, 2))
    scaled = [half / max(half.diagonal().mean(), 1e-12) for half in (first, second)]
    return first + second, float(4 / max(np.mean((scaled[0] - scaled[1]) ** 2), 1e-12))


def read_kinship(source: TableSource, genotyped: pd.Index | None = None) -> pd.DataFrame:
    """A square table with ids on both axes, PLINK's .rel, or GEMMA's .cXX.txt, whose order is that of `genotyped`."""
    name = "" if isinstance(source, pd.DataFrame) else Path(source).name
    if name.endswith((".rel", ".cXX.txt", ".sXX.txt")):
        ids = pd.Index(read_plink_ids(Path(f"{source}.id"))[1]) if name.endswith(".rel") else genotyped
        if ids is None:
            raise InputError(f"{source} has no sample ids. Give a table with ids on both axes.")
        try:
            table = pd.DataFrame(np.loadtxt(Path(source)), ids, ids)
        except (OSError, ValueError) as error:
            raise InputError(f"{source} is not a square matrix of {len(ids):,} samples: {error}") from error
    else:
        table = read_matrix(source)
    if table.index.has_duplicates or table.columns.has_duplicates or set(table.index) != set(table.columns):
        raise InputError(
            f"A kinship needs the same ids, once each, on both axes. Its rows start {examples(table.index)}, "
            f"and its columns {examples(table.columns)}."
        )
    values = table[table.index].to_numpy(float)
    if not np.isfinite(values).all() or np.abs(values - values.T).max() > 1e-3 * np.abs(values).max():
        raise InputError("A kinship must be symmetric, with no missing values.")
    if not values.diagonal().any():
        raise InputError("The kinship has a diagonal of zeros. Give relatedness, not distance.")
    return pd.DataFrame(values, table.index, table.index)
