"""Components, their genes and their lead variants as a graph, and its export for Cytoscape and other tools."""

from os import PathLike
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from bayesfactor.association.result import Scan
from bayesfactor.io.writing import atomically, write_table
from bayesfactor.plots import selection
from bayesfactor.plots.files import claim_file
from bayesfactor.plots.labels import printable
from bayesfactor.plots.selection import Components, chosen
from bayesfactor.results.fit import Fit

GRAPHML = "http://graphml.graphdrawing.org/xmlns"
GRAPH_FORMATS = (".graphml", ".tsv")
EDGE_COLUMNS = ["source", "target", "interaction", "loading", "sign", "pip", "view", "p"]


class Graph(NamedTuple):
    nodes: pd.DataFrame  # by id: `label`, `kind` (component, gene or variant), and a gene's number of `components`
    edges: pd.DataFrame  # `source`, `target`, `interaction` (member or eqtl); `loading`, `sign`, `pip`, `view`; `p`


def graph(fit: Fit, components: Components = None, *, scan: Scan | None = None, pip: float = 0.5) -> Graph:
    """An edge from each component to each of its genes, and to it from each of its lead variants in `scan`.

    A gene's label is its symbol, if the scan has it. A node's id is its name.
    Where that could mean two things it has a prefix: the view, or the kind of node.
    """
    names = chosen(fit, components)
    selection.check_scan(fit, scan)
    tables = [selection.members(fit, name, pip).assign(source=name) for name in names]
    genes = (
        pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["view", "gene", "loading", "source"])
    )
    leads = selection.leads(scan, names)
    prefix = genes["view"] + ":" if len(fit.views) > 1 else np.where(genes["gene"].isin(names), "gene:", "")
    genes = genes.assign(target=prefix + genes["gene"], interaction="member", sign=np.sign(genes["loading"]))
    taken = leads["variant"].isin([*names, *genes["target"]])
    leads = leads.assign(
        source=np.where(taken, "variant:", "") + leads["variant"], target=leads["component"], interaction="eqtl"
    )
    degree = genes["target"].map(genes["target"].value_counts())
    called = selection.symbols(genes["gene"], selection.positions(fit, scan, None))
    kinds = [
        pd.DataFrame({"id": names, "label": names, "kind": "component"}),
        pd.DataFrame({"id": genes["target"], "label": called, "kind": "gene", "components": degree}),
        pd.DataFrame({"id": leads["source"], "label": leads["variant"], "kind": "variant"}),
    ]
    nodes = _stacked(kinds, ["id", "label", "kind", "components"]).drop_duplicates("id").set_index("id")
    edges = _stacked([genes, leads], EDGE_COLUMNS)
    return Graph(nodes.astype({"components": "Int64"}), edges.astype({"sign": "Int64"}))


def _stacked(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return (pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()).reindex(columns=columns)


def _graphml(network: Graph) -> ElementTree.ElementTree:
    root = ElementTree.Element("graphml", xmlns=GRAPHML)
    body = ElementTree.Element("graph", id="networks", edgedefault="directed")
    for tag, table, own in (("node", network.nodes.reset_index(), ["id"]), ("edge", network.edges, EDGE_COLUMNS[:2])):
        table = table.dropna(axis=1, how="all") if len(table) else table
        for name, column in table.drop(columns=own).items():
            kind = {"f": "double", "i": "int"}.get(column.dtype.kind, "string")
            ElementTree.SubElement(
                root, "key", {"id": str(name), "for": tag, "attr.name": str(name), "attr.type": kind}
            )
        for row in table.to_dict("records"):
            element = ElementTree.SubElement(body, tag, {name: printable(row.pop(name)) for name in own})
            for name, value in row.items():
                if pd.notna(value):
                    text = f"{value:.6g}" if isinstance(value, float) else printable(value)
                    ElementTree.SubElement(element, "data", key=str(name)).text = text
    root.append(body)
    return ElementTree.ElementTree(root)


def export_network(
    fit: Fit,
    path: str | PathLike[str],
    components: Components = None,
    *,
    scan: Scan | None = None,
    pip: float = 0.5,
    overwrite: bool = False,
) -> None:
    """Write the `graph` as GraphML (`.graphml`), or its edges as a table (`.tsv`). Cytoscape imports both."""
    path = claim_file(path, GRAPH_FORMATS, overwrite)
    network = graph(fit, components, scan=scan, pip=pip)
    if path.suffix.lower() == ".tsv":
        write_table(network.edges, path, index=False)
    else:
        with atomically(path) as temporary:
            _graphml(network).write(temporary, encoding="utf-8", xml_declaration=True)
