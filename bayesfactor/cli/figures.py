"""`bayesfactor plot` and `bayesfactor report`."""

from argparse import SUPPRESS, Namespace
from typing import Any

from bayesfactor.cli import options

# Each figure's summary, and the arguments that it takes. They are those of its function in `bayesfactor.plots`.
FIGURES = {
    "component": ("a component's page", "component --genes --highlight --top --pip --view"),
    "manhattan": ("a component's associations along the genome", "component"),
    "genotype": ("a component's scores by genotype", "component --variant"),
    "genotypes": ("several components' scores by genotype", "components --variant"),
    "loadings": ("a component's loadings", "component --genes --highlight --top --pip --view"),
    "context-scores": ("a component's tissue scores", "component --view"),
    "scores": ("a histogram of a component's scores", "component"),
    "qq": ("observed against expected p-values", "components"),
    "network": ("components and their genes; --out may also be .graphml or .tsv", "components --top --pip --view"),
    "gene-set-heatmap": ("the gene sets of each component, PLIER's U", "components --auc --fdr --top"),
    "top-genes": ("the expression of each component's top genes", "components --top --regress --view"),
    "proportions": ("correlations with measured proportions", "components --measured"),
    "proportion-scatter": ("scores against measured proportions", "components --measured"),
    "enrichment": ("a dot plot of enriched gene sets", "components --top --fdr"),
    "traits": ("components against traits and covariates", "components --fdr"),
    "replication": ("the pi1 curve, from the pi1 table that `replicate` writes", "--smoothed"),
    "variance": ("the variance that each component explains", "components --view"),
    "variance-by-context": ("the same for each tissue or view", "components --view"),
    "activity": ("a heatmap of tissue scores", "components --view"),
    "activity-patterns": ("counts of components by where they are active", "--top --view"),
    "time-profile": ("a component's score along time", "component --axis --view"),
    "time-profiles": ("several components' scores along time", "components --axis --view"),
    "cluster-sizes": ("how many runs found each component", ""),
    "convergence": ("the objective at each iteration", ""),
    "pip-distribution": ("a histogram of PIPs", "components --view"),
    "mcmc": ("variational against MCMC: PIPs and interval widths", "components"),
    "pip-agreement": ("variational against sampled PIPs", "components"),
    "interval-widths": ("sampled against variational intervals", "components"),
    "link-frequencies": ("how often refits of PLIER select each gene set", "--top"),
    "predictive": ("the predictive checks: residuals and their correlations", ""),
    "residuals": ("the distribution of residuals", "--view"),
    "residual-correlations": ("the correlations left between genes", "--view"),
}
ARGUMENTS: dict[str, dict[str, Any]] = {
    "component": {"metavar": "COMPONENT", "help": "such as C7 or LV3"},
    "components": {"metavar": "COMPONENT", "nargs": "*", "help": "show only these"},
    "--genes": {"metavar": "FILE", "help": "gene positions (default: those that the scan was given)"},
    "--highlight": {"metavar": "GENE", "nargs": "+", "help": "ids, symbols or patterns such as 'ZNF*'"},
    "--top": {"metavar": "N", "type": int, "help": "how many genes, gene sets or patterns to name"},
    "--pip": {"metavar": "X", "type": float, "help": "show the genes with a PIP above this (default: 0.5)"},
    "--view": {"metavar": "NAME", "help": "one view of a linked fit"},
    "--variant": {"metavar": "ID", "help": "a lead variant of the scan (default: each component's strongest)"},
    "--auc": {"metavar": "X", "type": float, "help": "show the links with an AUC above this (default: 0.7)"},
    "--fdr": {"metavar": "X", "type": float, "help": "the false discovery rate that counts (default: 0.05)"},
    "--regress": {"action": "store_true", "help": "take out what the other components explain"},
    "--smoothed": {"action": "store_true", "help": "estimate pi1 with a smoothed lambda, not 0.05"},
    "--measured": {"metavar": "TABLE", "required": True, "help": "measured proportions, with samples in rows"},
    "--axis": {"metavar": "NAME", "help": "the context axis to draw along (default: the one with numbers)"},
    "--size": {"metavar": ("WIDTH", "HEIGHT"), "type": float, "nargs": 2, "help": "in inches"},
    "--dpi": {"metavar": "N", "type": float, "help": "dots an inch (default: 300)"},
}


def register(commands: Any) -> None:
    plot = commands.add_parser("plot", help="draw a figure", description="Draw a figure from a result folder.")
    figures = plot.add_subparsers(title="figures", metavar="FIGURE", required=True)
    for name, (summary, arguments) in FIGURES.items():
        parser = options.add_command(figures, name, summary, _plot)
        parser.set_defaults(name=name.replace("-", "_"))
        placeholder, text = ("TABLE", "the pi1 table") if name == "replication" else ("DIR", "the result folder")
        parser.add_argument("source", metavar=placeholder, help=text)
        parser.add_argument("--out", required=True, metavar="FILE", help="a .png, .svg or .pdf file")
        for argument in (*arguments.split(), "--size", "--dpi"):
            parser.add_argument(argument, default=SUPPRESS, **ARGUMENTS[argument])
        options.add_overwrite(parser)

    parser = options.add_command(commands, "report", "write an HTML report on a result folder", _report)
    parser.add_argument("source", metavar="DIR", help="the result folder")
    parser.add_argument("--out", metavar="FILE", help="where to write (default: report.html in the folder)")
    parser.add_argument("--title", metavar="TEXT", help="the page's title")
    options.add_overwrite(parser)


def _plot(arguments: Namespace) -> None:
    from bayesfactor.plots.saving import save_figure

    save_figure(**{name: value for name, value in vars(arguments).items() if name not in ("run", "quiet")})


def _report(arguments: Namespace) -> None:
    from bayesfactor import write_report

    write_report(arguments.source, arguments.out, title=arguments.title, overwrite=arguments.overwrite)
