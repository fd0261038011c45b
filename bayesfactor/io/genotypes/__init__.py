"""Open genotypes in any supported format, to be read a chunk of variants at a time."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bayesfactor.errors import InputError
from bayesfactor.io.genotypes.base import Chunk, Genotypes
from bayesfactor.io.genotypes.bgen import Bgen
from bayesfactor.io.genotypes.joined import Joined
from bayesfactor.io.genotypes.plink import Bed, Pgen
from bayesfactor.io.genotypes.table import Table
from bayesfactor.io.genotypes.vcf import Vcf
from bayesfactor.io.tables import TableSource

__all__ = ["Chunk", "GenotypeSource", "Genotypes", "read_genotypes"]

type GenotypeSource = Genotypes | TableSource | list
COMPRESSED = (".gz", ".bgz", ".zst")
COMPANIONS = {".bim": ".bed", ".fam": ".bed", ".pvar": ".pgen", ".psam": ".pgen"}
# What PLINK 2 calls the formats that it can convert for us.
CONVERTIBLE = {".gen": "--gen", ".haps": "--haps", ".ped": "--pedmap", ".tped": "--tfile", ".traw": "--import-dosage"}
NO_GENOTYPES = (".bgi", ".tbi", ".csi", ".sample")


def read_genotypes(
    source: GenotypeSource, variants: TableSource | None = None, *, sample_file: str | PathLike[str] | None = None
) -> Genotypes:
    """Open PLINK bed, PGEN, VCF, BCF or BGEN, or a variants x samples table of allele counts.

    source        a file or table, a list of files with the same samples, or a pattern such as "chr*.vcf.gz"
    variants      for a table: each variant's `chrom` and `pos`, and optionally `effect_allele` and `other_allele`
    sample_file   for BGEN: the .sample file, if it is not beside the genotypes
    """
    if isinstance(source, str | PathLike) and "*" in Path(source).name and not Path(source).exists():
        source = _matching(Path(source).expanduser())
    if isinstance(source, list | tuple):
        return Joined([read_genotypes(part, variants, sample_file=sample_file) for part in source])
    if isinstance(source, pd.DataFrame):
        return Table(source, variants)
    path, kind = (None, "") if isinstance(source, Genotypes) else _locate(Path(source).expanduser())
    if variants is not None and (path is None or kind in (".bed", ".pgen", ".vcf", ".bcf", ".bgen")):
        raise InputError(
            "These genotypes hold their own positions: a variants table goes with a plain table of genotypes. "
            "To scan a list of variants, use --only."
        )
    if sample_file is not None and kind != ".bgen":
        raise InputError("A .sample file goes only with BGEN genotypes.")
    if isinstance(source, Genotypes):
        return source
    assert path is not None
    if kind in CONVERTIBLE:
        raise InputError(
            f"{path}: the {kind} format is not supported. Convert it with plink2 {CONVERTIBLE[kind]} ... --make-pgen."
        )
    if kind in NO_GENOTYPES:
        raise InputError(f"{path} holds no genotypes. Give the file that it accompanies.")
    if kind == ".bgen":
        return Bgen(path, sample_file)
    reader: Any = {".bed": Bed, ".pgen": Pgen, ".vcf": Vcf, ".bcf": Vcf}.get(kind)
    return reader(path) if reader else Table(path, variants)


def _matching(pattern: Path) -> list[Path]:
    """In natural order, and once each, though the pattern may match a set's companions and indexes too."""
    files = {_locate(path) for path in pattern.parent.glob(pattern.name)}
    if len({kind for _, kind in files if kind not in NO_GENOTYPES}) != 1:
        raise InputError(f"{pattern} must match genotype files of one format, and matches {len(files)} files.")
    return sorted(
        (path for path, kind in files if kind not in NO_GENOTYPES),
        key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(12), path.name),
    )


def _locate(path: Path) -> tuple[Path, str]:
    """The file that holds the genotypes and its format, from any file of a PLINK set or from the set's prefix."""
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSED else path
    kind = plain.suffix.lower()
    if kind in COMPANIONS:
        kind = COMPANIONS[kind]
        path = plain.with_suffix(kind)
    if path.is_file():
        return path, kind
    for kind in (".pgen", ".bed"):
        if Path(f"{path}{kind}").is_file():
            return Path(f"{path}{kind}"), kind
    raise InputError(f"There is no genotype file {path}.")
