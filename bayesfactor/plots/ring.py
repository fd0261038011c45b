"""The PIP network, drawn as a ring of genes around their components, so that no two names can collide."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.lines import Line2D
from matplotlib.path import Path

from bayesfactor.association.result import Scan
from bayesfactor.errors import InputError
from bayesfactor.plots import labels, selection, style
from bayesfactor.plots.graphs import Graph, graph
from bayesfactor.plots.selection import Components, chosen
from bayesfactor.plots.style import styled
from bayesfactor.results.fit import Fit

COMPONENTS = 6
MOST_SLOTS = 600
FEWEST_SLOTS = 6  # of the ring for one component, which leaves room for its node
NAME = 20  # characters
LEADS = 2
KEY = 0.45  # inches below the ring. Constrained layout cannot make room outside axes of a fixed aspect.


def _default_components(fit: Fit, scan: Scan | None) -> pd.Index:
    """Sparse before dense, and then those with the strongest lead variant or a confident gene set."""
    table = fit.summary().query("size > 0")
    keys = {
        "dense": table.get("kind") == "dense",
        "p": selection.leads(scan, table.index).groupby("component")["p"].min().astype(float),
        "unsure": ~table["confident"] if "confident" in table else False,
    }
    return pd.DataFrame(keys, table.index).sort_values(list(keys), kind="stable").index[:COMPONENTS]


def _shown(whole: Graph, top: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The edges to each component's `top` genes and to the strongest that it shares; and each such gene's strongest."""
    edges = whole.edges[whole.edges["interaction"] == "member"]
    size = edges["loading"].abs()
    edges = edges.assign(strength=size / size.groupby(edges["source"]).transform("max"))
    edges = edges.sort_values("strength", ascending=False, kind="stable")
    bridges = edges[edges.duplicated("target")].groupby("source").head(top // 5)
    edges = edges[edges["target"].isin([*edges.groupby("source").head(top)["target"], *bridges["target"]])]
    return edges, edges.drop_duplicates("target")


def _lay_out(names: list[str], homes: pd.DataFrame, variants: bool) -> tuple[pd.Series, float]:
    """Each node's place as a complex number, and the ring's radius, both in inches."""
    counts = homes["source"].value_counts().reindex(names, fill_value=0)
    # One component sits in the middle, and leaves a gap at the top for its variants.
    slots = np.maximum(counts + 1, FEWEST_SLOTS) if len(names) > 1 else counts + variants * (counts // 5 + 1)
    if slots.sum() > MOST_SLOTS:
        raise InputError(
            f"A network figure has room for {MOST_SLOTS} genes, and this one needs {slots.sum():,}. "
            "Choose fewer components, lower top, or export the network and open it in Cytoscape."
        )
    radius, step = max(1.45, 0.135 * slots.sum() / (2 * np.pi)), -2 * np.pi / max(slots.sum(), 1)
    middles = np.pi / 2 + step * (slots.cumsum() - slots / 2)
    places: dict[str, complex] = {}
    for name, middle in middles.items():
        genes = homes[homes["source"] == name].sort_values("loading", ascending=False)["target"]
        angles = middle + step * (np.arange(len(genes)) - (len(genes) - 1) / 2)
        places |= dict(zip(genes, radius * np.exp(1j * angles), strict=True))
        places[name] = 0.6 * radius * np.exp(1j * middle) * (len(names) > 1)
    return pd.Series(places), radius


def _width(pip: Any) -> Any:
    return 0.25 + 1.15 * pip**3


def _xy(points: Any) -> np.ndarray:
    points = np.asarray(points, complex)
    return np.stack([points.real, points.imag], -1)


def _draw_genes(ax: Axes, edges: pd.DataFrame, homes: pd.DataFrame, nodes: pd.DataFrame, places: pd.Series) -> None:
    start, end = (places[edges[column]].to_numpy() for column in ("source", "target"))
    away = ~edges.index.isin(homes.index)
    # An edge to another component's gene bends through the middle, and so goes round the nodes.
    bend = np.where(away, 0.3 * (start + end), (start + end) / 2)
    curves = [Path(own, [Path.MOVETO, Path.CURVE3, Path.CURVE3]) for own in _xy(np.c_[start, bend, end])]
    colours = np.where(edges["loading"] > 0, style.VERMILION, style.BLUE)
    look: style.Look = {"edgecolors": colours, "facecolors": "none", "alpha": np.where(away, 0.4, 0.75), "zorder": 1}
    ax.add_collection(PathCollection(curves, linewidths=_width(edges["pip"].fillna(0.9).to_numpy()), **look))
    shared, spots = nodes["components"][homes["target"]].to_numpy(int) > 1, places[homes["target"]].to_numpy()
    fill = np.where(shared, style.INK, "white")
    ax.scatter(spots.real, spots.imag, 6 + 34 * homes["strength"], fill, edgecolors=style.INK, linewidths=0.6, zorder=2)
    for name, spot, bold in zip(nodes["label"][homes["target"]], spots, shared, strict=True):
        left = spot.real < 0
        turn: style.Look = {
            "rotation": np.angle(spot, deg=True) + 180 * left,
            "rotation_mode": "anchor",
            "va": "center",
        }
        look = {"ha": "right" if left else "left", "size": style.SMALL, "weight": "bold" if bold else "normal"}
        start = spot + 0.08 * spot / abs(spot)
        ax.text(start.real, start.imag, labels.shorten(name, NAME), **turn, **look)


def _draw_variants(ax: Axes, leads: pd.DataFrame, nodes: pd.DataFrame, places: pd.Series, radius: float) -> None:
    """A variant lies inwards of its component, or between those that share it."""
    spots = {}
    for variant, own in leads.assign(rank=leads.groupby("target").cumcount()).groupby("source", sort=False):
        hubs = places[own["target"]].to_numpy()
        centre = 0.55 * hubs.mean() if hubs.any() else 0.85j * radius
        spots[variant] = centre * np.exp(0.3j * own["rank"].max())
        for hub in hubs:
            ax.plot(*_xy([spots[variant], hub]).T, color=style.GREEN, linewidth=1.2, zorder=2)
    points = _xy(list(spots.values()))
    ax.plot(*points.T, "D", color=style.GREEN, markersize=5, markeredgecolor="white", markeredgewidth=0.5)
    around = places[nodes.index[nodes["kind"] == "component"]].to_numpy()[:, None] + 0.13 * 1j ** np.arange(0, 4, 0.5)
    avoid = np.r_[points, _xy(around.ravel())]
    labels.label_points(ax, points[:, 0], points[:, 1], list(nodes["label"][list(spots)]), avoid=avoid, backed=True)


def _key(edges: pd.DataFrame, shared: bool, variants: bool, pip: float) -> list[Line2D]:
    gene: style.Look = {"marker": "o", "linestyle": "", "markersize": 5, "mec": style.INK, "mew": 0.6}
    entries: dict[str, tuple[Any, style.Look]] = {
        "Positive loading": ((edges["loading"] > 0).any(), {"color": style.VERMILION}),
        "Negative loading": ((edges["loading"] < 0).any(), {"color": style.BLUE}),
        f"PIP {pip:g}": (edges["pip"].notna().any(), {"color": style.GREY, "linewidth": _width(pip)}),
        "PIP 1": (edges["pip"].notna().any(), {"color": style.GREY, "linewidth": _width(1)}),
        "Gene, by size of loading": (True, {"color": "white", **gene}),
        "Shared gene": (shared, {"color": style.INK, **gene}),
        "Lead variant": (variants, {"color": style.GREEN, "marker": "D", "linestyle": ""}),
    }
    return [Line2D([], [], label=name, **look) for name, (used, look) in entries.items() if used]


@styled()
def network(
    fit: Fit,
    components: Components = None,
    *,
    scan: Scan | None = None,
    top: int | None = None,
    pip: float = 0.5,
    ax: Axes | None = None,
) -> Axes:
    """Components linked to their genes and lead variants. An edge's colour is the loading's sign, its width the PIP.

    Each component shows its `top` genes (by default about 70 in all), and the strongest that it shares with another.
    The default components are six sparse ones, those with the strongest associations in `scan` first.
    """
    names = chosen(fit, components, _default_components(fit, scan) if components is None else None)
    top = int(np.clip(72 // max(len(names), 1), 4, 40)) if top is None else top
    selection.at_least(1, top=top)
    whole = graph(fit, names, scan=scan, pip=pip)
    if not (whole.nodes["kind"] == "gene").any():
        return style.nothing(style.panel(ax), "No component has genes.")
    edges, homes = _shown(whole, top)
    leads = whole.edges[whole.edges["interaction"] == "eqtl"].groupby("target").head(LEADS)
    places, radius = _lay_out(names, homes, len(leads) > 0)
    reach = radius + 0.15 + 1.15 * labels.inches(whole.nodes["label"][homes["target"]], NAME)
    half = max(reach, 2.6)  # the legend's
    ax = style.panel(ax, 2 * half + 0.1, 2 * reach + KEY + 0.1)
    ax.set(xlim=(-half, half), ylim=(-reach - KEY, reach), aspect="equal")
    ax.set_axis_off()
    _draw_genes(ax, edges, homes, whole.nodes, places)
    node = {
        "boxstyle": "round,pad=0.3,rounding_size=0.8",
        "facecolor": "white",
        "edgecolor": style.INK,
        "linewidth": 0.8,
    }
    for name in names:
        ax.text(places[name].real, places[name].imag, name, ha="center", va="center", weight="bold", bbox=node)
    if len(leads):
        _draw_variants(ax, leads, whole.nodes, places, radius)
    count = f"{len(homes):,} of {(whole.nodes['kind'] == 'gene').sum():,} genes"
    ax.text(-half, reach, count, va="top", size=style.SMALL, color=style.GREY)
    key = _key(edges, len(edges) > len(homes), len(leads) > 0, pip)
    ax.legend(handles=key, loc="lower center", ncols=4)
    return ax
