"""Figures of a whole fit: variance, activity, time courses, stability, convergence and PIPs."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from bayesfactor.errors import InputError
from bayesfactor.io.samples import context_axes, index_contexts
from bayesfactor.plots import labels, selection, style
from bayesfactor.plots.heatmap import heatmap, heatmap_panel
from bayesfactor.plots.selection import NO_COMPONENTS, Components, as_sda, chosen
from bayesfactor.plots.style import styled
from bayesfactor.results.fit import Fit

PROFILES = 12
LEVEL_NAME = 15  # characters


def _bar_panel(ax: Axes | None, bars: int) -> Axes:
    return style.panel(ax, float(np.clip(1 + 0.14 * bars, style.COLUMN, style.PAGE)), 2.4)


def _count_on_log_scale(ax: Axes) -> None:
    ax.set_yscale("log")
    ax.yaxis.set_major_formatter(FuncFormatter(lambda count, _: f"{count:,.0f}"))
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.set_ylim(0.7, max(ax.get_ylim()[1], 12))


@styled()
def variance(fit: Fit, components: Components = None, *, ax: Axes | None = None) -> Axes:
    """The share of the variance that each component explains."""
    table = fit.summary().loc[chosen(fit, components)]
    ax = _bar_panel(ax, len(table))
    if table.empty:
        return style.nothing(ax, NO_COMPONENTS)
    if "kind" in table:
        groups = {"Sparse": table["kind"] == "sparse", "Dense": table["kind"] == "dense"}
    else:
        groups = {"Confident gene set": table["confident"], "None": ~table["confident"]}
    for (name, own), colour in zip(groups.items(), (style.BLUE, style.GREY), strict=True):
        if own.any():
            ax.bar(np.flatnonzero(own), 100 * table["variance_explained"][own], color=colour, label=name)
    ax.set(xlabel="Component", ylabel="Variance explained (%)", xlim=(-0.8, len(table) - 0.2))
    labels.name_ticks(ax.xaxis, table.index)
    style.legend_above(ax)
    return ax


def _by_context(fit: Fit, table: pd.DataFrame, ax: Axes | None, key: str, low: float, high: float) -> Axes:
    ax = heatmap_panel(ax, table)
    if table.empty:
        return style.nothing(ax, NO_COMPONENTS)
    heatmap(ax, table, key, low, high)
    ax.set(xlabel="Component", ylabel=labels.shorten(selection.sentence_case(selection.context_name(fit)), 20))
    return ax


@styled()
def variance_by_context(fit: Fit, components: Components = None, *, ax: Axes | None = None) -> Axes:
    """The share of each tissue's variance, or each view's, that each component explains."""
    table = 100 * as_sda(fit, "tissues and views").variance_explained[chosen(fit, components)]
    return _by_context(fit, table, ax, "Variance\nexplained (%)", 0, table.to_numpy().max(initial=0))


@styled()
def activity(fit: Fit, components: Components = None, *, ax: Axes | None = None) -> Axes:
    """Tissue scores, each component's scaled to a largest of 1. Those active in the same tissues are together."""
    fit = as_sda(fit, "tissue scores")
    scores = fit.context_scores[chosen(fit, components)]
    if components is None:
        active = fit.activity().to_numpy()
        scores = scores.iloc[:, np.lexsort([*~active[::-1], active.sum(0)])]
    return _by_context(fit, scores / scores.abs().max(), ax, "Scaled score", -1, 1)


