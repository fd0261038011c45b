"""Figures of a scan: Manhattan and QQ plots, and scores by genotype."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from bayesfactor.association.result import ALPHA, Scan
from bayesfactor.errors import InputError, examples
from bayesfactor.io.genotypes.base import UNKNOWN
from bayesfactor.plots import labels, selection, style
from bayesfactor.plots.genome import Genome, thinned
from bayesfactor.plots.selection import Components
from bayesfactor.plots.style import styled

CELLS = (1800, 500)  # finer than a mark's radius across a page
NAMED_LOCI = 5
BOXPLOTS = 6
CHROMOSOME_COLOURS = ("#4D4D4D", "#A6A6A6")


class Peaks(NamedTuple):
    """What a Manhattan plot shows. `x` is a place on the genome's axis, and `y` is -log10 p."""

    genome: Genome
    points: pd.DataFrame  # x, y, and the chromosome's `number`
    threshold: float
    leads: pd.DataFrame  # x, y, variant

    @property
    def layers(self) -> np.ndarray:
        """For each point, 0 or 1 as chromosomes alternate, or 2 if it is significant."""
        return np.where(self.points["y"] >= self.threshold, 2, self.points["number"] % 2)


def minus_log(p: pd.Series | float) -> np.ndarray:
    return -np.log10(np.maximum(np.asarray(p, float), np.finfo(float).tiny))


def _scanned(scan: Scan, component: str | None) -> str:
    if component is None and len(scan.components) != 1:
        raise InputError(f"Name a component. The scan has {examples(scan.components) or 'none'}.")
    return scan.components[0] if component is None else component


def _own_tests(table: pd.DataFrame, component: str | None) -> pd.DataFrame:
    if absent := [name for name in ("chrom", "pos", "p") if name not in table]:
        raise InputError(f"A table of tests needs the columns chrom, pos and p, and this one lacks {examples(absent)}.")
    if component is not None and "component" in table:
        table = table[table["component"] == component]
    if not table["p"].notna().any() or table["p"].min() < 0 or table["p"].max() > 1:
        raise InputError(f"The table has no p-values from 0 to 1{f' for {component}' if component else ''}.")
    return table


def peaks(
    source: Scan | pd.DataFrame, component: str | None, genome: Genome | None = None, cells: tuple[int, int] = CELLS
) -> Peaks:
    if isinstance(source, Scan):
        component = _scanned(source, component)
        tests, leads = source.manhattan(component), selection.leads(source, [component])
        threshold = source.thresholds["locus"]
        leads = leads[["variant", "p"]].merge(tests, on=["variant", "p"]).drop_duplicates(["variant", "p"])
    else:
        tests = _own_tests(source, component)
        threshold, leads = ALPHA / source["p"].count(), tests.iloc[:0].assign(variant="")
        tests = tests.assign(chrom=tests["chrom"].astype("category"))  # so that text is compared only once
    if genome is None or not genome.shares(tests["chrom"]):
        genome = Genome.covering(tests)
    (x, number), y = genome.place(tests["chrom"], tests["pos"]), minus_log(tests["p"])
    if not (known := np.isfinite(x) & np.isfinite(y)).all():
        x, y, number = x[known], y[known], number[known]
    kept = thinned(x, y, *cells)
    named = {
        "x": genome.place(leads["chrom"], leads["pos"])[0],
        "y": minus_log(leads["p"]),
        "variant": leads["variant"],
    }
    points = pd.DataFrame({"x": x[kept], "y": y[kept], "number": number[kept]})
    return Peaks(genome, points, float(minus_log(threshold)), pd.DataFrame(named))


def draw_peaks(ax: Axes, found: Peaks) -> None:
    points, many = found.points, len(found.points) > style.MOST_VECTOR_MARKS
    for layer, colour in enumerate((*CHROMOSOME_COLOURS, style.GREEN)):
        own = points[found.layers == layer]
        ax.plot(own["x"], own["y"], "o", color=colour, markersize=2.4, mew=0, rasterized=many)
    ax.axhline(found.threshold, color=style.GREY, linestyle="--", linewidth=0.6)
    ax.set(ylabel=labels.MINUS_LOG_P, ylim=(0, 1.18 * points["y"].to_numpy().max(initial=found.threshold)))
    found.genome.draw_axis(ax)
    leads = found.leads.head(NAMED_LOCI)
    ax.plot(leads["x"], leads["y"], "D", color=style.GREEN, markersize=4, markeredgecolor=style.INK, mew=0.5)
    labels.label_points(ax, leads["x"], leads["y"], list(leads["variant"]), avoid=points[["x", "y"]])


@styled()
def manhattan(scan: Scan | pd.DataFrame, component: str | None = None, *, ax: Axes | None = None) -> Axes:
    """A component's associations along the genome, with the scan's threshold and the lead variants named.

    `scan` may also be any table of tests, with chrom, pos and p. Its line is Bonferroni's for all of its rows.
    """
    found, ax = peaks(scan, component), style.panel(ax, style.PAGE, 2.3)
    draw_peaks(ax, found)
    ax.set_title(labels.shorten(component or ""))
    return ax


