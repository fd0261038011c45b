"""The PLIER paper's figures of gene sets, top genes and measured proportions. They serve guided SDA too."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy
from scipy.special import stdtrit

from bayesfactor.errors import InputError, examples
from bayesfactor.io.samples import context_labels
from bayesfactor.io.tables import TableSource, read_variables
from bayesfactor.plots import labels, selection, style
from bayesfactor.plots.heatmap import heatmap, heatmap_panel
from bayesfactor.plots.selection import NO_COMPONENTS, Components, chosen
from bayesfactor.plots.style import styled
from bayesfactor.results.fit import Fit
from bayesfactor.results.links import CONFIDENT_AUC, CONFIDENT_FDR, is_confident

TOP_GENE_COMPONENTS = 6
MOST_SAMPLES = 2000  # columns of a heatmap: more than a printed page can show
LEVELS = {0.05: ":", 0.01: "--", 0.001: "-."}
FEWEST_PAIRS = 4


@styled()
def gene_set_heatmap(
    fit: Fit,
    components: Components = None,
    *,
    auc: float = CONFIDENT_AUC,
    fdr: float = CONFIDENT_FDR,
    top: int = 3,
    ax: Axes | None = None,
) -> Axes:
    """The U matrix: each component's `top` gene sets among those that pass `auc` and `fdr`, scaled to a largest of 1.

    `auc=0, fdr=1` filters nothing, and so also shows links that were not tested.
    """
    if "links" not in fit.groups:
        raise InputError("This fit has no gene sets. Fit PLIER, or SDA with --gene-sets.")
    selection.at_least(1, top=top)
    names, links = chosen(fit, components), fit.gene_sets
    passed = ((links["auc"] > auc) | (auc <= 0)) & ((links["fdr"] < fdr) | (fdr >= 1))
    links = links[passed & links["component"].isin(names)].sort_values("coefficient", ascending=False, kind="stable")
    shown = links[links["gene_set"].isin(links.groupby("component").head(top)["gene_set"])]
    table = shown.pivot(index="gene_set", columns="component", values="coefficient").fillna(0)
    table = table / table.max()
    table = table[[name for name in names if name in table]]
    if table.empty:
        return style.nothing(style.panel(ax, 4.5), f"No gene set has AUC > {auc:g} and FDR < {fdr:g}.")
    table = table.iloc[np.lexsort([-table.max(axis=1), table.to_numpy().argmax(1)])]
    ax = heatmap_panel(ax, table, widest=max(style.PAGE, 4 + 0.125 * table.shape[1]))
    heatmap(ax, table, "Scaled coefficient", 0, 1)
    ax.set_xlabel("Component")
    return ax


def set_members(fit: Fit, component: str) -> pd.Index:
    """The genes of the gene sets that are linked to a component."""
    if (membership := fit.membership()) is None:
        return pd.Index([])
    links = fit.gene_sets
    rows = membership.names.get_indexer(links["gene_set"][links["component"] == component])
    return fit.groups[f"view.{fit.views[0]}"].indexes["gene"][np.unique(membership.matrix[rows].indices)]


def _expression(fit: Fit, component: str, genes: pd.Index, regress: bool) -> np.ndarray:
    """Genes x samples as z-scores; with `regress`, of what the other components leave unexplained."""
    values = fit.prepared["expression"].sel(gene=genes).to_numpy().astype(float)
    if regress:
        others = _sample_scores(fit).drop(columns=component).to_numpy()
        values -= others @ fit.loadings.loc[genes].drop(columns=component).to_numpy().T
    spread = np.nanstd(values, axis=0)
    return ((values - np.nanmean(values, axis=0)) / np.where(spread > 0, spread, 1)).T


def _sample_scores(fit: Fit) -> pd.DataFrame:
    """Samples x components. For SDA, an individual's score times that of the sample's context."""
    data = fit.prepared
    if fit.model != "sda":
        return fit.scores.loc[data.indexes["sample"]]
    contexts = selection.as_sda(fit, "contexts").context_scores.loc[context_labels(data)]
    return fit.scores.loc[data["individual"].to_numpy()] * contexts.to_numpy()


@styled()
def top_genes(
    fit: Fit, components: Components = None, *, top: int = 10, regress: bool = False, ax: Axes | None = None
) -> Axes:
    """The expression of each component's `top` genes. A dot marks the members of the component's gene sets.

    Samples are in order of the first component's score. With `regress`, the part of each gene that the other
    components explain is taken out. The default is the largest six components, those with a confident gene set first.
    """
    selection.at_least(1, top=top)
    if "expression" not in fit.prepared:
        raise InputError("This fit was streamed, so it holds no expression to draw. Fit with --no-stream.")
    links = fit.gene_sets
    unsure = ~fit.components.isin(links["component"][is_confident(links)])
    names = chosen(fit, components, fit.components[np.argsort(unsure, kind="stable")][:TOP_GENE_COMPONENTS])
    strength = fit.loadings[names].abs()
    if fit.model == "sda":
        strength *= selection.as_sda(fit, "PIPs").pip[names] > 0.5
    genes = {name: own.index[own > 0] for name in names if (own := strength[name].nlargest(top)).any()}
    if not genes:
        return style.nothing(style.panel(ax), "No component has genes." if names else NO_COMPONENTS)
    order = np.argsort(_sample_scores(fit)[names[0]].to_numpy(), kind="stable")
    order = order[np.linspace(0, len(order) - 1, min(len(order), MOST_SAMPLES)).round().astype(int)]
    rows = [gene for own in genes.values() for gene in own]
    values = np.concatenate([_expression(fit, name, own, regress)[:, order] for name, own in genes.items()])
    ax = style.panel(ax, labels.inches(rows) + 4.6, max(0.125 * len(rows), 1.1) + 0.75)
    heatmap(ax, pd.DataFrame(values, rows), "Residual (z-score)" if regress else "Expression (z-score)", -3, 3)
    thinned = f"{len(order):,} of " if len(order) < fit.prepared.sizes["sample"] else ""
    ax.set(xticks=[], xlabel=f"{thinned}{fit.prepared.sizes['sample']:,} samples, in order of {names[0]}")
    ax.tick_params(axis="y", length=0, pad=9 if "links" in fit.groups else 3)
    ends = np.cumsum([len(own) for own in genes.values()])
    ax.hlines(ends[:-1] - 0.5, *ax.get_xlim(), color="white", linewidth=2.5)
    indent = 80 * labels.inches(rows) + 14  # points, with some to spare since screens round letters up
    heading: style.Look = {"ha": "right", "va": "center", "weight": "bold"}
    for (name, own), end in zip(genes.items(), ends, strict=True):
        middle = (0, end - (len(own) + 1) / 2)
        ax.annotate(name, middle, (-indent, 0), ax.get_yaxis_transform(), "offset points", **heading)
    if "links" in fit.groups:
        member = np.flatnonzero(np.concatenate([own.isin(set_members(fit, name)) for name, own in genes.items()]))
        margin = offset_copy(ax.get_yaxis_transform(), ax.figure, -4.5, units="points")  # type: ignore[arg-type]
        look: style.Look = {"color": style.INK, "markersize": 2.5, "clip_on": False, "in_layout": len(member) > 0}
        ax.plot(0 * member, member, "o", transform=margin, label="In the component's gene sets", **look)
        style.legend_above(ax)
    return ax


def _best_matches(fit: Fit, measured: TableSource, components: Components) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For each measured column its best `component`, Spearman's `rho` and the `pairs`; and the matched measurements."""
    scores = fit.scores[chosen(fit, components)]
    table = read_variables(measured, known_samples=scores.index).select_dtypes("number")
    if table.index.has_duplicates:
        raise InputError(f"These samples are measured twice: {examples(table.index[table.index.duplicated()])}.")
    matched = table.reindex(scores.index)
    matched = matched.loc[:, (matched.count() >= FEWEST_PAIRS) & (matched.nunique() > 1)]
    if matched.empty or scores.empty:
        raise InputError(
            f"No column of numbers varies over {FEWEST_PAIRS} of the fit's samples. The table should have samples in "
            f"rows. Its ids are {examples(table.index)}, and the fit's are {examples(scores.index)}."
            if len(scores.columns)
            else NO_COMPONENTS
        )
    rows = {}
    for name, column in matched.items():
        known = column.dropna()
        rho = scores.loc[known.index].rank().corrwith(known.rank()).fillna(0)
        best = (rho.abs() if fit.model == "sda" else rho).idxmax()  # an SDA component's sign means nothing
        rows[name] = {"component": best, "rho": rho[best], "pairs": len(known)}
    return pd.DataFrame.from_dict(rows, orient="index"), matched


