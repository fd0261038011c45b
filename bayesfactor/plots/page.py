"""The SDA paper's page for one component, and its panels of loadings and scores."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from string import ascii_lowercase

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesfactor.association.networks import all_genes
from bayesfactor.association.result import Scan
from bayesfactor.errors import InputError, examples
from bayesfactor.io.tables import TableSource
from bayesfactor.plots import associations, labels, overview, selection, style
from bayesfactor.plots.genome import Genome
from bayesfactor.plots.style import styled
from bayesfactor.results.fit import Fit
from bayesfactor.results.links import is_confident
from bayesfactor.results.sda import SdaFit

Highlight = str | Iterable[str] | Mapping[str, Iterable[str]] | None
NAMED, RANKED = 10, 25  # genes named along the genome, and without one
LEADS = 2
SETS = 8
BAR_NAME = 26  # characters


def _families(fit: Fit, highlight: Highlight, located: pd.DataFrame | None) -> dict[str, set[str]]:
    """The genes to highlight, by the name that the legend gives them."""
    if highlight is None:
        return {}
    if not isinstance(highlight, Mapping):
        listed = selection.as_list(highlight)
        highlight = {", ".join(listed) if len(listed) <= 3 else "Highlighted": listed}
    genes = all_genes(fit).to_series()
    called, families = selection.symbols(genes, located), {}
    for name, members in highlight.items():
        wanted = selection.as_list(members)
        found = genes.isin(wanted) | called.isin(wanted)
        for pattern in (own for own in wanted if "*" in own):
            found |= np.array([any(fnmatchcase(own, pattern) for own in pair) for pair in called.items()])
        if not found.any():
            raise InputError(f"No gene matches {examples(wanted)}. The fit has genes such as {examples(called)}.")
        families[name] = set(genes[found])
    return families


def placed(members: pd.DataFrame, located: pd.DataFrame | None, genome: Genome | None) -> pd.DataFrame:
    """A network with each gene's `label` and, given a genome, its place `x`."""
    members = members.assign(label=selection.symbols(members["gene"], located))
    if located is None or genome is None:
        return members
    where = located.reindex(members["gene"])
    return members.assign(x=genome.place(where["chrom"], where["pos"])[0])


def genome_of(view: Fit, located: pd.DataFrame | None, scanned: pd.DataFrame | None = None) -> Genome | None:
    """The chromosomes of a view's genes and of the `scanned` variants. None if the genes have no positions."""
    genes = view.parameters.indexes["gene"]
    if located is None or (own := located[located.index.isin(genes)]).empty:
        return None
    genome = Genome.covering(own)
    return Genome.covering(own, scanned) if scanned is not None and genome.shares(scanned["chrom"]) else genome


def _along_genome(ax: Axes, table: pd.DataFrame, genome: Genome, top: int) -> pd.DataFrame:
    table = table.dropna(subset="x")
    genome.draw_axis(ax)
    for left, right in zip(genome.edges[1::2], genome.edges[2::2], strict=False):
        ax.axvspan(left, right, color="#F2F2F2", linewidth=0, zorder=0)
    low, high = (extreme(table["loading"].to_numpy(float), initial=0) for extreme in (np.min, np.max))
    span = high - low or 1
    ax.set_ylim(low - 0.16 * span * (low < 0) - 0.03 * span, high + 0.26 * span)
    best = table.head(top)
    labels.label_points(ax, best["x"], best["loading"], list(best["label"]), avoid=table[["x", "loading"]])
    return table


def _by_rank(ax: Axes, table: pd.DataFrame, top: int) -> pd.DataFrame:
    table = table.head(max(top, 1)).sort_values("loading", ascending=False)
    table = table.assign(x=np.arange(len(table)))
    ax.vlines(table["x"], 0, table["loading"], color=style.PALE, linewidth=1)
    ax.set(xlim=(-0.8, max(len(table), 10) - 0.2), ymargin=0.08)
    labels.name_ticks(ax.xaxis, [labels.shorten(name, 16) for name in table["label"]])
    return table


