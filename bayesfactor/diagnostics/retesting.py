"""Test a scan's loci again over draws of the scores, and across runs."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesfactor.association import Scan, design, load_scan, mixed
from bayesfactor.association.dosages import centre, unit_ranks
from bayesfactor.diagnostics.result import CHECK_FILE, DRAWS, Check, as_fit, load_check
from bayesfactor.diagnostics.settings import whole_number
from bayesfactor.errors import InputError

MOST_DRAWS = 200
COLUMNS = ["component", "variant", "p", "p_scores", "draws", "p_median", "p_high", "share_significant"]
RUN_COLUMNS = ["runs", "runs_significant", "p_worst_run"]


def _draws(fit: Any, check: Check | None, component: str, rng: np.random.Generator) -> tuple[str, pd.DataFrame]:
    if check is not None and component in check.draws[DRAWS].indexes["component"]:
        drawn = check.score_draws(component)
        unmixed = check.table.loc[component, "verdict"] == "inconclusive"
        source = "bootstrap" if fit.model == "plier" else "unmixed MCMC" if unmixed else "MCMC"
        return source, drawn.iloc[:, :: -(-drawn.shape[1] // MOST_DRAWS)]
    if fit.model == "plier":
        raise InputError("A PLIER fit has no draws of its own. Run bayesfactor check first, and retest that.")
    own = fit.score_intervals().loc[component]
    return "variational", pd.DataFrame(rng.normal(own["mean"], own["sd"], (MOST_DRAWS, len(own))).T, own.index)


def retest(source: Any, scan: Scan | str | PathLike[str] | None = None, *, seed: int = 0) -> pd.DataFrame:
    """For each locus of a scan, how its lead variant's p-value varies with the uncertainty of the scores.

    source  a `Check`, an SDA fit, or a result folder, whose check is used if it has one
    scan    by default the folder's

    `p` is the scan's, and `p_scores` the same test under the whole-genome kinship that every draw gets. Over the
    `draws` come `p_median`, the 95th percentile `p_high`, and the `share_significant` at the scan's threshold.
    A consensus adds how many `runs` found the component, the `runs_significant`, and `p_worst_run`.
    """
    rng, check = np.random.default_rng(whole_number("seed", seed, 0)), source if isinstance(source, Check) else None
    if isinstance(source, str | PathLike):
        check = load_check(source) if (Path(source) / CHECK_FILE).is_file() else None
        scan = source if scan is None else scan
    if scan is None:
        raise InputError("Give the scan whose loci are to be tested again.")
    fit, scan = (
        check.fit if check else as_fit(source, with_data=False),
        scan if isinstance(scan, Scan) else load_scan(scan),
    )
    scanned, kinship, threshold = scan.phenotypes, scan.kinship, scan.thresholds["locus"]
    if not np.allclose(fit.scores.reindex_like(scanned), scanned, rtol=1e-3, atol=1e-5):
        raise InputError("This scan is not of this fit's scores.")
    spearman = scan.settings["test"] == "spearman"
    dosages = (unit_ranks if spearman else lambda rows: centre(rows).values)(scan.dosages.to_numpy().T)
    space = mixed.decompose(design.with_intercept(scan.covariates), None if kinship is None else kinship.to_numpy())

    def p_values(scores: pd.DataFrame, loci: pd.Index) -> np.ndarray:
        """Columns of `scores` x loci."""
        table = scores.loc[scanned.index]
        table = design.rank_normalise(table) if scan.settings["normalize"] == "rank" else table
        values = table.to_numpy(float).T
        null = mixed.fit_null(space, unit_ranks(values).astype(float) if spearman else values)
        return mixed.test_each(null, dosages[loci])[2]

    parts, has_runs = [], "runs" in fit.groups and fit.model == "sda"
    for component, loci in scan.loci.groupby("component", sort=False):
        origin, drawn = _draws(fit, check, component, rng)
        p = p_values(drawn, loci.index)
        columns = {
            "p_scores": p_values(fit.scores[[component]], loci.index)[0],
            "draws": origin,
            "p_median": np.median(p, axis=0),
            "p_high": np.quantile(p, 0.95, axis=0),
            "share_significant": (p <= threshold).mean(0),
        }
        if has_runs:
            p = p_values(fit.run_scores(component), loci.index)
            columns |= dict(zip(RUN_COLUMNS, (len(p), (p <= threshold).sum(0), p.max(0)), strict=True))
        parts.append(loci[COLUMNS[:3]].assign(**columns))
    table = pd.concat(parts).sort_index() if parts else pd.DataFrame(columns=COLUMNS + RUN_COLUMNS * has_runs)
    return table.set_index(COLUMNS[:2])
