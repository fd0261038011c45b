"""The report's table of components, and its section for each."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesfactor.plots import associations, page, selection
from bayesfactor.plots.contents import Contents
from bayesfactor.plots.labels import format_p
from bayesfactor.report import charts
from bayesfactor.results.links import is_confident
from bayesfactor.results.sda import SdaFit

ROWS = 8  # of a section's tables
GENE_ROWS = 15
SEARCHED_GENES = 500
FDR = 0.05
HEADINGS = {
    **{"p": "p", "r": "r", "fdr": "FDR", "auc": "AUC", "pip": "PIP", "se": "SE", "chrom": "Chr", "pos": "Position"},
    **{"variance_explained": "Variance", "size": "Genes", "log_bayes_factor": "Log BF", "rhat": "R-hat", "ess": "ESS"},
}
P_VALUES = ("p", "fdr", "lead_p")
COUNTS = ("size", "pos", "overlap", "ess", "trans_genes")
SHARES = ("variance_explained", "stability")


class Cell(NamedTuple):
    text: str
    value: float | None = None  # what it sorts by, if it is a number
    bar: tuple[float, float] | None = None  # where its bar starts and how long it is, in percent


class Table(NamedTuple):
    caption: str
    headings: list[tuple[str, bool]]  # each with whether its column holds numbers
    rows: list[list[Cell]]


def _cell(column: str, value: Any) -> Cell:
    if pd.isna(value):
        return Cell("")
    if isinstance(value, bool | np.bool_):
        return Cell("yes" if value else "no")
    if isinstance(value, str):
        return Cell(value)
    if column in P_VALUES:
        return Cell(format_p(value), value)
    if column in SHARES:
        return Cell(f"{value:.{2 if value < 0.1 else 0}%}", value)
    if column in COUNTS or abs(value) >= 100:
        return Cell(f"{value:,.0f}", value)
    return Cell(f"{value:.1g}" if 0 < abs(value) < 0.01 else f"{value + 0.0:.{3 if column == 'rhat' else 2}f}", value)


def tabulate(caption: str, table: pd.DataFrame, *, rows: int | None = ROWS, bar: str = "") -> Table:
    """The first `rows` as text, less the columns that are empty. The column `bar` is drawn as well as written."""
    if rows is not None and len(table) > rows:
        caption, table = f"{caption} (top {rows} of {len(table):,})", table.head(rows)
    columns = {str(name): [_cell(str(name), value) for value in own.tolist()] for name, own in table.items()}
    columns = {name: cells for name, cells in columns.items() if any(cell.text for cell in cells)}
    if bar in columns:
        values = np.nan_to_num(table[bar].to_numpy(float))
        low, span = values.min(initial=0), np.ptp(np.r_[values, 0]) or 1
        extents = 100 * np.c_[np.minimum(values, 0) - low, np.abs(values)] / span
        columns[bar] = [cell._replace(bar=tuple(own)) for cell, own in zip(columns[bar], extents, strict=True)]
    headings = [
        (HEADINGS.get(name, selection.sentence_case(name.replace("_", " "))), any(c.value is not None for c in cells))
        for name, cells in columns.items()
    ]
    return Table(caption, headings, [list(row) for row in zip(*columns.values(), strict=True)])


def significant(table: pd.DataFrame | None) -> pd.DataFrame:
    """The rows of an enrichment or trait table that are `significant` or else pass the FDR, strongest first."""
    if table is None:
        return pd.DataFrame(columns=["component", "gene_set", "name", "trait", "p", "fdr"])
    return table[table.get("significant", table["fdr"] <= FDR).astype(bool)].sort_values("p", kind="stable")


def overview(contents: Contents, summary: pd.DataFrame) -> pd.DataFrame:
    """A row for each component, with the best of everything that is known about it."""

    def best(table: pd.DataFrame, column: str) -> pd.Series:
        return table.drop_duplicates("component").set_index("component")[column]

    leads, enriched = selection.leads(contents.scan, summary.index), significant(contents.enrichment)
    located = selection.positions(contents.fit, contents.scan, None)
    genes = summary["top_genes"].astype(str).str.split(", ").str[:5].explode().astype(str)
    columns = {
        "variance_explained": summary["variance_explained"],
        "kind": summary.get("kind"),
        "size": summary["size"] if "kind" in summary else None,  # about half of PLIER's loadings are not zero
        "active_in": summary.get("active_views", summary.get("active_contexts")),
        "top_genes": selection.symbols(genes, located).groupby(level=0).agg(", ".join),
        "confident_gene_set": summary["best_gene_set"].where(summary["confident"]) if "confident" in summary else None,
        "auc": summary["auc"].where(summary["confident"]) if "confident" in summary else None,
        "enriched_for": best(enriched, "name"),
        "lead_variant": best(leads, "variant"),
        "lead_p": best(leads, "p"),
        "trait": best(significant(contents.traits), "trait"),
        "stability": summary["stability"],
        "check": contents.check.table["verdict"].where(lambda own: own != "not sampled") if contents.check else None,
    }
    if len(contents.fit.views) == 1 and contents.fit.parameters.sizes.get("context", 1) == 1:
        del columns["active_in"]
    return pd.DataFrame(columns, summary.index).rename_axis("component")


class Section(NamedTuple):
    name: str
    gist: str
    cautions: list[str]
    charts: list[list[charts.Chart]]  # in rows
    tables: list[Table]
    genes: str  # for the search


def _tables_by_component(contents: Contents) -> Iterator[tuple[str, pd.DataFrame, str]]:
    """Captions, tables with a `component` column, and the column of each to draw as bars."""
    fit, scan, check = contents.fit, contents.scan, contents.check
    if isinstance(fit, SdaFit):
        for name in fit.views:
            if (view := fit.view(name)).parameters.sizes["context"] > 1:
                table = view.context_intervals().assign(active=view.activity().to_numpy().T.ravel()).reset_index()
                table = table.rename(columns={"mean": "score"}).drop(columns="sd").round(2)
                yield f"Scores by {selection.context_name(view)}{f' in {name}' * (len(fit.views) > 1)}", table, "score"
        if len(fit.views) > 1:
            yield "Views", fit.variance_explained.unstack().rename(SHARES[0]).reset_index(), SHARES[0]
    links = fit.gene_sets.assign(confident=is_confident)
    if check and len(check.links):
        frequencies = check.links[["component", "gene_set", "frequency"]].rename(columns={"frequency": "in_refits"})
        links = links.merge(frequencies, how="left")
    yield "Gene sets", links.drop(columns="p"), ""
    if scan:
        wanted = ["component", "variant", "chrom", "pos", "effect_allele", "frequency", "beta", "p", "kind"]
        yield "Loci", scan.loci.filter(wanted), ""
    for caption, table, wanted in (
        ("Enrichment", contents.enrichment, ["name", "overlap", "fold", "p", "fdr"]),
        ("Traits", contents.traits, ["trait", "level", "r", "p", "fdr"]),
        ("Genes against the lead variant", contents.followup, ["variant", "gene", "context", "beta", "p", "fdr"]),
        ("Pathway-centric eQTLs", contents.pathway_eqtls, ["variant", "beta", "p", "fdr", "trans_genes"]),
    ):
        if table is not None:
            rows = significant(table) if caption in ("Enrichment", "Traits") else table.sort_values("p")
            yield caption, rows.filter(["component", *wanted]), ""


def _gist(row: pd.Series) -> str:
    phrases = {
        "kind": "{}",
        "size": "{} genes",
        "variance_explained": "{} of the variance",
        "confident_gene_set": "{}",
        "enriched_for": "{}",
        "lead_variant": "lead variant {}",
        "trait": "follows {}",
    }
    return " · ".join(phrase.format(text) for name, phrase in phrases.items() if (text := _cell(name, row[name]).text))


def sections(contents: Contents, table: pd.DataFrame, cautions: dict[str, list[str]]) -> Iterator[Section]:
    fit, scan = contents.fit, contents.scan
    located, leads = selection.positions(fit, scan, None), selection.leads(scan, table.index)
    scanned = scan.manhattan(scan.components[0]) if scan and len(scan.components) else None
    genomes = {name: page.genome_of(fit.view(name), located, scanned) for name in fit.views}
    others = [
        (caption, dict(list(own.groupby("component"))), bar) for caption, own, bar in _tables_by_component(contents)
    ]
    for name, row in table.iterrows():
        component, members = str(name), selection.members(fit, str(name))
        drawn, tables = [], []
        if scan and component in scan.components:
            drawn.append([charts.manhattan(associations.peaks(scan, component, genomes[fit.views[0]], charts.CELLS))])
            for _, locus in leads[leads["component"] == component].head(page.LEADS).iterrows():
                groups = associations.genotype_groups(scan, component, locus)
                drawn[0].append(charts.boxes(f"{locus['variant']}, p = {format_p(locus['p'])}", groups))
        for view, genome in genomes.items():
            own = page.placed(members[members["view"] == view], located, genome)
            title = f"{view}: " * (len(genomes) > 1) + page.network_title(fit, len(own))
            if len(own) and genome:
                drawn.append([charts.loadings(title, own, genome)])
            listed = own.assign(symbol=own["label"].where(own["label"] != own["gene"]))
            listed = listed.filter(["gene", "symbol", "loading", "pip", *["in_sets"] * ("links" in fit.groups)])
            tables.append(tabulate(view if len(genomes) > 1 else "Genes", listed, rows=GENE_ROWS, bar="loading"))
        for caption, parts, bar in others:
            if component in parts:
                own = parts[component].drop(columns="component")
                tables.append(tabulate(caption, own, rows=None if bar else ROWS, bar=bar))
        ids = members["gene"].head(SEARCHED_GENES)
        words = " ".join(dict.fromkeys([*ids, *selection.symbols(ids, located)]))
        yield Section(component, _gist(row), cautions.get(component, []), drawn, [t for t in tables if t.rows], words)
