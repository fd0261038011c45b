"""Figures of fits, scans and checks.

A figure of one panel takes an `ax` and returns its `Axes`. One of several panels returns its `Figure`.
Either way, `result.figure.savefig("name.pdf")` saves it.
"""

from bayesfactor.plots.associations import genotype, genotypes, manhattan, qq
from bayesfactor.plots.biology import enrichment, replication, traits
from bayesfactor.plots.checks import (
    interval_widths,
    link_frequencies,
    mcmc,
    pip_agreement,
    predictive,
    residual_correlations,
    residuals,
)
from bayesfactor.plots.gene_sets import gene_set_heatmap, proportion_scatter, proportions, top_genes
from bayesfactor.plots.graphs import export_network, graph
from bayesfactor.plots.overview import (
    activity,
    activity_patterns,
    cluster_sizes,
    convergence,
    pip_distribution,
    time_profile,
    time_profiles,
    variance,
    variance_by_context,
)
from bayesfactor.plots.page import component, context_scores, loadings, scores
from bayesfactor.plots.ring import network

__all__ = [
    "activity",
    "activity_patterns",
    "cluster_sizes",
    "component",
    "context_scores",
    "convergence",
    "enrichment",
    "export_network",
    "gene_set_heatmap",
    "genotype",
    "genotypes",
    "graph",
    "interval_widths",
    "link_frequencies",
    "loadings",
    "manhattan",
    "mcmc",
    "network",
    "pip_agreement",
    "pip_distribution",
    "predictive",
    "proportion_scatter",
    "proportions",
    "qq",
    "replication",
    "residual_correlations",
    "residuals",
    "scores",
    "time_profile",
    "time_profiles",
    "top_genes",
    "traits",
    "variance",
    "variance_by_context",
]
