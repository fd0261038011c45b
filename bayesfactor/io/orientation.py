"""Decide whether a table has genes or samples in its rows."""

import re

import pandas as pd

from bayesfactor.errors import InputError, examples
from bayesfactor.io.gene_ids import unversioned
from bayesfactor.io.ids import overlap, plain
from bayesfactor.io.matrices import Matrix

ORIENTATIONS = ("genes-in-rows", "samples-in-rows")
GENE_ID = re.compile(
    r"ENS[A-Z]*\d{6}|FBgn\d|WBGene\d|AT[1-5]G\d{5}|Y[A-P][LR]\d{3}[WC]|ILMN_\d|cg\d{8}|\d+(_[a-z])?_at$|[a-z]{3}-mir-"
    r"|(gene|feature|probe)[_ .-]?\d|(RP[LS]|ZNF|ZFP|SLC|TMEM|COL|NDUF[ABS])\d|(ACTB|GAPDH|TP53|B2M)$",
    re.IGNORECASE,
)
SAMPLE_ID = re.compile(
    r"GTEX-|TCGA-|GSM\d|[SED]RR\d|(HG|NA)\d{5}$|(sample|individual|ind|person|donor|subject|patient)[_ .-]?\d|.*\.bam$",
    re.IGNORECASE,
)
GENE_AXIS = re.compile(r"(ensembl|entrez|hgnc)?(gene|feature|probe|transcript|symbol)s?(id|name|symbol)?")
SAMPLE_AXIS = re.compile(r"(sample|samp|individual|donor|subject|subj|patient|person|cell)s?(id|name)?|iid")
CLEARLY = 3  # times as many matches on one axis as on the other
WIDE = 500


def _verdict(for_genes: float, for_samples: float) -> str | None:
    """What the rows are, given the evidence for each answer."""
    return "genes" if for_genes > CLEARLY * for_samples else "samples" if for_samples > CLEARLY * for_genes else None


def _by_ids(matrix: Matrix, genes: set[str], samples: set[str]) -> str | None:
    if not genes and not samples:
        return None
    rows, columns = matrix.rows.index, matrix.columns.index
    # Shares, because numbered samples can match a few numbered genes by chance.
    gene_share, sample_share = (
        [overlap(unversioned(ids), known) / min(len(ids), len(known) or 1) for ids in (rows, columns)]
        for known in (genes, samples)
    )
    if max(gene_share + sample_share) < 0.05:
        return None
    return _verdict(gene_share[0] + sample_share[1], gene_share[1] + sample_share[0])


def _by_looks(matrix: Matrix) -> str | None:
    def count(pattern: re.Pattern, ids: pd.Index) -> int:
        return sum(1 for own in ids if pattern.match(own))

    def named(pattern: re.Pattern, ids: pd.Index) -> bool:
        return bool(pattern.fullmatch(plain(ids.name)))

    rows, columns = matrix.rows.index, matrix.columns.index
    return _verdict(
        count(GENE_ID, rows) + count(SAMPLE_ID, columns), count(GENE_ID, columns) + count(SAMPLE_ID, rows)
    ) or _verdict(
        named(GENE_AXIS, rows) + named(SAMPLE_AXIS, columns), named(GENE_AXIS, columns) + named(SAMPLE_AXIS, rows)
    )


def genes_in_rows(matrices: list[Matrix], orientation: str | None, genes: set[str], samples: set[str]) -> list[Matrix]:
    """Turn each table as its format, the option, known ids, the look of its ids or the other tables say."""
    if orientation not in (None, *ORIENTATIONS):
        raise InputError(f"orientation must be {' or '.join(ORIENTATIONS)}, not {orientation!r}.")
    asked, genes = orientation and orientation.split("-")[0], set(unversioned(genes))
    found = [own.in_rows or asked or _by_ids(own, genes, samples) or _by_looks(own) for own in matrices]
    turned: dict[int, Matrix] = {}
    # Tables that are certain go first, then the tallest, so that the others can follow them.
    for position in sorted(range(len(found)), key=lambda own: (not found[own], -len(matrices[own].rows))):
        matrix = matrices[position]
        in_rows = found[position] or _by_ids(
            matrix,
            {gene for own in turned.values() for gene in unversioned(own.rows.index)},
            {sample for own in turned.values() for sample in own.columns.index},
        )
        height, width = matrix.values.shape
        if not in_rows and width >= max(WIDE, CLEARLY * height):
            raise InputError(
                f"{matrix.source} has {height:,} rows ({examples(matrix.rows.index, 2)}) and {width:,} columns "
                f"({examples(matrix.columns.index, 2)}), and nothing tells which are the genes. "
                f"Pass --orientation {' or '.join(ORIENTATIONS)}."
            )
        turned[position] = matrix.transposed() if in_rows == "samples" else matrix
    return [turned[position] for position in range(len(found))]
