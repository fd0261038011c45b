"""Figures of the tables that follow a fit: enrichment, traits and replication."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bayesfactor.association.replication import Replication
from bayesfactor.association.traits import ALL_LEVELS
from bayesfactor.errors import InputError, examples
from bayesfactor.io.tables import TableSource
from bayesfactor.plots import labels, selection, style
from bayesfactor.plots.associations import minus_log
from bayesfactor.plots.contents import result_table
from bayesfactor.plots.heatmap import colour_key, heatmap, heatmap_panel
from bayesfactor.plots.selection import Components
from bayesfactor.plots.style import styled

ENRICHED_COMPONENTS = 15
FEWEST_PAIRS = 5


def _rows_of(table: pd.DataFrame, components: Components) -> pd.DataFrame:
    if components is None:
        return table
    names = selection.as_list(components)
    if not table["component"].isin(names).any():
        raise InputError(f"The table has no row for {examples(names)}. It has {examples(table['component'].unique())}.")
    return table[table["component"].isin(names)]


@styled()
def enrichment(
    table: TableSource, components: Components = None, *, top: int = 2, fdr: float = 0.05, ax: Axes | None = None
) -> Axes:
    """A dot plot of each component's `top` gene sets in the table from `enrich`: by default the 15 most enriched.

    A dot's area is the number of genes in both the set and the network, and its colour is the FDR.
    """
    selection.at_least(1, top=top)
    rows = _rows_of(result_table(table, ["component", "gene_set", "name", "overlap", "p", "fdr"]), components)
    rows = rows[rows["fdr"] <= fdr].sort_values("p", kind="stable")
    names = pd.Index(rows["component"].unique()[: ENRICHED_COMPONENTS if components is None else None])
    if names.empty:
        return style.nothing(style.panel(ax), f"No enrichment has an FDR of {fdr:g} or less.")
    rows = rows.assign(x=names.get_indexer(rows["component"])).query("x >= 0").sort_values("x", kind="stable")
    terms = rows.groupby("x").head(top).drop_duplicates("gene_set").set_index("gene_set")["name"]
    rows = rows.assign(y=terms.index.get_indexer(rows["gene_set"])).query("y >= 0")
    width = labels.inches(terms) + max(0.19 * len(names), 1.6) + 1.1
    ax = style.panel(ax, width, max(0.17 * len(terms), 1.1) + 1)
    strength, area = minus_log(rows["fdr"]), 90 / rows["overlap"].max()
    look: style.Look = {"cmap": style.AMOUNT, "vmin": 0, "edgecolors": style.INK, "linewidths": 0.4, "zorder": 2}
    dots = ax.scatter(rows["x"], rows["y"], area * rows["overlap"], strength, **look)
    ax.set(xlim=(-0.6, len(names) - 0.4), ylim=(len(terms) - 0.4, -0.6), xlabel="Component", axisbelow=True)
    ax.grid(color="#EEEEEE", linewidth=0.5)
    labels.name_ticks(ax.xaxis, names)
    labels.name_ticks(ax.yaxis, terms)
    colour_key(ax, dots, labels.MINUS_LOG_P.replace(" p", " FDR"))
    counts = np.unique(np.geomspace(rows["overlap"].min(), rows["overlap"].max(), 3).round())
    ring: style.Look = {"marker": "o", "linestyle": "", "mfc": "none", "mec": style.INK, "mew": 0.4}
    key = [Line2D([], [], markersize=np.sqrt(area * count), label=f"{count:,.0f}", **ring) for count in counts]
    key[-1].set_label(f"{counts[-1]:,.0f} genes")
    style.legend_above(ax, handles=key)
    return ax


@styled()
def traits(table: TableSource, components: Components = None, *, fdr: float = 0.05, ax: Axes | None = None) -> Axes:
    """Components against traits and covariates, from the table of `test_traits`. A dot marks an FDR up to `fdr`.

    The colour is the correlation. A trait of several categories has no sign, and is shown as positive.
    """
    rows = _rows_of(result_table(table, ["component", "trait", "level", "r", "fdr"]), components)
    if rows.empty:
        return style.nothing(style.panel(ax), selection.NO_COMPONENTS)
    whole = rows["level"] == ALL_LEVELS
    rows = rows[whole | ~rows["trait"].isin(rows["trait"][whole])].sort_values("trait", kind="stable")
    rows = rows.assign(name=rows["trait"] + (": " + rows["level"]).where(~rows["level"].isin(["", ALL_LEVELS]), ""))
    order = sorted(rows["component"].unique(), key=lambda name: (len(name), name))
    r, rates = (
        rows.pivot(index="name", columns="component", values=column).loc[rows["name"].unique(), order]
        for column in ("r", "fdr")
    )
    ax = heatmap_panel(ax, r)
    heatmap(ax, r, "Correlation", -1, 1)
    y, x = np.nonzero(rates.to_numpy(float) <= fdr)
    ax.plot(x, y, "o", color=style.INK, markersize=min(3, 330 / len(order)), mew=0, label=f"FDR ≤ {fdr:g}")
    ax.set_xlabel("Component")
    style.legend_above(ax)
    return ax


@styled()
def replication(source: Replication | TableSource, *, smoothed: bool = False, ax: Axes | None = None) -> Axes:
    """The share of discoveries that replicate, pi1, as the discovery threshold tightens: a line for each approach.

    `source` is what `replicate` returns, or its pi1 table. Lambda is 0.05, unless `smoothed`. Points are labelled
    with their number of discoveries, and those with fewer than five are left out.
    """
    column = "pi1_smoothed" if smoothed else "pi1_fixed"
    table = result_table(
        source.pi1 if isinstance(source, Replication) else source, ["approach", "max_p", "pairs", column]
    )
    table, ax = table[table["pairs"] >= FEWEST_PAIRS], style.panel(ax, 4, 2.9)
    if table.empty:
        return style.nothing(ax, f"Fewer than {FEWEST_PAIRS} discoveries were tested again.")
    limits = pd.Index(np.unique(table["max_p"])[::-1])
    table = table.assign(x=limits.get_indexer(table["max_p"])).sort_values("x", kind="stable")
    for position, (approach, own) in enumerate(table.groupby("approach", sort=False)):
        name = selection.sentence_case(str(approach).replace("_", "-"))
        ax.plot(own["x"], own[column], label=labels.shorten(name, 20), **style.series_style(position))
    ax.set(xlabel="Largest p-value in the first cohort", ylabel="Share that replicates, π₁")
    ax.set(xlim=(-0.6, len(limits) - 0.4), ylim=(-0.04, 1.12), yticks=np.linspace(0, 1, 6))
    names = ["all" if limit == 1 else labels.power_of_ten(round(np.log10(limit))) for limit in limits]
    labels.name_ticks(ax.xaxis, names, turn=False)
    labels.label_points(ax, table["x"], table[column], [f"{count:,}" for count in table["pairs"]])
    style.legend_above(ax)
    return ax
