"""PLINK 1 (bed, bim, fam) and PLINK 2 (pgen, pvar, psam) genotypes."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError, require
from bayesfactor.io.files import lines, reading
from bayesfactor.io.genotypes.base import LABELS, Block, Calls, Genotypes, batches, split_sites

BED_MAGIC = b"\x6c\x1b\x01"
BIM_COLUMNS = {0: "chrom", 1: "variant", 3: "pos", 4: "effect_allele", 5: "other_allele"}
PGEN_MISSING = -9


def _companion(path: Path, *suffixes: str) -> Path:
    for suffix in suffixes:
        if path.with_suffix(suffix).is_file():
            return path.with_suffix(suffix)
    raise InputError(f"{path} needs {path.with_suffix(suffixes[0]).name} beside it.")


def read_sample_rows(path: Path) -> list[list[str]]:
    """The fields of each line of a .fam, .psam, .sample or .id file."""
    return [line.split() for line in lines(path) if line.strip() and not line.startswith("##")]


class PlinkSet(Genotypes):
    def __init__(self, path: Path, sample_path: Path) -> None:
        self.path, (self.families, samples) = path, read_plink_ids(sample_path)
        self.within_family = samples
        if len(set(samples)) < len(samples):  # ids that are unique only within a family
            samples = [f"{family}_{sample}" for family, sample in zip(self.families, samples, strict=True)]
        super().__init__(path, samples)


def read_plink_ids(path: Path) -> tuple[list[str], list[str]]:
    """Each sample's family id and own id."""
    rows = read_sample_rows(path)
    if rows and rows[0][0] == "#IID":
        return ["0"] * (len(rows) - 1), [row[0] for row in rows[1:]]
    rows = rows[1:] if rows and rows[0][0] == "#FID" else rows
    if any(len(row) < 2 for row in rows):
        raise InputError(f"Each line of {path} must start with a family id and a sample id.")
    return [row[0] for row in rows], [row[1] for row in rows]


class Bed(PlinkSet):
    """The effect allele is the first allele of the .bim file, as in PLINK 1 and GEMMA."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            if file.read(3) != BED_MAGIC:
                raise InputError(f"{path} is not a variant-major PLINK bed file. Make one with plink2 --make-bed.")
        super().__init__(path, _companion(path, ".fam"))
        self.bim = _companion(path, ".bim")
        with self.bim.open("rb") as file:
            self.count = sum(map(bool, map(bytes.strip, file)))
        if path.stat().st_size != len(BED_MAGIC) + self.count * -(-len(self.samples) // 4):
            raise InputError(
                f"{path} is not the size of {self.count:,} variants x {len(self.samples):,} samples. "
                "It is truncated, or its .bim or .fam belongs to another file."
            )

    def _blocks(self, columns: np.ndarray, size: int) -> Iterator[Block]:
        bed = require("bed_reader", "genotypes").open_bed(self.path, len(self.samples), self.count)

        def decode(start: int, rows: np.ndarray) -> Calls:
            return Calls(bed.read(np.s_[columns, start + rows], dtype="float32", order="F").T)

        types = {column: np.int64 if name == "pos" else object for column, name in BIM_COLUMNS.items()}
        options: dict[str, Any] = {"header": None, "usecols": list(types), "dtype": types, "na_filter": False}
        with pd.read_csv(self.bim, sep=r"\s+", chunksize=size, **options) as tables:
            for table in tables:
                yield table.rename(columns=BIM_COLUMNS)[LABELS].copy(), partial(decode, table.index[0])


class Pgen(PlinkSet):
    """The effect allele is ALT."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, _companion(path, ".psam"))
        self.pvar = _companion(path, ".pvar", ".pvar.zst")
        pgenlib = require("pgenlib", "genotypes")
        with reading(self.pvar), pgenlib.PvarReader(bytes(self.pvar)) as pvar:
            self.count = pvar.get_variant_ct()

    def _blocks(self, columns: np.ndarray, size: int) -> Iterator[Block]:
        pgenlib, count = require("pgenlib", "genotypes"), len(self.samples)
        with (
            pgenlib.PvarReader(bytes(self.pvar)) as pvar,
            pgenlib.PgenReader(bytes(self.path), raw_sample_ct=count, pvar=pvar) as pgen,
        ):

            def describe(site: int) -> tuple[str, str, int, list[str]]:
                alleles = [pvar.get_allele_code(site, allele).decode() for allele in range(pvar.get_allele_ct(site))]
                name, chrom = pvar.get_variant_id(site).decode(), pvar.get_variant_chrom(site).decode()
                return name, chrom, pvar.get_variant_pos(site), alleles

            def decode(sites: np.ndarray, alleles: np.ndarray, rows: np.ndarray) -> Calls:
                dosages, pairs = np.empty((len(rows), count), np.float32), np.empty(2 * count, np.int32)
                for own, site, allele in zip(dosages, sites[rows].tolist(), alleles[rows].tolist(), strict=True):
                    if pvar.get_allele_ct(site) == 2:
                        pgen.read_dosages(site, own)
                    else:  # pgenlib gives such sites only as hard calls
                        pgen.read_alleles(site, pairs)
                        own[:] = np.where(pairs[::2] < 0, PGEN_MISSING, (pairs.reshape(-1, 2) == allele).sum(1))
                dosages[dosages == PGEN_MISSING] = np.nan
                return Calls(dosages.take(columns, 1))

            for batch in batches(range(pvar.get_variant_ct()), size):
                labels, sites, alleles = split_sites(map(describe, batch))
                yield labels, partial(decode, batch[0] + sites, alleles)
