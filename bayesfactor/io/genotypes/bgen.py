"""BGEN genotypes."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import combinations_with_replacement
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from bayesfactor.errors import InputError, require
from bayesfactor.io.genotypes.base import UNKNOWN, Block, Calls, Genotypes, batches, split_sites, stack
from bayesfactor.io.genotypes.plink import read_sample_rows


class Bgen(Genotypes):
    """The effect allele is the second allele. Ids come from `sample_file`, the file itself, or a .sample beside it."""

    def __init__(self, path: Path, sample_file: str | PathLike[str] | None) -> None:
        self.path = path
        with self._open() as reader:
            samples, named, self.count = reader.samples, reader.header.has_sample_ids, reader.header.nvariants
        if sample_file is not None or not named:
            listing = Path(sample_file or path.with_suffix(".sample"))
            if not listing.is_file():
                raise InputError(f"{path} needs sample ids, and there is no {listing}. Give one with --sample-file.")
            rows = read_sample_rows(listing)
            if len(rows) - 2 != len(samples):
                raise InputError(f"{listing} does not list the {len(samples):,} samples of {path}.")
            column = int(rows[0][1:2] == ["ID_2"])
            samples = [row[column] for row in rows[2:]]
        super().__init__(path, samples)

    def _open(self) -> Any:
        bgen = require("bgen", "genotypes")
        try:
            return bgen.BgenReader(str(self.path), delay_parsing=True)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"Cannot read {self.path} as BGEN: {error}") from error

    def _blocks(self, columns: np.ndarray, size: int) -> Iterator[Block]:
        def decode(records: list[Any], sites: np.ndarray, alleles: np.ndarray, rows: np.ndarray) -> Calls:
            return stack((_calls(records[sites[row]], alleles[row]) for row in rows), columns)

        with self._open() as reader:
            for records in batches(reader, size):
                labels, *places = split_sites((_name(r), r.chrom or UNKNOWN, r.pos, r.alleles) for r in records)
                yield labels, partial(decode, records, *places)


def _name(record: Any) -> str:
    return (record.varid or UNKNOWN) if record.rsid in (UNKNOWN, "") else record.rsid


@cache
def _copies(alleles: int, ploidy: int, phased: bool, allele: int) -> np.ndarray:
    """How many copies of `allele` each of a sample's probabilities stands for, in BGEN's order."""
    if phased:
        return np.tile(np.arange(alleles) == allele, ploidy)
    genotypes = sorted(combinations_with_replacement(range(alleles), ploidy), key=lambda genotype: genotype[::-1])
    return np.array([genotype.count(allele) for genotype in genotypes])


def _calls(record: Any, allele: int) -> tuple[np.ndarray, float, float]:
    probabilities, ploidies, alleles = record.probabilities, record.ploidy, len(record.alleles)
    dosages = np.full(len(ploidies), np.nan, np.float32)
    for ploidy in range(max(int(ploidies.min()), 1), int(ploidies.max()) + 1):
        copies = _copies(alleles, ploidy, record.is_phased, allele)
        np.copyto(dosages, probabilities[:, : len(copies)] @ copies, where=ploidies == ploidy)
    return dosages, ploidies.mean(), np.nan