@styled()
def activity_patterns(fit: Fit, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """How many components are active in each combination of tissues, or of views: the `top` commonest."""
    selection.at_least(1, top=top)
    active = selection.activity_table(as_sda(fit, "tissue scores"))
    counts = pd.Series([tuple(active.index[own]) for own in active.to_numpy().T], dtype=object).value_counts()
    shown, bars = counts.iloc[:top], 7  # the bars' height, in rows of dots
    width = labels.inches(active.index) + max(0.24 * len(shown), 2) + 0.5
    ax = style.panel(ax, width, style.ROW * (len(active) + bars + 2) + 0.6)
    if counts.empty:
        return style.nothing(ax, NO_COMPONENTS)
    heights = -bars * shown.to_numpy() / shown.max()  # the axis runs downwards
    ax.bar(range(len(shown)), heights, 0.7, bottom=-0.8, color=style.BLUE)
    for position, (count, height) in enumerate(zip(shown, heights, strict=True)):
        ax.text(position, height - 0.95, str(count), ha="center", va="bottom", size=style.SMALL)
    member = np.array([active.index.isin(pattern) for pattern in shown.index])
    for own, colour in ((~member, style.PALE), (member, style.INK)):
        ax.plot(*np.nonzero(own), "o", color=colour, markersize=5.5, markeredgewidth=0)
    ax.set(xlim=(-0.6, len(shown) - 0.4), ylim=(len(active) - 0.4, -bars - 2.2), xticks=[])
    rest = f": the commonest {top} of {len(counts)}" if len(counts) > top else ""
    ax.set(title="Components with each pattern", xlabel=f"Pattern of activity{rest}")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    labels.name_ticks(ax.yaxis, active.index)
    return ax


def _time_axis(fit: Fit, axis: str | None) -> str:
    """The named context axis. By default the last with numbers for levels, or else the last."""
    axes = {fit.parameters[name].attrs.get("axis", name): name for name in context_axes(fit.parameters)}
    if not axes:
        raise InputError("A time profile needs contexts, and this fit is of a single matrix.")
    if axis is None:
        return max(reversed(axes.values()), key=lambda name: _times(fit.parameters.indexes[name]) is not None)
    if axis not in axes:
        raise InputError(f"There is no context axis {axis!r}. This fit has {', '.join(axes)}.")
    return axes[axis]


def _times(levels: pd.Index) -> np.ndarray | None:
    numbers = pd.to_numeric(levels, errors="coerce").to_numpy(float)
    return numbers if np.isfinite(numbers).all() else None


def has_time(fit: Fit) -> bool:
    axes = context_axes(fit.parameters)
    return len(axes) > 1 or any(_times(fit.parameters.indexes[name]) is not None for name in axes)


@styled()
def time_profile(fit: Fit, component: str, *, axis: str | None = None, ax: Axes | None = None) -> Axes:
    """A component's score along time, or along the context `axis` named, with a line for each tissue and 90% bands."""
    fit = as_sda(fit, "time profiles")
    fit.check_component(component)
    along, axes = _time_axis(fit, axis), context_axes(fit.parameters)
    levels, codes = fit.parameters.indexes[along], index_contexts(fit.prepared)[2]
    times, step = _times(levels), codes[:, axes.index(along)]
    others = [fit.parameters.indexes[name][codes[:, axes.index(name)]] for name in axes if name != along]
    table = fit.context_intervals().loc[component].assign(x=step if times is None else times[step])
    lines = table.groupby(others[0].to_numpy() if others else np.zeros(len(table)), sort=False)
    # Past the colours that can be told apart, only the strongest lines are named.
    named = lines["mean"].agg(lambda own: own.abs().max()).nlargest(len(style.COLOURS)).index
    alone, ax, position = ax is None, style.panel(ax, 4.4), 0
    ax.axhline(0, color=style.PALE, linewidth=0.6)
    for name, own in lines:
        if name in named:
            look = style.series_style(position)
            ax.fill_between(own["x"], own["lower"], own["upper"], color=look["color"], alpha=0.18, linewidth=0)
            ax.plot(own["x"], own["mean"], label=f" {labels.shorten(name, 22)}", markersize=2.5, **look)
            position += 1
        else:
            ax.plot(own["x"], own["mean"], color=style.PALE, linewidth=0.6, zorder=1)
    if len(lines) > len(named):
        ax.plot([], [], color=style.PALE, label=f"{len(lines) - len(named)} others")
    word = selection.sentence_case(fit.parameters[along].attrs.get("axis", "context"))
    ax.set(title=component, xlabel=labels.shorten(word, 25), ylabel="Context score")
    if times is None:
        ax.set_xlim(-0.5, len(levels) - 0.5)
        labels.name_ticks(ax.xaxis, [labels.shorten(level, LEVEL_NAME) for level in levels])
    if others and (alone or not ax.figure.legends):
        style.legend_beside(ax)
    return ax


@styled()
def time_profiles(fit: Fit, components: Components = None, *, axis: str | None = None) -> Figure:
    """A `time_profile` for each of several components: by default the largest twelve."""
    names = chosen(as_sda(fit, "time profiles"), components, fit.components[:PROFILES])
    along = _time_axis(fit, axis)
    other = [name for name in context_axes(fit.parameters) if name != along]
    height = 1.8 + labels.inches(fit.parameters.indexes[along], LEVEL_NAME)
    shared_key = bool(other) and fit.parameters.sizes[other[0]] <= len(style.COLOURS)
    figure, axes = style.grid(max(len(names), 1), *((2, 3.6) if other and not shared_key else (3, 2.4)), height)
    if not names:
        style.nothing(axes[0], NO_COMPONENTS)
    for name, ax in zip(names, axes, strict=False):
        time_profile(fit, name, axis=axis, ax=ax)
        if shared_key and (legend := ax.get_legend()):
            legend.remove()
            figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=min(len(names), 3) + 1)
    return figure


