"""The report's figures of the whole fit, each embedded as an SVG image."""

import base64
import io
from collections.abc import Iterator
from typing import Any, NamedTuple

import matplotlib as mpl

from bayesfactor import plots
from bayesfactor.plots.contents import Contents
from bayesfactor.plots.overview import has_time
from bayesfactor.report.sections import significant
from bayesfactor.results.links import is_confident
from bayesfactor.results.sda import SdaFit

PIXELS_PER_INCH = 100
MOST_LINKED = 40
Figures = Iterator[tuple[Any, str]]


class Picture(NamedTuple):
    source: str
    width: int
    caption: str


def embedded(figures: Figures) -> list[Picture]:
    pictures = []
    for drawn, caption in figures:
        figure, buffer = drawn.figure, io.BytesIO()
        # Letters become outlines, which look the same on any machine. With no date, the same fit gives the same file.
        with mpl.rc_context({"svg.fonttype": "path", "svg.hashsalt": "report"}):
            figure.canvas.print_figure(buffer, format="svg", dpi=150, metadata={"Date": None})
        source = "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
        pictures.append(Picture(source, round(PIXELS_PER_INCH * figure.get_figwidth()), caption))
    return pictures


def overview(contents: Contents) -> Figures:
    fit = contents.fit
    if len(fit.components) == 0:
        return
    if fit.summary()["variance_explained"].notna().any():
        yield plots.variance(fit), "The share of the variance that each component explains."
    if isinstance(fit, SdaFit) and len(shares := fit.variance_explained) > 1:
        yield plots.activity_patterns(fit), "Where components are active. Dark dots mark each pattern."
        if len(fit.views) == 1:
            yield plots.activity(fit), "Each component's scores across contexts, scaled to a largest of 1."
        if shares.notna().any(axis=None):
            yield plots.variance_by_context(fit), "The variance that each component explains in each part of the data."
        if len(fit.views) == 1 and has_time(fit):
            yield plots.time_profiles(fit), "Profiles of the largest components, with 90% intervals."
    linked = fit.gene_sets["component"][is_confident(fit.gene_sets)].unique()[:MOST_LINKED]
    if len(linked):
        yield plots.gene_set_heatmap(fit, linked), f"The confident gene sets of {len(linked)} components."
        if "expression" in (first := fit.view(fit.views[0])).groups.get(f"data.{fit.views[0]}", ()):
            yield plots.top_genes(first, top=8), "The expression of the top genes of the largest such components."
    if len(enriched := significant(contents.enrichment)):
        yield plots.enrichment(enriched, fdr=1), "The gene sets most enriched in the networks."
    if contents.traits is not None and len(contents.traits):
        yield plots.traits(contents.traits), "Components against traits and batch variables."
    if fit.model == "sda":
        yield plots.network(fit, scan=contents.scan), "The strongest genes of a few components, sparse ones first."


def diagnostics(contents: Contents) -> Figures:
    fit, scan, check = contents.fit, contents.scan, contents.check
    if len(fit.history):
        dips = " It dips where the search tries new components." * (fit.settings.get("start") == "search")
        yield plots.convergence(fit), f"The objective at each iteration.{dips}"
    if fit.model == "sda" and len(fit.components):
        yield plots.pip_distribution(fit), "A decisive fit has few PIPs far from both 0 and 1."
    if fit.model == "sda" and "runs" in fit.groups:
        yield plots.cluster_sizes(fit), "Real components recur in most runs."
    if scan and len(scan.components) and not scan.settings["only"]:
        yield plots.qq(scan), "P-values should follow the line until the true associations begin."
    if check and len(check.pips):
        yield plots.mcmc(check), "The fit against MCMC. Intervals that are too narrow have a ratio above 1."
    if check and len(check.links):
        yield plots.link_frequencies(check), "How often refits select each latent variable's strongest gene set."
    if check:
        yield plots.predictive(check), "What the fit leaves, against what the model expects to be left."