def _draw_loadings(
    ax: Axes, whole: pd.DataFrame, genome: Genome | None, families: dict[str, set[str]], top: int | None, title: str
) -> None:
    ax.axhline(0, color=style.GREY, linewidth=0.6)
    if genome is None:
        table = _by_rank(ax, whole, RANKED if top is None else top)
    else:
        table = _along_genome(ax, whole, genome, NAMED if top is None else top)
    ax.set_title(title + f" ({len(table):,} shown)" * (len(table) < len(whole)), size=style.SMALL + 0.5)
    ax.set_ylabel("Loading")
    if not families and "in_sets" in table and table["in_sets"].any():
        families = {"In its sets": set(table["gene"][table["in_sets"]])}
    size, many = 3.6 if len(table) < 300 else 2.4, len(table) > style.MOST_VECTOR_MARKS
    plain = table[~table["gene"].isin(set().union(*families.values()))]
    ax.plot(plain["x"], plain["loading"], "o", color=style.BLUE, markersize=size, mew=0, alpha=0.8, rasterized=many)
    for position, (name, genes) in enumerate(families.items(), start=1):
        own, look = table[table["gene"].isin(genes)], style.series_style(position)
        ax.plot(
            own["x"], own["loading"], linestyle="", mew=0, label=f" {labels.shorten(name, 14)} ({len(own)})", **look
        )
    if families:
        style.legend_above(ax, columns=1, handletextpad=0)


def network_title(fit: Fit, count: int, pip: float = 0.5) -> str:
    genes = f"{count:,} gene{'s' * (count != 1)}"
    return f"{genes} with PIP > {pip:g}" if isinstance(fit, SdaFit) else f"Top {genes}"


@styled()
def loadings(
    fit: Fit,
    component: str,
    *,
    scan: Scan | None = None,
    genes: TableSource | None = None,
    highlight: Highlight = None,
    top: int | None = None,
    pip: float = 0.5,
    ax: Axes | None = None,
) -> Axes:
    """The loadings of a component's genes along the genome, or the largest in order where they have no positions.

    genes       gene positions, in any form that `scan` takes; by default the scan's own
    highlight   ids, symbols or patterns such as "ZNF*"; or several such families, by name
    top         how many genes to name: by default 10, or 25 where there are no positions
    """
    selection.at_least(0, top=top or 0)
    members, located = selection.members(fit, component, pip), selection.positions(fit, scan, genes)
    genome, families = genome_of(fit, located), _families(fit, highlight, located)
    ax, title = style.panel(ax, style.PAGE, 2.5), f"{component}: {network_title(fit, len(members), pip)}"
    _draw_loadings(ax, placed(members, located, genome), genome, families, top, title)
    return ax


def _draw_bars(ax: Axes, values: pd.Series, strong: pd.Series | bool, quantity: str) -> None:
    colours = np.where(np.broadcast_to(strong, len(values)), style.BLUE, style.PALE)
    ax.barh(range(len(values)), values, 0.7, color=colours)
    ax.axvline(0, color=style.INK, linewidth=0.6)
    spare = max(4 - len(values), 0) / 2  # so that two bars are not two slabs
    ax.set(xlabel=quantity, ylim=(len(values) - 0.4 + spare, -0.6 - spare))
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    ax.locator_params(axis="x", nbins=3)
    labels.name_ticks(ax.yaxis, [labels.shorten(name, BAR_NAME) for name in values.index])


@styled()
def context_scores(fit: Fit, component: str, *, ax: Axes | None = None) -> Axes:
    """A component's score in each tissue, with 90% intervals. Tissues where it is not active are pale."""
    fit = selection.as_sda(fit, "tissue scores")
    fit.check_component(component)
    table, word = fit.context_intervals().loc[component], selection.context_name(fit)
    ax = style.panel(ax, labels.inches(table.index, BAR_NAME) + 2.2, max(style.ROW * len(table), 1) + 0.8)
    quantity = "Context score" if len(word) > 14 else f"{selection.sentence_case(word)} score"
    _draw_bars(ax, table["mean"], fit.activity()[component], quantity)
    ax.hlines(range(len(table)), table["lower"], table["upper"], color=style.INK, linewidth=0.8)
    ax.set_title(component)
    return ax


@styled()
def scores(fit: Fit, component: str, *, ax: Axes | None = None) -> Axes:
    """A histogram of a component's scores, which shows whether a few individuals drive it."""
    fit.check_component(component)
    ax, values = style.panel(ax, 2.8, 2.3), fit.scores[component].dropna()
    ax.hist(values, min(30, int(np.sqrt(len(values))) + 3), color=style.BLUE, edgecolor="white", linewidth=0.4)
    ax.set(xlabel=f"{component} score", ylabel="Individuals")
    ax.locator_params(nbins=4)
    ax.locator_params(axis="y", integer=True)
    return ax


