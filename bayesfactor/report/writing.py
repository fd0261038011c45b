"""One self-contained page that explains a fit."""

from collections import defaultdict
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from bayesfactor.association.result import Scan
from bayesfactor.diagnostics.result import Check
from bayesfactor.errors import InputError
from bayesfactor.io.writing import atomically
from bayesfactor.messages import say
from bayesfactor.plots import selection, style
from bayesfactor.plots.contents import Contents, result_table
from bayesfactor.plots.files import claim_file
from bayesfactor.report import charts, findings, pictures, sections
from bayesfactor.results.fit import Fit

REPORT_FILE = "report.html"
OPENING = "<!DOCTYPE html>\n<!-- A bayesfactor report -->"
OPENED_SECTIONS = 10


def write_report(
    source: Fit | str | PathLike[str],
    path: str | PathLike[str] | None = None,
    *,
    scan: Scan | None = None,
    check: Check | None = None,
    enrichment: pd.DataFrame | None = None,
    traits: pd.DataFrame | None = None,
    title: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Write an HTML report on a result folder, from whatever it holds, or on a fit and the results given with it.

    `path` is by default the folder's report.html. The report that is there already is brought up to date; any other
    file is replaced only with `overwrite`.
    """
    tables = {"enrichment": enrichment, "traits": traits}
    given = {name: result_table(own, ["component", "p", "fdr"]) for name, own in tables.items() if own is not None}
    contents = Contents(source, scan=scan, check=check, **given)
    fit = contents.fit
    if path is None:
        if contents.folder is None:
            raise InputError("Say where to write the report, as in write_report(fit, 'report.html').")
        path = contents.folder / REPORT_FILE
        overwrite = overwrite or _is_report(path)
    target = claim_file(path, (".html", ".htm"), overwrite)
    selection.check_scan(fit, contents.scan)
    title = title or f"{fit.model.upper()} report" + (f": {contents.folder.resolve().name}" if contents.folder else "")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    with style.detached():
        page = templates.get_template("page.html").render(opening=OPENING, title=title, **_parts(contents))
    with atomically(target) as temporary:
        temporary.write_bytes(page.lstrip().encode())
    say(f"Wrote {target}.")
    return target


def _is_report(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(OPENING.encode())


def _listing(caption: str, values: dict[str, Any]) -> sections.Table:
    texts = {name: f"{own:.6g}" if isinstance(own, float) else str(own) for name, own in values.items()}
    return sections.tabulate(caption, pd.DataFrame(texts.items(), columns=["name", "value"]), rows=None)


def _parts(contents: Contents) -> dict[str, Any]:
    fit, scan, check, summary = contents.fit, contents.scan, contents.check, contents.fit.summary()
    table, cautions = sections.overview(contents, summary), list(findings.cautions(contents, summary))
    own_cautions = defaultdict(list)
    for caution in cautions:
        for component in caution.components:
            own_cautions[component].append(f"{caution.text}.")
    settings = {"Settings": fit.settings, "Scan": scan.settings if scan else {}, "Software": fit.metadata["versions"]}
    verdicts = None
    if check:
        verdicts = check.table.query("verdict != 'not sampled'").filter(["verdict", "rhat", "ess", "reason"])
    return {
        "found": list(findings.found(contents, table)),
        "cautions": cautions,
        "next_steps": list(findings.next_steps(contents)),
        "notes": [*fit.notes, *(scan.notes if scan else ())],
        "components": sections.tabulate("", table.reset_index(), rows=None),
        "searched_genes": sections.SEARCHED_GENES,
        "overview": pictures.embedded(pictures.overview(contents)),
        "sections": list(sections.sections(contents, table, own_cautions)),
        "opened": OPENED_SECTIONS if len(table) <= OPENED_SECTIONS else 1,
        "view_box": f"0 0 {charts.WIDTH} {charts.HEIGHT}",
        "remarks": [" ".join(check.notes), *check.predictive["reason"]] if check else [],
        "diagnostics": pictures.embedded(pictures.diagnostics(contents)),
        "verdicts": None if verdicts is None else sections.tabulate("Verdicts", verdicts.reset_index(), rows=None),
        "methods": findings.methods(contents),
        "citations": findings.citations(fit),
        "settings": [_listing(caption, values) for caption, values in settings.items() if values],
    }
