"""The Gene Ontology as gene sets: an OBO file of terms, and a GAF file of annotations."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from io import StringIO
from typing import NamedTuple

from bayesfactor.errors import InputError, examples, require
from bayesfactor.io.files import FilePath, lines, reading
from bayesfactor.io.gene_sets import GeneSets
from bayesfactor.messages import say

UPWARD = ("is_a", "part_of")  # a gene that regulates a process is not thereby part of it
GAF_FIELDS = 15
READ_TAGS = ("[", "id:", "name:", "alt_id:", "is_a:", "relationship:", "is_obsolete:", "ontology:", "\n", "\r")


class Ontology(NamedTuple):
    sets: GeneSets  # by term id
    names: dict[str, str]


def read_go(obo: FilePath, gaf: FilePath, genes: Iterable[str] | None = None) -> Ontology:
    """Each term's genes, with those of every term below it. Annotations qualified by NOT are left out.

    With `genes`, annotations are matched to them by id, symbol or synonym. Otherwise the sets hold symbols.
    """
    annotations, aliases = _read_gaf(gaf)
    labels = {own: names[1] for own, names in aliases.items()} if genes is None else _match(aliases, list(genes), gaf)
    obonet = require("obonet", "formats")
    with reading(obo):
        graph = obonet.read_obo(StringIO("".join(line for line in lines(obo) if line.startswith(READ_TAGS))))
    current = {old: term for term, facts in graph.nodes(data=True) for old in (term, *facts.get("alt_id", ()))}

    @cache
    def ancestors(term: str) -> frozenset[str]:
        parents = (parent for _, parent, kind in graph.out_edges(term, keys=True) if kind in UPWARD)
        return frozenset({term}).union(*map(ancestors, parents))

    sets, unknown = defaultdict(list), set()
    for own, label in labels.items():
        unknown |= {term for term in annotations[own] if term not in current}
        for term in frozenset().union(*(ancestors(current[term]) for term in annotations[own] if term in current)):
            sets[term].append(label)
    if not sets:
        raise InputError(f"{obo} has none of the terms in {gaf}, such as {examples(sorted(unknown))}.")
    if unknown:
        say(f"{len(unknown):,} annotated terms are obsolete or absent from {obo}: {examples(sorted(unknown))}.")
    return Ontology(dict(sorted(sets.items())), {term: graph.nodes[term].get("name", term) for term in sets})


def _read_gaf(path: FilePath) -> tuple[dict[str, set[str]], dict[str, list[str]]]:
    """Each annotated object's terms, and its id, symbol and synonyms."""
    annotations, aliases = defaultdict(set), {}
    for number, line in enumerate(lines(path), 1):
        if line.startswith("!") or not line.strip():
            continue
        fields = line.split("\t")
        if len(fields) < GAF_FIELDS:
            raise InputError(f"Line {number} of {path} has {len(fields)} fields. A GAF line has at least {GAF_FIELDS}.")
        if "NOT" not in fields[3].split("|"):
            annotations[fields[1]].add(fields[4])
            if fields[1] not in aliases:
                aliases[fields[1]] = [fields[1], fields[2], *fields[10].split("|")]
    return annotations, aliases


def _match(aliases: dict[str, list[str]], genes: list[str], path: FilePath) -> dict[str, str]:
    """Each object's gene. Ids and symbols come first, since one gene's synonym can be another's symbol."""
    matched: dict[str, str] = {}
    for level in (slice(0, 2), slice(2, 3), slice(3, None)):
        free, claims = set(genes).difference(matched.values()), defaultdict(list)
        for own in (own for own in aliases if own not in matched):
            if gene := next((name for name in aliases[own][level] if name in free), None):
                claims[gene].append(own)
        matched |= {
            own: gene for gene, owners in claims.items() if level.start == 0 or len(owners) == 1 for own in owners
        }
    if not matched:
        raise InputError(
            f"The fit has genes such as {examples(genes)}, and {path} has {examples(n[1] for n in aliases.values())}."
        )
    return matched
