"""Where this package's tables go, and which existing files they may replace."""

import tempfile
from os import PathLike
from pathlib import Path

import pandas as pd

from bayesfactor.errors import InputError
from bayesfactor.io.writing import write_table
from bayesfactor.messages import say

# How each of our files in a result folder starts. Another file of the same name is the user's.
OPENINGS = {
    "scan.nc": b"\x89HDF",
    "associations.tsv": b"component\tvariant\tchrom\tpos\teffect_allele\t",
    "loci.tsv": b"component\tvariant\tchrom\tpos\teffect_allele\t",
    "inflation.tsv": b"component\tindividuals\ttests\tinflation\t",
    "followup.tsv": b"component\tvariant\teffect_allele\tother_allele\tlocus_kind\t",
    "pathway_eqtls.tsv": b"component\tvariant\tchrom\tpos\teffect_allele\t",
    "gene_eqtls.tsv": b"gene\tvariant\tchrom\tpos\teffect_allele\t",
    "enrichment.tsv": b"component\tgene_set\tname\t",
    "traits.tsv": b"component\ttrait\tlevel\t",
}


def is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(100).startswith(OPENINGS[path.name])


def claim(path: str | PathLike[str], overwrite: bool, *, in_folder: bool = False) -> Path:
    """Make sure, before any long work, that this file can be written and would replace nothing unasked.

    In a result folder, a command may replace its own earlier output.
    """
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if path.exists() and not overwrite and not (in_folder and is_ours(path)):
        raise InputError(f"{path} already exists. Choose another name with --out, or pass --overwrite.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"Cannot write to the folder {path.parent}: {error.strerror}.") from error
    return path


def beside(table: str | PathLike[str], name: str) -> Path:
    """hits.tsv and loci.tsv give hits.loci.tsv."""
    return Path(table).with_name(f"{Path(Path(table).name.removesuffix('.gz')).stem}.{name}")


def target(out: str | PathLike[str] | None, name: str, overwrite: bool) -> Path | None:
    """Claim `out`, or the file `name` in it if it is a folder."""
    if out is None:
        return None
    return claim(Path(out) / name, overwrite, in_folder=True) if Path(out).is_dir() else claim(out, overwrite)


def deliver(table: pd.DataFrame, path: Path | None) -> pd.DataFrame:
    if path is not None:
        write_table(table, path, index=False)
        say(f"Wrote {path}.")
    return table
