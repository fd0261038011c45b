"""Public data, fetched from its authors' repositories and pinned by commit and checksum."""

import hashlib
import os
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from bayesfactor.errors import InputError, require

HOST = "https://raw.githubusercontent.com"
_FFDR = "StoreyLab/fFDR/62ff9b3de14e5ff2708d23c793ab6208d9c8a54f"
_PLIER = "wgmao/PLIER/fe4e9b23c47ee199afc5c984692df79ac5aabe80"
_MIXOMICS = "mixOmicsTeam/mixOmics/d732983ad52fdd7fb2496a7ca8ac1bec501a63ab"
FILES = {
    "yeast.RData": (_FFDR, "8fa99e15339b093a7346750c08da409dbd117984deafaa434b8369b1ae611983"),
    "dataWholeBlood.rda": (_PLIER, "55326dea2cab67e66d42e8f24817c64cbaaa8ef1bb1a78aa28033d50b97acb13"),
    "majorCellTypes.rda": (_PLIER, "9ae789d9f93a253b7d93641f07f67fd6eca3f5090ed463dc4cb5608a0aa71a4c"),
    "bloodCellMarkersIRISDMAP.rda": (_PLIER, "1ec952e79bed9db6103e116bbbaf25cda75143fb2ab701278c58a757d1e38d72"),
    "canonicalPathways.rda": (_PLIER, "c20d47d7516b872cdab348ec8ba40f1184efc0b64b97981a75779e67782cb14e"),
    "breast.TCGA.rda": (_MIXOMICS, "0812db063ceee018470b59249a27289e8231909b9ec858c9b3e8fc9ead67af48"),
}


class Yeast(NamedTuple):
    expression: dict[str, pd.DataFrame]  # glucose and ethanol, each genes x segregants
    genotypes: pd.DataFrame  # markers x segregants: 0 is the RM allele, and 1 is BY
    markers: pd.DataFrame  # chrom, pos
    genes: pd.DataFrame  # chrom, start, end
    citation: str = "Smith & Kruglyak (2008), PLoS Biology 6:e83; from StoreyLab/fFDR"
    licence: str = "MIT"


class WholeBlood(NamedTuple):
    expression: pd.DataFrame  # genes x samples
    proportions: pd.DataFrame  # samples x cell types, measured by CyTOF
    markers: dict[str, list[str]]  # of blood cell types
    pathways: dict[str, list[str]]
    citation: str = "Mao et al. (2019), Pathway-Level Information ExtractoR (PLIER); from wgmao/PLIER"
    licence: str = "non-commercial use, by that repository's licence file"

    @property
    def gene_sets(self) -> dict[str, list[str]]:
        return self.markers | self.pathways


class BreastCancer(NamedTuple):
    views: dict[str, pd.DataFrame]  # mrna, mirna and protein, each features x tumours
    samples: pd.DataFrame  # subtype, split
    citation: str = "The Cancer Genome Atlas Network (2012); from mixOmics"
    licence: str = "GPL (>= 2)"


def fetch(name: str) -> Path:
    """The file from the folder `BAYESFACTOR_DATA`, which is only read, or else from a cached download."""
    source, checksum = FILES[name]
    if folder := os.environ.get("BAYESFACTOR_DATA"):
        path = Path(folder) / name
        if not path.is_file():
            raise InputError(f"BAYESFACTOR_DATA names {folder}, which has no {name}. Unset it to download the file.")
        if hashlib.sha256(path.read_bytes()).hexdigest() != checksum:
            raise InputError(f"{path} is not the published file: its checksum differs.")
        return path
    pooch, address = require("pooch", "datasets"), f"{HOST}/{source}/data/{name}"
    try:
        return Path(pooch.retrieve(address, checksum, name, pooch.os_cache("bayesfactor")))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot download {address}: {error}. BAYESFACTOR_DATA can name a folder that holds it."
        ) from error


def _objects(name: str) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):  # rdata warns that these files name no text encoding
        return require("rdata", "datasets").read_rda(fetch(name))


def _table(matrix: Any, rows: str) -> pd.DataFrame:
    table = matrix.to_pandas().rename(index=str, columns=str).rename_axis(index=rows, columns=None)
    return table[~table.index.duplicated()]


def _only(name: str, rows: str) -> pd.DataFrame:
    return _table(_objects(name)[Path(name).stem], rows)


def yeast() -> Yeast:
    """109 segregants of a BY x RM cross, grown in glucose and in ethanol. Of a repeated gene id, the first is kept."""
    objects = _objects("yeast.RData")
    expression = {
        condition: _table(objects[key], "gene").rename(columns=lambda sample: sample.split(".")[1])
        for condition, key in (("glucose", "exp.g"), ("ethanol", "exp.e"))
    }
    markers = _table(objects["marker.pos"], "marker").set_axis(["chrom", "pos"], axis=1).astype(int)
    genes = _table(objects["exp.pos"], "gene").set_axis(["chrom", "start", "end"], axis=1).astype(int)
    genes[["start", "end"]] = pd.DataFrame(
        {"start": genes[["start", "end"]].min(axis=1), "end": genes[["start", "end"]].max(axis=1)}
    )
    return Yeast(expression, _table(objects["marker"], "marker").astype(int), markers, genes)


def whole_blood() -> WholeBlood:
    """The PLIER paper's 36 RNA-seq samples, with cell proportions for 35 of them and the paper's gene sets."""
    collections = (_only(name, "gene") for name in ("bloodCellMarkersIRISDMAP.rda", "canonicalPathways.rda"))
    markers, pathways = ({name: list(table.index[table[name] > 0]) for name in table} for table in collections)
    return WholeBlood(_only("dataWholeBlood.rda", "gene"), _only("majorCellTypes.rda", "sample"), markers, pathways)


def breast_cancer() -> BreastCancer:
    """mRNA and miRNA for 220 tumours of three subtypes, and protein for 150 of them."""
    study = _objects("breast.TCGA.rda")["breast.TCGA"]
    splits = {split: study[f"data.{split}"] for split in ("train", "test")}
    views = {
        view: pd.concat([_table(own[view], "sample") for own in splits.values() if view in own]).T.rename_axis(
            "feature"
        )
        for view in ("mrna", "mirna", "protein")
    }
    samples = [
        pd.DataFrame({"subtype": list(map(str, own["subtype"])), "split": split}, _table(own["mrna"], "sample").index)
        for split, own in splits.items()
    ]
    return BreastCancer(views, pd.concat(samples))
