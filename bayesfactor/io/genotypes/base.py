"""What the genotype readers share: chunks of labelled dosages, and how they are picked."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError, examples

LABELS = ["variant", "chrom", "pos", "effect_allele", "other_allele"]
UNKNOWN = "."
CHUNK_VALUES = 8_000_000  # just under the 32 MB past which each fresh array costs page faults
MAX_CHUNK_VARIANTS = 16_384


class Calls(NamedTuple):
    dosages: np.ndarray  # variants x samples, float32: copies of the effect allele, NaN where missing
    ploidy: np.ndarray | float = 2.0  # of each variant, averaged over its called samples
    quality: np.ndarray | float = np.nan  # the imputation quality that the file states


class Chunk(NamedTuple):
    variants: pd.DataFrame  # LABELS, indexed by each variant's place in the file. An unknown `pos` is negative.
    dosages: np.ndarray
    ploidy: np.ndarray
    quality: np.ndarray


# Some variants' labels, and a function that decodes the chosen ones among them.
Block = tuple[pd.DataFrame, Callable[[np.ndarray], Calls]]
Pick = Callable[[pd.DataFrame], Any]


class Genotypes(ABC):
    """An open set of genotypes. A site with several alternative alleles gives one variant for each."""

    count = 0  # of variants, where that is known without reading them

    def __init__(self, name: object, samples: Iterable[str]) -> None:
        self.name, self.samples = str(name), pd.Index(list(samples), dtype=object, name="individual")
        if len(self.samples) == 0:
            raise InputError(f"{name} holds no samples.")
        if self.samples.has_duplicates:
            raise InputError(f"{name} repeats sample ids: {examples(self.samples[self.samples.duplicated()])}.")

    @abstractmethod
    def _blocks(self, columns: np.ndarray, size: int) -> Iterator[Block]:
        """The file in order, about `size` variants at a time, for the samples at `columns`."""

    def chunks(self, samples: Sequence[str] | pd.Index | None = None, pick: Pick | None = None) -> Iterator[Chunk]:
        """Stream the dosages of `samples`. `pick` maps a table of variants to a mask of those to decode."""
        wanted = self.samples if samples is None else pd.Index(samples)
        columns = self.samples.get_indexer(wanted)
        if (columns < 0).any():
            raise InputError(f"{self.name} has no samples named {examples(wanted[columns < 0])}.")
        start = 0
        try:
            for labels, decode in self._blocks(columns, min(1 + CHUNK_VALUES // len(self.samples), MAX_CHUNK_VARIANTS)):
                labels.index = pd.RangeIndex(start, start := start + len(labels))
                _name_anonymous(labels)
                rows = np.arange(len(labels)) if pick is None else np.flatnonzero(pick(labels))
                if len(rows):
                    dosages, ploidy, quality = decode(rows)
                    each = np.ones(len(rows), np.float32)
                    yield Chunk(labels.iloc[rows], dosages, each * ploidy, each * quality)
        except InputError:
            raise
        except (OSError, ValueError, RuntimeError, IndexError) as error:
            raise InputError(f"Cannot read {self.name} past variant {start:,}: {error}") from error

    @property
    def variants(self) -> pd.DataFrame:
        """Every variant's id, position and alleles. This reads through the file."""
        tables: list[pd.DataFrame] = []
        for _ in self.chunks(pick=lambda labels: tables.append(labels) or False):  # type: ignore[func-returns-value]
            pass
        return public_labels(pd.concat(tables or [pd.DataFrame(columns=LABELS)]))

    def dosages(
        self, variants: Iterable[str] | None = None, samples: Sequence[str] | pd.Index | None = None
    ) -> pd.DataFrame:
        """Variants x samples, in memory and in the file's order: copies of each variant's effect allele."""
        wanted = None if variants is None else {variants} if isinstance(variants, str) else set(variants)
        chunks = list(self.chunks(samples, None if wanted is None else lambda labels: labels["variant"].isin(wanted)))
        names = [name for chunk in chunks for name in chunk.variants["variant"]]
        if absent := (wanted or set()).difference(names):
            raise InputError(f"{self.name} has no variants named {examples(sorted(absent))}.")
        columns = self.samples if samples is None else pd.Index(samples)
        values = np.concatenate([np.empty((0, len(columns)), np.float32), *(chunk.dosages for chunk in chunks)])
        return pd.DataFrame(values, pd.Index(names, name="variant"), columns)

    def __repr__(self) -> str:
        return f"<Genotypes of {len(self.samples):,} samples: {self.name}>"


def _name_anonymous(labels: pd.DataFrame) -> None:
    anonymous = labels["variant"].to_numpy() == UNKNOWN
    if anonymous.any():
        parts = labels.loc[anonymous, ["chrom", "pos", "other_allele", "effect_allele"]].to_numpy()
        labels.loc[anonymous, "variant"] = [":".join(map(str, row)) for row in parts]


def public_labels(table: pd.DataFrame) -> pd.DataFrame:
    """A table of variants with its unknown positions as missing values."""
    return table.assign(pos=table["pos"].astype("Int64").mask(table["pos"] < 0))


def split_sites(sites: Iterable[tuple[str, str, int, Sequence[str]]]) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """From each site's id, chromosome, position and alleles: its variants' labels, site numbers and allele numbers."""
    rows = [
        (
            f"{name}:{alleles[allele]}" if len(alleles) > 2 and name != UNKNOWN else name,
            *(chrom, pos, alleles[allele], alleles[0], site, allele),
        )
        for site, (name, chrom, pos, alleles) in enumerate(sites)
        for allele in range(1, len(alleles))
    ]
    table = pd.DataFrame(rows, columns=[*LABELS, "site", "allele"])
    return table[LABELS].copy(), table["site"].to_numpy(), table["allele"].to_numpy()


def ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """Make each item in a thread, while the one before it is in use."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = reader.submit(next, items, None)
            yield item


def batches(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def stack(calls: Iterable[tuple[np.ndarray, float, float]], columns: np.ndarray) -> Calls:
    """Join single variants' dosages, ploidies and qualities, and keep the samples at `columns`."""
    dosages, ploidy, quality = zip(*calls, strict=True)
    return Calls(np.array(dosages, np.float32).take(columns, 1), np.array(ploidy), np.array(quality))
