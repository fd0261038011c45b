"""Which components and genes a figure shows. The report's charts choose by the same functions."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayesfactor.association.networks import all_genes
from bayesfactor.association.result import Scan
from bayesfactor.errors import InputError
from bayesfactor.io.annotations import locate_genes, read_gene_positions
from bayesfactor.io.tables import MISSING, TableSource
from bayesfactor.results.fit import Fit
from bayesfactor.results.sda import SdaFit

Components = str | Iterable[str] | None
NO_COMPONENTS = "The fit has no components."


def as_list(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def chosen(fit: Fit, components: Components, default: Iterable[str] | None = None) -> list[str]:
    """The named components, checked. With none named, the `default` ones or else all."""
    if components is None:
        return list(fit.components if default is None else default)
    names = as_list(components)
    for name in names:
        fit.check_component(name)
    return names


def as_sda(fit: Fit, what: str) -> SdaFit:
    if not isinstance(fit, SdaFit):
        raise InputError(f"Only SDA has {what}, and this is a {fit.model.upper()} fit.")
    return fit


def at_least(lowest: int, **numbers: int) -> None:
    for name, number in numbers.items():
        if number < lowest:
            raise InputError(f"{name} must be at least {lowest}, not {number}.")


def members(fit: Fit, component: str, pip: float = 0.5) -> pd.DataFrame:
    """A component's `network` in every view, largest loading first, with the columns `view` and `gene`."""
    options: dict[str, Any] = {"pip": pip} if isinstance(fit, SdaFit) else {}
    table = pd.concat(
        {name: fit.view(name).network(component, **options) for name in fit.views}, names=["view", "gene"]
    )
    return table.reset_index().sort_values("loading", key=abs, ascending=False, kind="stable", ignore_index=True)


def activity_table(fit: SdaFit) -> pd.DataFrame:
    """Whether each component is active in each context or, for a linked fit, has genes in each view."""
    if len(fit.views) == 1:
        return fit.activity()
    return pd.DataFrame({name: (fit.view(name).pip > 0.5).any() for name in fit.views}).T


def context_name(fit: Fit) -> str:
    """The user's word for the rows of `variance_explained`, such as "tissue" or "tissue / time"."""
    if len(fit.views) > 1:
        return "view"
    axes = [fit.parameters[name] for name in ("context1", "context2") if name in fit.parameters.coords]
    return " / ".join(axis.attrs.get("axis", "context") for axis in axes) or "context"


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def leads(scan: Scan | None, components: Iterable[str]) -> pd.DataFrame:
    """The rows of `scan.loci` for these components, strongest first. With no scan there are none."""
    if scan is None:
        return pd.DataFrame(columns=["component", "variant", "chrom", "pos", "p"])
    loci = scan.loci
    return loci[loci["component"].isin(list(components))]


def check_scan(fit: Fit, scan: Scan | None) -> None:
    """Every fit has a C1, so a scan of another fit would be drawn without complaint."""
    if scan is None:
        return
    scanned, scores = scan.phenotypes.align(fit.scores, join="inner")
    agreement = scanned.iloc[:, :3].corrwith(scores.iloc[:, :3]) if len(scores) > 1 else pd.Series([np.nan])
    if len(scan.components) and (agreement.empty or not (agreement > 0.999).all()):
        raise InputError("The scan is not of this fit's scores. Scan this fit again.")


def positions(fit: Fit, scan: Scan | None, genes: TableSource | None) -> pd.DataFrame | None:
    """`chrom`, `pos` and `symbol` of the fit's genes: from `genes`, or else from the scan if it was given them."""
    if genes is not None:
        table = locate_genes(read_gene_positions(genes), all_genes(fit))
    elif scan is None or (table := scan.genes) is None:
        return None
    return table.assign(pos=(table["start"] + table["end"]) / 2)


def symbols(genes: pd.Series, located: pd.DataFrame | None) -> pd.Series:
    """What to call each gene: its symbol where the positions give one, or else its id."""
    known = genes if located is None else genes.map(located["symbol"]).fillna("")
    return known.mask(known.isin(MISSING), genes)