@styled()
def qq(scan: Scan, components: Components = None, *, ax: Axes | None = None) -> Axes:
    """Observed against expected p-values, with a 95% band for independent null tests. By default, every component."""
    names = list(scan.components) if components is None else selection.as_list(components)
    curves, ax = {name: scan.qq(name) for name in names}, style.panel(ax, 3.2, 3.1)
    if not curves:
        return style.nothing(ax, selection.NO_COMPONENTS)
    tests = max(int(curve["rank"].max()) for curve in curves.values())
    rank = np.geomspace(1, tests, 100)
    expected = -np.log10(rank / (tests + 1))
    band = [-np.log10(special.betaincinv(rank, tests + 1 - rank, tail)) for tail in (0.025, 0.975)]
    ax.fill_between(expected, *band, color=style.PALE, linewidth=0)
    ax.plot(expected, expected, color=style.INK, linewidth=0.6, zorder=3)
    inflation, few = scan.inflation[names], len(names) <= len(style.COLOURS)
    for position, (name, curve) in enumerate(curves.items()):
        x, y = curve[["expected", "observed"]].to_numpy().T
        kept = thinned(x, y, 200, 200)
        look: style.Look = {"color": style.BLUE, "linewidth": 0.5, "alpha": 0.5}
        look = style.series_style(position) | {"linestyle": "", "markersize": 2.2, "mew": 0} if few else look
        ax.plot(x[kept], y[kept], label=f" {labels.shorten(name, 15)}, λ = {inflation[name]:.2f}", **look)
    ax.set(xlabel=f"Expected {labels.MINUS_LOG_P}", ylabel=f"Observed {labels.MINUS_LOG_P}", xlim=0, ylim=0)
    if few:
        ax.legend(loc="upper left", markerscale=1.5, handletextpad=0)
    else:
        ax.set_title(f"{len(names)} components, median λ = {inflation.median():.2f}")
    return ax


def _locus(scan: Scan, component: str, variant: str | None) -> pd.Series:
    """The row of `scan.loci` that has this variant's genotypes: the component's own, if it is one of its leads."""
    scan.qq(component)  # which checks the name
    loci = scan.loci
    rows = loci[loci["component"] == component] if variant is None else loci[loci["variant"] == variant]
    if rows.empty and variant is None:
        raise InputError(f"{component} has no significant locus. Name a lead variant, or scan with a larger --locus-p.")
    if rows.empty:
        raise InputError(
            f"The scan keeps the genotypes of its lead variants: {examples(loci['variant'].unique()) or 'none'}. "
            f"For {variant}, scan that variant alone, with --locus-p 1."
        )
    return rows.iloc[int((rows["component"] == component).argmax())]


def genotype_groups(scan: Scan, component: str, locus: pd.Series) -> dict[str, np.ndarray]:
    """A component's scores for each genotype at a row of `scan.loci`, by rising count of the effect allele."""
    dosage, scores = scan.dosages[locus.name], scan.phenotypes[component]
    ploidy = round(scan.ploidy[locus.name])
    other, effect = (labels.shorten(locus[name], 4) for name in ("other_allele", "effect_allele"))
    coded = ploidy > 2 or UNKNOWN in (other, effect) or effect.isdigit()  # a plain table names no alleles
    return {
        f"{copies:.0f}"
        if coded
        else "/".join([other] * (ploidy - int(copies)) + [effect] * int(copies)): own.to_numpy()
        for copies, own in scores.dropna().groupby(dosage.round().abs())
    }


def draw_genotypes(ax: Axes, scan: Scan, component: str, locus: pd.Series) -> None:
    groups, rng = genotype_groups(scan, component, locus), np.random.default_rng(0)
    line = {"color": style.INK, "linewidth": 0.7}
    look: style.Look = {"boxprops": line, "whiskerprops": line, "medianprops": line | {"linewidth": 1.4}}
    ax.boxplot(
        list(groups.values()), positions=range(len(groups)), widths=0.62, showfliers=False, showcaps=False, **look
    )
    for position, own in enumerate(groups.values()):
        x, many = position + rng.uniform(-0.22, 0.22, len(own)), len(own) > style.MOST_VECTOR_MARKS
        ax.plot(x, own, "o", color=style.GREEN, markersize=2.2, mew=0, alpha=0.55, zorder=1, rasterized=many)
    ax.set_xticks(range(len(groups)), [f"{name}\n({len(own):,})" for name, own in groups.items()])
    ax.set(xlabel="Genotype (n)", ylabel=f"{labels.shorten(component, 20)} score")
    p = locus["p"] if locus["component"] == component else _kept_p(scan, component, locus["variant"])
    title = labels.shorten(locus["variant"], 20) + ("" if np.isnan(p) else f"\np = {labels.format_p(p)}")
    ax.set_title(title, loc="center", size=style.SMALL + 0.5)


def _kept_p(scan: Scan, component: str, variant: str) -> float:
    tests = scan.associations
    return float(tests["p"][(tests["component"] == component) & (tests["variant"] == variant)].min())


@styled()
def genotype(scan: Scan, component: str | None = None, variant: str | None = None, *, ax: Axes | None = None) -> Axes:
    """A component's scores by genotype at its strongest locus, or at any lead `variant` of the scan."""
    component = _scanned(scan, component)
    locus, ax = _locus(scan, component, variant), style.panel(ax, 2.3, 2.5)
    draw_genotypes(ax, scan, component, locus)
    return ax


@styled()
def genotypes(scan: Scan, components: Components = None, variant: str | None = None) -> Figure:
    """A `genotype` boxplot for each of several components: at one `variant`, or each at its own strongest locus."""
    loci = scan.loci if variant is None else scan.loci[scan.loci["variant"] == variant]
    names = list(loci["component"].unique()[:BOXPLOTS]) if components is None else selection.as_list(components)
    if not names and variant is None:
        return style.nothing(style.panel(None), "The scan has no significant locus.").figure  # type: ignore[return-value]
    found = {name: _locus(scan, name, variant) for name in names or scan.components[:1]}
    figure, axes = style.grid(len(found), 3, 2.3, 2.4)
    for ax, (name, locus) in zip(axes, found.items(), strict=True):
        draw_genotypes(ax, scan, name, locus)
    return figure