@styled()
def proportions(fit: Fit, measured: TableSource, components: Components = None, *, ax: Axes | None = None) -> Axes:
    """Each measured proportion's best Spearman correlation with a component. `measured` has samples in rows.

    The lines are one-sided significance levels for a single test, as in the paper, and ignore the choice of the best.
    """
    best = _best_matches(fit, measured, components)[0].sort_values("rho", key=abs, ascending=False)
    names = [f"{labels.shorten(name, 30)} ({component})" for name, component in best["component"].items()]
    ax, rows = style.panel(ax, labels.inches(names) + 3, 0.22 * len(best) + 0.9), np.arange(len(best))
    ax.barh(rows, best["rho"].abs() if fit.model == "sda" else best["rho"], 0.7, color=style.SKY)
    freedom = best["pairs"].to_numpy() - 2
    for level, dashes in LEVELS.items():
        t = stdtrit(freedom, 1 - level)
        critical, edges = np.repeat(t / np.sqrt(freedom + t**2), 2), np.c_[rows - 0.5, rows + 0.5].ravel()
        ax.plot(critical, edges, dashes, color=style.INK, linewidth=0.7, label=f"p = {level}")
    ax.set(xlim=(min(0, best["rho"].min() if fit.model != "sda" else 0), 1), ylim=(len(best) - 0.5, -0.5))
    ax.set_xlabel("Absolute Spearman correlation" if fit.model == "sda" else "Spearman correlation")
    labels.name_ticks(ax.yaxis, names)
    style.legend_above(ax, handlelength=2.2)
    return ax


@styled()
def proportion_scatter(fit: Fit, measured: TableSource, components: Components = None) -> Figure:
    """Each measured proportion against the scores of the component that follows it best."""
    best, matched = _best_matches(fit, measured, components)
    figure, axes = style.grid(len(best), 4, 1.8, 1.8)
    for ax, (name, row) in zip(axes, best.iterrows(), strict=True):
        many = len(matched) > style.MOST_VECTOR_MARKS
        ax.plot(matched[name], fit.scores[row["component"]], "o", markeredgewidth=0, alpha=0.8, rasterized=many)
        ax.set_xlabel(labels.shorten(name, 18), size=style.SMALL)
        ax.set_ylabel(f"{row['component']} score", size=style.SMALL)
        ax.set_title(f"\N{GREEK SMALL LETTER RHO} = {row['rho']:.2f}, n = {row['pairs']:,}", size=style.SMALL)
        ax.locator_params(nbins=3)
    return figure
