"""Open genotypes in any supported format, to be read a chunk of variants at a time."""

from os import PathLike
from pathlib import Path

import pandas as pd

from bayesfactor.errors import InputError
from bayesfactor.io.genotypes.base import Chunk, Genotypes
from bayesfactor.io.genotypes.bgen import Bgen
from bayesfactor.io.genotypes.plink import Bed, Pgen
from bayesfactor.io.genotypes.table import Table
from bayesfactor.io.genotypes.vcf import Vcf
from bayesfactor.io.tables import TableSource

__all__ = ["Chunk", "GenotypeSource", "Genotypes", "read_genotypes"]

GenotypeSource = Genotypes | TableSource
COMPRESSED = (".gz", ".bgz", ".zst")
COMPANIONS = {".bim": ".bed", ".fam": ".bed", ".pvar": ".pgen", ".psam": ".pgen"}
# What PLINK 2 calls the formats that it can convert for us.
CONVERTIBLE = {".gen": "--gen", ".haps": "--haps", ".ped": "--pedmap", ".tped": "--tfile", ".traw": "--import-dosage"}
NO_GENOTYPES = (".bgi", ".tbi", ".csi", ".sample")


def read_genotypes(
    source: GenotypeSource, variants: TableSource | None = None, *, sample_file: str | PathLike[str] | None = None
) -> Genotypes:
    """Open PLINK bed, PGEN, VCF, BCF or BGEN, or a variants x samples table of allele counts.

    variants      for a table: each variant's `chrom` and `pos`, and optionally `effect_allele` and `other_allele`
    sample_file   for BGEN: the .sample file, if it is not beside the genotypes
    """
    if isinstance(source, pd.DataFrame):
        return Table(source, variants)
    path, kind = (None, "") if isinstance(source, Genotypes) else _locate(Path(source))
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
    reader = {".bed": Bed, ".pgen": Pgen, ".vcf": Vcf, ".bcf": Vcf}.get(kind)
    return reader(path) if reader else Table(path, variants)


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
