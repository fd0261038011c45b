"""Hore et al.'s follow-up: each lead variant against each gene of its network, in each tissue."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from bayesfactor.association import design, mixed, networks, output
from bayesfactor.association.dosages import centre, unit_rows
from bayesfactor.association.result import Scan, load_scan
from bayesfactor.errors import InputError
from bayesfactor.fitting.holdout import benjamini_hochberg
from bayesfactor.io.annotations import locate_genes, read_gene_positions
from bayesfactor.io.files import FilePath
from bayesfactor.io.tables import TableSource
from bayesfactor.io.threads import in_threads
from bayesfactor.messages import quiet, say
from bayesfactor.results.fit import Fit

LOCUS_COLUMNS = ["component", "variant", "effect_allele", "other_allele", "locus_kind"]
COLUMNS = [*LOCUS_COLUMNS, "view", "context", "gene", "relation", "individuals", "beta", "se", "p"]
INDIVIDUALS_PER_FACTOR = 5


def follow_up(
    source: design.FitSource,
    scan: Scan | FilePath | None = None,
    *,
    genes: TableSource | None = None,
    covariates: TableSource | None = None,
    factors: int = 15,
    cis_window: int | None = None,
    out: FilePath | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Test every locus directly against its network's genes, with the scan's kinship and covariates.

    scan         by default the one in the result folder
    genes        gene positions, if the scan was not given them
    covariates   further ones, by individual or by sample
    factors      hidden factors for each tissue: principal components of the other genes, less the component
    out          a result folder, or a file name
    """
    if factors < 0:
        raise InputError(f"factors must be at least 0, not {factors}.")
    if scan is None and isinstance(source, Fit):
        raise InputError("Give the scan too, or the result folder that holds it.")
    target, fit = output.target(out, "followup.tsv", overwrite), design.as_fit(source)
    found = scan if isinstance(scan, Scan) else load_scan(scan or design.fit_folder(source) or "")
    scanned = found.phenotypes
    if not np.allclose(fit.scores.reindex(index=scanned.index, columns=scanned.columns), scanned, 1e-4, 1e-4, True):
        raise InputError("This scan is not of this fit's scores. Scan the fit again.")
    loci, window = found.loci.fillna({"pos": -1}), found.settings["cis_window"]
    positions = found.genes
    if genes is not None:
        positions = read_gene_positions(genes)
        networks.check_chromosomes(found.groups["main"]["chrom"].to_numpy(), positions)
        window, positions = networks.cis_window(positions), locate_genes(positions, networks.all_genes(fit))
    if positions is None:
        say("Without gene positions (--genes), cis and trans are not told apart.")
        positions = pd.DataFrame({"chrom": [], "start": [], "end": []})
    window = networks.cis_window(positions, (window or 0) if cis_window is None else cis_window)
    loci["locus_kind"] = networks.label_loci(loci[["component", "chrom", "pos"]], fit, positions, window)["kind"]

    parts = []
    for view in fit.views:
        members = {name: fit.view(view).network(name).index for name in loci["component"].unique()}
        for context, (expression, samples) in networks.expression_of(fit.view(view)).items():
            known = _covariates(found, expression.index, samples, covariates)
            for locus, table in _tests(found, loci, members, expression.loc[known.index], known, factors):
                relation = networks.relations(positions.reindex(table["gene"]), locus["chrom"], locus["pos"], window)
                parts.append(
                    table.assign(**locus[LOCUS_COLUMNS], view=view, context=context, relation=relation, at=locus.name)
                )
    results = pd.concat(parts).sort_values(["at", "p"])[COLUMNS] if parts else pd.DataFrame(columns=COLUMNS)
    results = results.assign(fdr=benjamini_hochberg(results["p"].to_numpy(float))).reset_index(drop=True)
    passing = (results["fdr"] <= 0.05).sum()
    say(f"Made {len(results):,} tests of network genes at {len(loci):,} loci; {passing:,} have FDR <= 0.05.")
    return output.deliver(results, target)


def _covariates(scan: Scan, individuals: pd.Index, samples: pd.Index, extra: TableSource | None) -> pd.DataFrame:
    """For those of a tissue's individuals that were scanned. Empty if they are too few."""
    known = scan.covariates.loc[individuals[individuals.isin(scan.covariates.index)]]
    if extra is not None:
        table = design.read_covariates(extra, individuals.append(samples))
        if samples.isin(table.index).sum() > individuals.isin(table.index).sum():
            table = table.reindex(samples).set_axis(individuals).dropna()
        known = known.loc[design.join(known.index, {"complete covariates": table.index})].join(
            table.add_suffix(" (added)")
        )
    if len(known) - known.shape[1] < 2 * INDIVIDUALS_PER_FACTOR:
        return known.iloc[:0]
    with quiet(extra is None):
        return design.encode(known)


def _tests(
    scan: Scan,
    loci: pd.DataFrame,
    members: dict[str, pd.Index],
    expression: pd.DataFrame,
    covariates: pd.DataFrame,
    factors: int,
) -> Iterator[tuple[pd.Series, pd.DataFrame]]:
    """One tissue's tests, a locus at a time."""
    individuals, count = expression.index, len(expression)
    if count == 0 or loci.empty:
        return
    expression, fixed = expression.loc[:, expression.std() > 0], design.with_intercept(covariates)
    kinship = None if (whole := scan.kinship) is None else whole.loc[individuals, individuals].to_numpy()
    dosages = centre(scan.dosages.loc[individuals].to_numpy().T).values
    basis, units = mixed.orthonormal(fixed).astype(np.float32), unit_rows(expression.to_numpy().T)
    units -= units @ basis @ basis.T
    similarity, scores = units.T @ units, scan.phenotypes.loc[individuals]

    def test(task: tuple[pd.DataFrame, np.ndarray]) -> np.ndarray:
        own, inside = task
        # Factors of the data as they are would include the network itself, and adjust its effect away.
        score = unit_rows(scores[own["component"].iat[0]].to_numpy()[None])
        outside = similarity - units[inside].T @ units[inside]
        outside -= score.T @ (score @ outside)
        outside -= outside @ score.T @ score
        wanted = min(factors, (count - fixed.shape[1]) // INDIVIDUALS_PER_FACTOR, len(units) - len(inside))
        hidden = np.linalg.eigh(outside)[1][:, count - wanted :]
        space = mixed.decompose(np.column_stack([fixed, hidden]), kinship)
        model = mixed.fit_null(space, expression.to_numpy()[:, inside].T.astype(float))
        return mixed.test_each(model, dosages[own.index])

    tasks = [
        (own, inside)
        for component, own in loci.groupby("component", sort=False)
        if len(inside := np.flatnonzero(expression.columns.isin(members[component])))
    ]
    with threadpool_limits(1, "blas"):
        tested = list(in_threads(test, tasks))
    for (own, inside), results in zip(tasks, tested, strict=True):
        for (_, locus), (beta, se, p) in zip(own.iterrows(), results.transpose(2, 0, 1), strict=True):
            yield (
                locus,
                pd.DataFrame(
                    {"gene": expression.columns[inside], "individuals": count, "beta": beta, "se": se, "p": p}
                ),
            )
