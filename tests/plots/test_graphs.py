from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb

import bayesfactor as bf
from bayesfactor import plots
from bayesfactor.plots import style
from tests.plots import examples
from tests.plots.examples import demo

pytestmark = pytest.mark.xdist_group("demo")


def test_the_edge_table_has_every_member_and_lead(tmp_path):
    fit, scan = demo().fit, demo().scan
    plots.export_network(fit, tmp_path / "edges.tsv", scan=scan, pip=0.9)
    edges = pd.read_csv(tmp_path / "edges.tsv", sep="\t").set_index(["target", "source"])
    members, pip = edges.query("interaction == 'member'").sort_index(), fit.pip.stack()
    assert list(members.index) == sorted(pip.index[pip > 0.9])
    np.testing.assert_allclose(members["loading"], fit.loadings.stack()[members.index], rtol=1e-5)
    assert (members["sign"] == np.sign(members["loading"])).all()
    assert set(edges.query("interaction == 'eqtl'").index) == set(
        zip(scan.loci.component, scan.loci.variant, strict=True)
    )
    with pytest.raises(bf.InputError, match="exists already"):
        plots.export_network(fit, tmp_path / "edges.tsv")


def test_graphml_keeps_hostile_names_and_types(tmp_path):
    fit = examples.hostile(demo().fit)
    plots.export_network(fit, tmp_path / "net.graphml", ["C1", "C3"])
    root = ElementTree.parse(tmp_path / "net.graphml").getroot()
    nodes = {node.get("id"): {own.get("key"): own.text for own in node} for node in root.iterfind(".//{*}node")}
    counts = (fit.pip[["C1", "C3"]] > 0.5).sum(axis=1)
    assert {name: int(own["components"]) for name, own in nodes.items() if own["kind"] == "gene"} == dict(
        counts[counts > 0]
    )
    edges = root.findall(".//{*}edge")
    assert len(edges) == counts.sum() and all({edge.get("source"), edge.get("target")} <= set(nodes) for edge in edges)
    types = {key.get("id"): key.get("attr.type") for key in root.iterfind("{*}key")}
    assert (types["pip"], types["sign"], types["label"]) == ("double", "int", "string")


def test_nodes_of_the_same_name_stay_apart():
    fit = demo().fit
    gene = fit.network("C3").index[0]
    clash = plots.graph(examples.renamed(fit, gene=lambda name: "C3" if name == gene else name), "C3").nodes
    assert list(clash.index[clash["label"] == "C3"]) == ["C3", "gene:C3"]
    assert {f"expression:{gene}", f"protein:{gene}"} <= set(plots.graph(examples.linked(fit), "C3").nodes.index)


def test_a_fit_with_no_components_gives_an_empty_graph(tmp_path):
    plots.export_network(examples.resized(demo().fit, 0), tmp_path / "none.graphml")
    assert ElementTree.parse(tmp_path / "none.graphml").getroot().findall(".//{*}node") == []


def test_the_drawn_edges_show_sign_and_pip_and_shared_genes_are_bold():
    fit, names = demo().fit, ["C3", "C4"]
    with style.detached():
        ax = plots.network(fit, names, top=200)
    texts = [text for text in ax.texts if text.get_text().startswith("gene")]
    spots, edges = np.array([text.get_position() for text in texts]), ax.collections[0]
    hubs = np.array([text.get_position() for text in ax.texts if text.get_text() in names])
    pips = []
    for path, colour in zip(edges.get_paths(), edges.get_edgecolor(), strict=True):
        gene = texts[np.linalg.norm(spots - path.vertices[-1], axis=1).argmin()].get_text()
        component = names[np.linalg.norm(hubs - path.vertices[0], axis=1).argmin()]
        assert tuple(colour[:3]) == to_rgb(style.VERMILION if fit.loadings.loc[gene, component] > 0 else style.BLUE)
        pips.append(fit.pip.loc[gene, component])
    member = fit.pip[names] > 0.5
    assert len(pips) == member.to_numpy().sum() and min(pips) > 0.5
    assert (np.diff(np.asarray(edges.get_linewidth())[np.argsort(pips)]) >= 0).all()
    assert {text.get_text() for text in texts if text.get_weight() == "bold"} == set(member.index[member.all(axis=1)])
