"""Figures of a check: variational against sampled answers, and what the fit leaves unexplained."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from bayesfactor.diagnostics.result import Check
from bayesfactor.errors import InputError, examples
from bayesfactor.plots import labels, style
from bayesfactor.plots.selection import Components, as_list
from bayesfactor.plots.style import styled

WIDTHS = {"score_width": "Scores", "loading_width": "Loadings", "context_width": "Context scores"}
NOT_SAMPLED = "No component was sampled."


def _checked(check: Check, components: Components) -> pd.DataFrame:
    if check.model != "sda":
        raise InputError("Only an SDA fit is checked against MCMC. For PLIER, see the link frequencies.")
    table = check.table
    names = table.index if components is None else pd.Index(as_list(components))
    if len(unknown := names.difference(table.index)):
        raise InputError(f"The check has no component {examples(unknown)}. It has {examples(table.index)}.")
    return table.loc[names][lambda own: own["verdict"] != "not sampled"]


@styled()
def pip_agreement(check: Check, components: Components = None, *, ax: Axes | None = None) -> Axes:
    """Each gene's variational PIP against its sampled one. Genes that change sides of 0.5 stand out."""
    names, pips, ax = _checked(check, components).index, check.pips, style.panel(ax, 3.2, 3.2)
    if names.empty:
        return style.nothing(ax, NOT_SAMPLED)
    pips = pips[pips["component"].isin(names)]
    ax.plot([0, 1], [0, 1], color=style.PALE, linewidth=0.8)
    look: style.Look = {"markersize": 2.2, "markeredgewidth": 0, "rasterized": len(pips) > style.MOST_VECTOR_MARKS}
    for name, changed, mark, colour in (("Same side", False, "o", style.BLUE), ("Changed", True, "s", style.VERMILION)):
        own = pips[pips["changed"] == changed]
        ax.plot(
            own["variational"], own["sampled"], mark, color=colour, alpha=0.6, label=f"{name} ({len(own):,})", **look
        )
    ax.set(xlabel="Variational PIP", ylabel="Sampled PIP (MCMC)", xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    style.legend_above(ax, markerscale=2)
    return ax


@styled()
def interval_widths(check: Check, components: Components = None, *, ax: Axes | None = None) -> Axes:
    """The width of sampled intervals over that of variational ones. Above 1, the fit's are too narrow."""
    table, ax = _checked(check, components), style.panel(ax, 4, 3)
    if table.empty:
        return style.nothing(ax, NOT_SAMPLED)
    ax.axhline(1, color=style.GREY, linewidth=0.6, linestyle="--")
    for position, (column, name) in enumerate(WIDTHS.items()):
        if column in table and table[column].notna().any():
            x = np.arange(len(table)) + 0.18 * (position - 1)
            ax.plot(x, table[column], linestyle="", label=name, **style.series_style(position))
    ax.set(xlabel="Component", ylabel="Interval width, MCMC / variational", xlim=(-0.7, len(table) - 0.3))
    ax.set_ylim(0, 1.1 * ax.get_ylim()[1])
    labels.name_ticks(ax.xaxis, table.index)
    style.legend_above(ax)
    return ax


@styled()
def mcmc(check: Check, components: Components = None) -> Figure:
    """Variational against MCMC: `pip_agreement` beside `interval_widths`."""
    _checked(check, components)
    figure = style.new_figure(style.PAGE, 3.1)
    left, right = figure.subplots(1, 2, width_ratios=(3, 4))
    pip_agreement(check, components, ax=left)
    interval_widths(check, components, ax=right)
    return figure


@styled()
def link_frequencies(check: Check, *, top: int = 25, ax: Axes | None = None) -> Axes:
    """How often refits of PLIER select each latent variable's strongest gene set, for the first `top` of them."""
    if check.model != "plier":
        raise InputError("Only a PLIER check refits the gene-set links. For SDA, see the MCMC figure.")
    links = check.links[check.links["coefficient"] > 0]
    links = links.loc[links.groupby("component", sort=False)["coefficient"].idxmax()].head(top)
    names = [f"{labels.shorten(row.gene_set, 36)} ({row.component})" for row in links.itertuples()]
    ax = style.panel(ax, labels.inches(names) + 2.6, 1.1 * style.ROW * len(names) + 0.8)
    if links.empty:
        return style.nothing(ax, "The fit uses no gene set.")
    ax.barh(range(len(links)), links["frequency"], 0.7, color=style.BLUE)
    ax.set(xlabel="Share of refits that select the link", xlim=(0, 1), ylim=(len(links) - 0.4, -0.6))
    labels.name_ticks(ax.yaxis, names)
    return ax


def _densities(check: Check, table: pd.DataFrame, view: str | None, ax: Axes | None, quantity: str) -> Axes:
    views = list(check.predictive.index)
    if view not in views and (view is not None or len(views) > 1):
        raise InputError(f"Choose a view from {', '.join(views)}.")
    own, ax = table[table["view"] == (view or views[0])], style.panel(ax)
    curves = {
        "before": ("Before the fit", style.GREY, "-"),
        "observed": ("Observed", style.BLUE, "-"),
        "expected": ("Expected", style.VERMILION, "--"),
    }
    drawn = own[[column for column in curves if column in own]]
    if not (drawn > 0).any(axis=None):
        return style.nothing(ax, "There are too few values.")
    for column, density in drawn.items():
        name, colour, dashes = curves[str(column)]
        ax.plot(own["value"], density.where(density > 0), dashes, color=colour, label=name, marker=".", markersize=1.5)
    # A model fails in the tails, which only a log scale shows.
    seen = drawn.drop(columns="expected").to_numpy()
    ax.set(yscale="log", xlabel=quantity, ylabel="Density")
    ax.set_ylim(seen[seen > 0].min(initial=0.01) / 2, 2 * drawn.max(axis=None))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: labels.power_of_ten(round(np.log10(value)))))
    ax.yaxis.set_minor_formatter(NullFormatter())
    style.legend_above(ax)
    return ax


@styled()
def residuals(check: Check, *, view: str | None = None, ax: Axes | None = None) -> Axes:
    """The distribution of standardised residuals, beside the one that the model expects."""
    return _densities(check, check.residuals, view, ax, "Standardised residual")


@styled()
def residual_correlations(check: Check, *, view: str | None = None, ax: Axes | None = None) -> Axes:
    """Correlations between genes before the fit, those left after it, and those that noise alone would give."""
    return _densities(check, check.correlations, view, ax, "Correlation between genes")


@styled()
def predictive(check: Check) -> Figure:
    """The predictive checks: `residuals` beside `residual_correlations`, in a row for each view."""
    views = list(check.predictive.index)
    figure, axes = style.grid(2 * len(views), 2, style.PAGE / 2, 2.5)
    for view, left, right in zip(views, axes[::2], axes[1::2], strict=True):
        residuals(check, view=view, ax=left)
        residual_correlations(check, view=view, ax=right)
        if len(views) > 1:
            left.set_title(labels.shorten(view, 18))
    return figure
