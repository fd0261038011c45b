"""Give genes the ids that the gene sets, a fit or the user asks for, and resolve repeats."""

import re
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError, examples
from bayesfactor.io.files import FilePath, lines, suffix
from bayesfactor.io.ids import as_ids, clean, overlap, plain
from bayesfactor.io.matrices import Matrix, in_memory, name_of
from bayesfactor.io.numbers import ABSENT
from bayesfactor.io.records import FIELD, read_records
from bayesfactor.messages import say

type GeneMap = FilePath | Mapping[str, str] | pd.Series | pd.DataFrame

VERSION = re.compile(r"^(ENS[A-Z]*\d{6,})\.\d+(?:_\d+)?(?=$|_PAR_Y$)")
GTF_ATTRIBUTES = [re.compile(rf'\b{name}[ =]"?([^";\n]+)') for name in ("gene_id", "(?:gene_name|Name)")]
COUNTERS = re.compile(r"__[a-z_A-Z]+|N_(unmapped|multimapping|noFeature|ambiguous)")  # of HTSeq and STAR
DATE = re.compile(r"\d{1,2}-(Mar|Sep|Oct|Dec)|\d{4}-\d\d-\d\d")


def unversioned(ids: Iterable[str]) -> pd.Index:
    return pd.Index([VERSION.sub(r"\1", gene) if gene.startswith("ENS") else gene for gene in ids], dtype=object)


def one_row_each(matrix: Matrix) -> Matrix:
    """Of the rows that share a gene id, keep the one with the highest mean. Leave out a read counter's tallies."""
    genes = matrix.rows.index
    keep = np.array([not COUNTERS.fullmatch(gene) for gene in genes])
    if not keep.all():
        say(f"Left out rows of {matrix.source} that count unassigned reads: {examples(genes[~keep])}.")
    if genes.has_duplicates:
        rows = np.flatnonzero(genes.duplicated(keep=False))
        values = matrix.values[rows]
        counts = np.count_nonzero(~np.isnan(values), axis=1)
        means = np.where(counts, np.nansum(values, 1, dtype=float) / np.maximum(counts, 1), -np.inf)
        rows = rows[np.argsort(-means, kind="stable")]
        keep[rows[genes[rows].duplicated()]] = False
        repeated = genes[genes.duplicated()].unique()
        say(f"{len(repeated):,} genes have several rows, and each kept its highest on average: {examples(repeated)}.")
    return matrix if keep.all() else matrix._replace(values=matrix.values[keep], rows=matrix.rows[keep])


def with_ids(matrix: Matrix, ids: Iterable[str]) -> Matrix:
    return matrix._replace(rows=matrix.rows.set_axis(pd.Index(list(ids), dtype=object)))


def rename_genes(matrix: Matrix, gene_map: GeneMap | None, known: set[str]) -> Matrix:
    """Apply `gene_map`. Without one, take the ids or the annotation that match the `known` genes."""
    genes, notes = matrix.rows.index, matrix.rows
    if dates := [gene for gene in genes if DATE.fullmatch(gene)]:
        say(f"A spreadsheet seems to have turned these gene names into dates: {examples(dates)}.")
    stable = dict(zip(unversioned(sorted(known)), sorted(known), strict=True))
    if gene_map is not None:
        genes = _mapped(notes, gene_map, set(stable))
    elif known and len(notes.columns):
        columns = {name: _filled(column, genes) for name, column in notes.items() if column.nunique() > len(genes) / 2}
        matches = {name: overlap(unversioned(column), set(stable)) for name, column in columns.items()}
        best = max(matches, key=lambda name: matches[name], default=None)
        if best is not None and matches[best] > 2 * overlap(unversioned(genes), set(stable)):
            say(f"Genes are named by the column {best}, which matches {matches[best]:,} of the known genes.")
            genes = columns[best]
    bare = unversioned(genes)
    if overlap(bare, set(stable)) > overlap(genes, known):
        say("Ensembl ids were matched without their versions.")
        genes = pd.Index(
            [gene if gene in known else stable.get(own, own) for gene, own in zip(genes, bare, strict=True)]
        )
    return matrix if genes.equals(notes.index) else one_row_each(with_ids(matrix, genes))


def _filled(names: pd.Series, genes: pd.Index) -> pd.Index:
    """A gene without a new name keeps its own."""
    names = names.astype(object)
    return as_ids(np.where(names.isna() | names.isin((*ABSENT, "-", ".")), genes, names))


def _mapped(notes: pd.DataFrame, gene_map: GeneMap, known: set[str]) -> pd.Index:
    genes = notes.index
    if isinstance(gene_map, str):
        if named := [name for name in notes if plain(name) == plain(gene_map)]:
            return _filled(notes[named[0]], genes)
        if not Path(gene_map).expanduser().exists():
            raise InputError(
                f"The gene map {gene_map} is neither a file nor a column of annotation. "
                f"The columns are {examples(notes.columns) or 'none'}."
            )
    table, bare = _map_table(gene_map), unversioned(genes)
    columns = [unversioned(table[name]) for name in table]
    matches = [overlap(column, set(bare)) for column in columns]
    if len(columns) < 2 or not max(matches):
        raise InputError(
            f"The gene map needs two columns, one with the data's ids. The data have {examples(genes)}, "
            f"and the map has {examples(table.iloc[:3].to_numpy().ravel(), 6)}."
        )
    old = int(np.argmax(matches))
    new = max((own for own in range(len(columns)) if own != old), key=lambda own: overlap(columns[own], known))
    pairs = pd.DataFrame({"old": columns[old], "new": table.iloc[:, new].to_numpy()}).drop_duplicates()
    pairs = pairs[~pairs["new"].isin(ABSENT)]
    unique = pairs.drop_duplicates("old", keep=False).set_index("old")["new"]
    found, ambiguous = bare.isin(unique.index), bare.isin(pairs["old"]) & ~bare.isin(unique.index)
    kept = f" The rest keep their ids, {ambiguous.sum():,} of them because they have several matches."
    say(f"Mapped {found.sum():,} of {len(genes):,} gene ids.{kept * (not found.all())}")
    return _filled(unique.reindex(bare), genes)


def _map_table(gene_map: GeneMap) -> pd.DataFrame:
    """Rows of equivalent ids. A header is one more row, which matches nothing, so a file need not have one."""
    if isinstance(gene_map, Mapping | pd.Series):
        rows: Iterable = gene_map.items()
    elif (table := in_memory(gene_map)) is not None:
        rows = table.itertuples(index=not isinstance(table.index, pd.RangeIndex))
    elif isinstance(gene_map, str | PathLike) and suffix(gene_map) in (".gtf", ".gff", ".gff3"):
        rows = _gtf_names(gene_map).items()
        if not rows:
            raise InputError(f"{name_of(gene_map)} has no records with both a gene_id and a gene_name.")
    else:
        rows = (text.split(FIELD) for _, text in read_records(gene_map)[0])
    cells = [["" if pd.isna(cell) else clean(str(cell)) for cell in row] for row in rows]
    width = max(map(len, cells), default=0)
    return pd.DataFrame([row + [""] * (width - len(row)) for row in cells], dtype=object)


def _gtf_names(path: FilePath) -> dict[str, str]:
    names: dict[str, str] = {}
    last = "\0"
    for line in lines(path):
        # A gene's transcripts and exons follow it, and are most of the file.
        if last not in line and (gene := GTF_ATTRIBUTES[0].search(line)) and (name := GTF_ATTRIBUTES[1].search(line)):
            names.setdefault(gene[1], name[1])
            last = line[gene.start() : gene.end() + 1]
    return names