@styled()
def cluster_sizes(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """For a consensus, how many clusters of components were found in one run, in two, and so on."""
    sizes, runs = getattr(fit, "cluster_sizes", None), fit.settings.get("runs", 1)
    if runs < 2 or sizes is None:
        raise InputError("Cluster sizes compare the runs of an SDA consensus. Fit with --runs 2 or more.")
    ax, found = style.panel(ax), np.arange(1, runs + 1)
    counts = np.bincount(np.asarray(sizes, int), minlength=runs + 1)[1:]
    kept = found >= (fit.settings.get("min_runs") or -(-runs // 2))
    for name, own, colour in (("Dropped", ~kept, style.GREY), ("Kept", kept, style.BLUE)):
        if own.any():
            ax.bar(found[own], counts[own], color=colour, label=f"{name} ({counts[own].sum():,})")
    ax.set(xlabel=f"Runs that found the component, of {runs}", ylabel="Clusters")
    labels.name_ticks(ax.xaxis, found, found, turn=False)
    ax.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    style.legend_above(ax)
    return ax


@styled()
def convergence(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """The objective at each iteration: the ELBO for SDA, and the penalised loss for PLIER."""
    ax, history = style.panel(ax), fit.history.to_numpy()
    ax.plot(np.arange(1, len(history) + 1), history, marker="o" if len(history) < 3 else "")
    ax.set(xlabel="Iteration", ylabel="ELBO" if fit.model == "sda" else "Penalised loss")
    ax.set_title(f"{'Converged' if fit.converged else 'Not converged'} after {len(history):,} iterations")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.12g}".replace("-", "\N{MINUS SIGN}")))
    return ax


@styled()
def pip_distribution(fit: Fit, components: Components = None, *, ax: Axes | None = None) -> Axes:
    """A histogram of PIPs. A decisive fit has nearly all of them close to 0 or to 1."""
    fit, names = as_sda(fit, "PIPs"), chosen(fit, components)
    ax, edges = style.panel(ax), np.linspace(0, 1, 21)
    if not names:
        return style.nothing(ax, NO_COMPONENTS)
    counts = sum(np.histogram(fit.view(view).pip[names].to_numpy(), edges)[0] for view in fit.views)
    ax.bar(edges[:-1], counts, 0.046, align="edge", color=np.where(edges[:-1] < 0.5, style.GREY, style.BLUE))
    ax.set(xlabel="Posterior inclusion probability (PIP)", ylabel="Gene-component pairs", xlim=(-0.02, 1.02))
    _count_on_log_scale(ax)
    return ax
