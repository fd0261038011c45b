"""The result folder: what it may hold, and the rules that keep a result from being lost."""

import json
import tempfile
from os import PathLike
from pathlib import Path
from typing import Any

import xarray as xr

from bayesfactor.errors import InputError

FORMAT_VERSION = 1
FIT_FILE = "fit.nc"
CHECKPOINTS = "checkpoints"
TABLES = (
    "scores.tsv",
    "loadings.tsv",
    "pip.tsv",
    "context_scores.tsv",
    "components.tsv",
    "gene_sets.tsv",
    "networks.tsv",
    "dropped_genes.tsv",
    "markers.tsv",
    "gene_set_overlap.tsv",
)
# What later commands add. It describes one fit, so it goes when that fit is replaced.
DERIVED = (
    *(
        "scan.nc",
        "associations.tsv",
        "loci.tsv",
        "inflation.tsv",
        "followup.tsv",
        "pathway_eqtls.tsv",
        "gene_eqtls.tsv",
    ),
    *("enrichment.tsv", "traits.tsv", "check.nc", "check.tsv", "report.html"),
)


def claim(folder: str | PathLike[str], overwrite: bool) -> Path:
    """Make sure, before any long work, that a result can be written here and would replace nothing unasked."""
    folder = Path(folder)
    existing = [name for name in (FIT_FILE, *TABLES, *DERIVED) if (folder / name).exists()]
    if existing and not overwrite:
        raise InputError(
            f"{folder} already holds a result ({existing[0]}). Choose another folder, or pass --overwrite."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {error.strerror}.") from error
    return folder


def clear(folder: Path) -> None:
    """Remove what describes the folder's present fit. The fit itself, and the user's own files, stay."""
    try:
        with xr.open_dataset(folder / FIT_FILE, engine="h5netcdf") as root:
            own = [Path(name).name for name in json.loads(root.attrs["tables"])]
    except OSError, ValueError, KeyError:
        own = []
    for name in (*TABLES, *DERIVED, *own):
        (folder / name).unlink(missing_ok=True)


def write_groups(path: Path, groups: dict[str, xr.Dataset], attributes: dict[str, Any]) -> None:
    """A netCDF file with one group for each dataset. Attributes are JSON, since netCDF has no booleans or null."""
    root = xr.Dataset(attrs={"format_version": FORMAT_VERSION, **{k: json.dumps(v) for k, v in attributes.items()}})
    typed = {name: _with_typed_text(group) for name, group in groups.items()}
    xr.DataTree.from_dict({"/": root, **typed}).to_netcdf(path, engine="h5netcdf")


def _with_typed_text(group: xr.Dataset) -> xr.Dataset:
    # xarray would store an empty array of objects as floats.
    text = {name: v.copy(data=v.to_numpy().astype(str)) for name, v in group.variables.items() if v.dtype.kind in "OT"}
    return group.assign({name: variable.to_base_variable() for name, variable in text.items()}).drop_encoding()


def read_groups(path: Path, skip: tuple[str, ...] = ()) -> tuple[dict[str, xr.Dataset], dict[str, Any]]:
    """The groups, but for those whose names start with one of `skip`, and the attributes."""
    if not path.is_file():
        raise InputError(f"There is no {path.name} in {path.parent}. Is this a result folder?")
    try:
        with xr.open_datatree(path, engine="h5netcdf") as tree:
            attributes = dict(tree.attrs)
            version = int(attributes.pop("format_version"))
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, and this bayesfactor reads up to {FORMAT_VERSION}. "
                    "Upgrade bayesfactor to open it."
                )
            groups = {
                name: node.to_dataset().load() for name, node in tree.children.items() if not name.startswith(skip)
            }
            return groups, {str(name): json.loads(value) for name, value in attributes.items()}
    except InputError:
        raise
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise InputError(f"{path} is truncated, damaged or not a bayesfactor result: {error}") from error
