"""VCF and BCF genotypes."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bayesfactor.errors import InputError, require
from bayesfactor.io.genotypes.base import UNKNOWN, Block, Calls, Genotypes, batches, split_sites, stack

QUALITY_FIELDS = ("R2", "DR2", "INFO", "RSQ")  # of Minimac, Beagle, IMPUTE and MaCH
NO_CALL, PAST_PLOIDY = -1, -2  # htslib's codes


class Vcf(Genotypes):
    """The effect allele is ALT. A record's DS is used if it has one for each ALT, and otherwise its GT."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with closing(self._open()) as vcf:
            super().__init__(path, vcf.samples)

    def _open(self) -> Any:
        cyvcf2 = require("cyvcf2", "genotypes")
        try:
            return cyvcf2.VCF(str(self.path.resolve()))
        except Exception as error:  # cyvcf2 raises nothing more specific
            raise InputError(f"Cannot read {self.path} as VCF or BCF: {error}") from error

    def _records(self, vcf: Any) -> Iterator[Any]:
        try:
            yield from vcf
        except Exception as error:
            raise InputError(f"{self.path} is truncated or has a malformed record: {error}") from error

    def _blocks(self, columns: np.ndarray, size: int) -> Iterator[Block]:
        def decode(records: list[Any], sites: np.ndarray, alleles: np.ndarray, rows: np.ndarray) -> Calls:
            return stack((_calls(records[sites[row]], alleles[row]) for row in rows), columns)

        with closing(self._open()) as vcf:
            for records in batches(self._records(vcf), size):
                labels, *places = split_sites((r.ID or UNKNOWN, r.CHROM, r.POS, [r.REF, *r.ALT]) for r in records)
                yield labels, partial(decode, records, *places)


def _calls(record: Any, allele: int) -> tuple[np.ndarray, float, float]:
    fields, dosages, ploidy = record.FORMAT, None, 2.0
    if "GT" in fields:
        copies = np.ascontiguousarray(record.genotype.array()[:, :-1].T)
        dosages, called = (copies == allele).sum(0, dtype=np.float32), (copies != NO_CALL).all(0)
        dosages[~called] = np.nan
        if count := np.count_nonzero(called):
            ploidy = np.count_nonzero((copies != PAST_PLOIDY) & called) / count
    if "DS" in fields and (stated := record.format("DS")).shape[1] == len(record.ALT):
        own = stated[:, allele - 1].astype(np.float32)
        dosages = own if dosages is None else np.where(np.isnan(own), dosages, own)
    if dosages is None:
        raise InputError(f"The record at {record.CHROM}:{record.POS} has neither GT nor a DS for each ALT allele.")
    stated = next((value for name in QUALITY_FIELDS if (value := record.INFO.get(name)) is not None), None)
    quality = stated[min(allele, len(stated)) - 1] if isinstance(stated, tuple) else stated
    return dosages, ploidy, quality if isinstance(quality, int | float) else np.nan
