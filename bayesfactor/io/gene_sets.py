"""Read gene sets."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path

from bayesfactor.errors import InputError

GeneSets = dict[str, list[str]]
GeneSetSource = str | PathLike[str] | Mapping[str, Iterable[str]]


def read_gene_sets(*sources: GeneSetSource | Iterable[GeneSetSource]) -> GeneSets:
    """Join GMT files, or mappings from a name to its genes, into one collection."""
    sets: GeneSets = {}
    for source in sources:
        if isinstance(source, Mapping):
            sets |= {str(name): list(dict.fromkeys(map(str, genes))) for name, genes in source.items()}
        elif isinstance(source, str | PathLike):
            try:
                rows = [line.split("\t") for line in Path(source).read_text(encoding="utf-8-sig").splitlines()]
            except (OSError, ValueError) as error:
                raise InputError(f"Cannot read {source}: {error}") from error
            sets |= {row[0]: list(dict.fromkeys(filter(None, row[2:]))) for row in rows if len(row) > 2}
        else:
            sets |= read_gene_sets(*source)
    return sets