def _contexts(fit: Fit) -> int:
    return fit.parameters.sizes.get("context", 1) if isinstance(fit, SdaFit) else 1


def _draw_side(ax: Axes, fit: Fit, view: str, component: str) -> None:
    """Beside the loadings, the most telling thing that this kind of fit has."""
    own = fit.view(view)
    links = own.gene_sets[lambda table: table["component"] == component].head(SETS).set_index("gene_set")
    if _contexts(own) > 1:
        (overview.time_profile if overview.has_time(own) else context_scores)(own, component, ax=ax)
    elif isinstance(fit, SdaFit) and len(fit.views) > 1:
        shares = 100 * fit.variance_explained[component]
        _draw_bars(ax, shares, shares.index == view, "Variance\nexplained (%)")
    elif links["auc"].notna().any():
        _draw_bars(ax, links["auc"], is_confident(links), "Held-out AUC")
        ax.set(xlim=(0, 1), xticks=[0, 0.5, 1])
    else:
        scores(fit, component, ax=ax)
    ax.set_title("")


def _heading(fit: Fit, component: str) -> str:
    row = fit.summary().loc[component]
    facts = [row["kind"]] if "kind" in row else []
    facts += [labels.shorten(row["best_gene_set"])] if row.get("confident") else []
    facts += [f"{100 * share:.2g}% of the variance"] if np.isfinite(share := row["variance_explained"]) else []
    return f"{component}: {', '.join(facts)}" if facts else component


@styled()
def component(
    fit: Fit,
    component: str,
    *,
    scan: Scan | None = None,
    genes: TableSource | None = None,
    highlight: Highlight = None,
    top: int | None = None,
    pip: float = 0.5,
) -> Figure:
    """A component's page: its Manhattan plot and scores by genotype, over its `loadings` and tissue scores.

    With no scan there is only the lower row, and a linked fit has one for each view. A component with no significant
    locus gets a QQ plot in place of the genotypes. The options are those of `loadings`.
    """
    selection.at_least(0, top=top or 0)
    selection.check_scan(fit, scan)
    members, located = selection.members(fit, component, pip), selection.positions(fit, scan, genes)
    families, views = _families(fit, highlight, located), {name: fit.view(name) for name in fit.views}
    tests = None if scan is None else scan.manhattan(component)
    leads = selection.leads(scan, [component]).head(LEADS)
    genomes = {name: genome_of(view, located, tests) for name, view in views.items()}
    heights = [2.3] * (scan is not None)
    heights += [2.3 if overview.has_time(own) else max(2.3, 0.125 * _contexts(own) + 0.7) for own in views.values()]
    figure = style.new_figure(style.PAGE, sum(heights) + 0.3)
    figure.suptitle(_heading(fit, component), x=0.008, ha="left", weight="bold")
    cells = figure.add_gridspec(
        len(heights), 2, width_ratios=(4.6, 3.3 if len(leads) > 1 else 1.5), height_ratios=heights
    )
    if scan is not None:
        found = associations.peaks(scan, component, genomes[fit.views[0]])
        associations.draw_peaks(figure.add_subplot(cells[0, 0]), found)
        if leads.empty:
            associations.qq(scan, component, ax=figure.add_subplot(cells[0, 1]))
        else:
            boxes = cells[0, 1].subgridspec(1, len(leads))
            for position, (_, locus) in enumerate(leads.iterrows()):
                associations.draw_genotypes(ax := figure.add_subplot(boxes[position]), scan, component, locus)
                ax.yaxis.label.set_visible(position == 0)
    for row, (name, genome) in enumerate(genomes.items(), start=scan is not None):
        own = placed(members[members["view"] == name], located, genome)
        title = f"{labels.shorten(name, 20)}: " * (len(views) > 1) + network_title(fit, len(own), pip)
        _draw_loadings(figure.add_subplot(cells[row, 0]), own, genome, families, top, title)
        _draw_side(figure.add_subplot(cells[row, 1]), fit, name, component)
    for letter, ax in zip(ascii_lowercase, figure.axes, strict=False):
        ax.annotate(letter, (0, 1), (-22, 6), "axes fraction", "offset points", weight="bold", size=10, ha="right")
    return figure
