"""Bayesian factor models for gene expression: SDA (Hore et al. 2016) and PLIER (Mao et al. 2019)."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, because JAX, ArviZ and matplotlib cost a second or more each.
_HOMES = {
    "InputError": "errors",
    "quiet": "messages",
    "read_expression": "io.expression",
    "read_gene_sets": "io.gene_sets",
    "fit_sda": "zoo.sda",
    "fit_plier": "zoo.plier",
    "load": "results.loading",
    "combine": "results.consensus",
    "choose_components": "zoo.plier_rank",
    "import_loadings": "zoo.published",
    "import_sda": "zoo.original",
    "match_components": "results.matching",
    "read_genotypes": "io.genotypes",
    "scan": "association",
    "enrich": "association",
    "check": "diagnostics",
    "to_arviz": "diagnostics",
    "write_report": "report",
}
_SUBPACKAGES = ("association", "datasets", "diagnostics", "plots")

__all__ = [*_HOMES, *_SUBPACKAGES]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
