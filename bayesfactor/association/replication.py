"""Replication in a second cohort, measured by pi1: the estimated share of true effects."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesfactor.association import design, mixed, networks, output
from bayesfactor.association.dosages import unit_ranks
from bayesfactor.association.pathway import TransEqtls
from bayesfactor.association.proxies import match_variants
from bayesfactor.association.result import Scan
from bayesfactor.errors import InputError, examples
from bayesfactor.io.expression import read_expression
from bayesfactor.io.files import FilePath
from bayesfactor.io.genotypes import GenotypeSource, read_genotypes
from bayesfactor.io.tables import TableSource, read_table
from bayesfactor.messages import say
from bayesfactor.preprocessing.prepare import prepare
from bayesfactor.results.fit import Fit

FIXED_LAMBDA = 0.05
LAMBDAS = np.arange(1, 20) / 20
SMOOTHER_DF = 3
APPROACHES = ("pathway_centric", "gene_centric")
NEEDED = ["variant", "effect_allele", "other_allele", "beta", "p"]
PAIRS_AT_ONCE = 4096


class Replication(NamedTuple):
    pairs: pd.DataFrame  # each discovery, with its test in the second cohort
    pi1: pd.DataFrame  # by approach and by the discovery p-value


def pi1(p: Any, threshold: float | None = FIXED_LAMBDA) -> float:
    """Storey's share of true effects among p-values: at a fixed lambda, or with `None` by qvalue's smoother."""
    p = np.asarray(p, float)
    p = p[~np.isnan(p)]
    if ((p < 0) | (p > 1)).any() or not 0 <= (threshold or 0) < 1:
        raise InputError("P-values and lambda must be between 0 and 1.")
    if len(p) == 0:
        return np.nan
    lambdas = LAMBDAS if threshold is None else np.array([threshold])
    null = (p > lambdas[:, None]).mean(1) / (1 - lambdas)
    return float(np.clip(1 - (_smooth(null) if threshold is None else null)[-1], 0, 1))


def _smooth(values: np.ndarray) -> np.ndarray:
    """A cubic smoothing spline through evenly spaced values, with SMOOTHER_DF degrees of freedom."""
    differences, inner = np.diff(np.eye(len(values)), 2, axis=0), len(values) - 2
    overlaps = (4 * np.eye(inner) + np.eye(inner, k=1) + np.eye(inner, k=-1)) / 6
    roughness, shapes = np.linalg.eigh(differences.T @ np.linalg.solve(overlaps, differences))
    shrinkage = 1 / (1 + np.geomspace(1, 1e4, 4000)[:, None] * roughness)
    return shapes @ (shrinkage[np.abs(shrinkage.sum(1) - SMOOTHER_DF).argmin()] * (shapes.T @ values))


def replicate(
    discoveries: TransEqtls | Scan | TableSource,
    phenotypes: Any,
    genotypes: GenotypeSource,
    *,
    variants: TableSource | None = None,
    reference: GenotypeSource | None = None,
    covariates: TableSource | None = None,
    context: str | None = None,
    min_r2: float = 0.5,
    out: FilePath | None = None,
    overwrite: bool = False,
) -> Replication:
    """Test each discovery in a second cohort, by Spearman's correlation.

    discoveries   gene eQTLs from `trans_eqtls`, a scan's loci, or a table of either
    phenotypes    the second cohort's expression (or its fit) for genes; its projected scores for components
    reference     genotypes in which to find proxies, above `min_r2`, for the variants that the second cohort lacks
    context       the tissue, if the expression has several
    out           a file name for the pairs, beside which goes pi1
    """
    if not 0 <= min_r2 < 1:
        raise InputError(f"min_r2 must be from 0 to below 1, not {min_r2}.")
    targets = (
        [None, None] if out is None else [output.claim(own, overwrite) for own in (out, output.beside(out, "pi1.tsv"))]
    )
    pairs, opened = _read_discoveries(discoveries), read_genotypes(genotypes, variants)
    kind = pairs.columns[0]
    values = _read_phenotypes(phenotypes, kind, pairs[kind], opened.samples, context)
    known = design.read_covariates(covariates, values.index)
    individuals = design.join(values.index, {"genotypes": opened.samples, "complete covariates": known.index})
    fixed = design.with_intercept(design.encode(known.loc[individuals]))
    if len(pairs) and not values.columns.isin(pairs[kind]).any():
        raise InputError(
            f"The discoveries are of {examples(pairs[kind].unique())}; the cohort has {examples(values.columns)}."
        )
    values = design.testable(design.ranked(values.loc[individuals, values.columns.isin(pairs[kind])]), fixed)
    matches, dosages = match_variants(
        pairs, opened, individuals, None if reference is None else read_genotypes(reference), min_r2
    )

    pairs = pairs.join(matches, on=["variant", "effect_allele"])
    column, row = values.columns.get_indexer(pairs[kind]), pairs.pop("place").fillna(-1).to_numpy(int)
    r, p = _correlations(values, dosages, fixed, column, row)
    r *= pairs.pop("sign").to_numpy(float)
    agrees = pd.Series(r * pairs["beta"] > 0, dtype="boolean").mask(np.isnan(r))
    pairs = pairs.assign(replication_r=r, replication_p=p, same_direction=agrees)
    say(
        f"Tested {(~np.isnan(p)).sum():,} of {len(pairs):,} discoveries, "
        f"{(~np.isnan(p) & (pairs['tested_variant'] != pairs['variant'])).sum():,} of them through a proxy."
    )
    return Replication(*map(output.deliver, (pairs, _summarise(pairs[~np.isnan(p)])), targets, strict=True))


def _read_discoveries(source: TransEqtls | Scan | TableSource) -> pd.DataFrame:
    if isinstance(source, TransEqtls | Scan):
        source = source.genes if isinstance(source, TransEqtls) else source.loci
    if not isinstance(source, pd.DataFrame):
        source = read_table(Path(source) / "gene_eqtls.tsv" if Path(source).is_dir() else source).reset_index()
    kind = "gene" if "gene" in source else "component"
    if absent := [name for name in (kind, *NEEDED) if name not in source]:
        raise InputError(
            f"The discoveries lack {examples(absent)}. Give gene_eqtls.tsv, loci.tsv or a table like them."
        )
    pairs = source[[kind, *NEEDED[:3]]].astype(str)
    try:
        pairs[["beta", "p"]] = source[["beta", "p"]].astype(float)
    except ValueError as error:
        raise InputError(f"The discoveries' beta and p must be numbers: {error}") from error
    chosen = {name: source[name].astype(str).str.lower() == "true" for name in APPROACHES if name in source}
    return pairs.assign(**chosen).reset_index(drop=True)


def _read_phenotypes(source: Any, kind: str, names: pd.Series, samples: pd.Index, context: str | None) -> pd.DataFrame:
    is_fit = isinstance(source, Fit) or design.fit_folder(source) is not None
    if kind == "component":
        if is_fit:
            raise InputError("Another fit's components are not these. Project the second cohort, and give its scores.")
        return design.read_scores(source, samples)
    if is_fit:
        fit = design.as_fit(source)
        return networks.choose_context(networks.expression_of(fit.view(fit.views[0])), context)
    # Ranks within a gene would still carry each sample's depth, so counts are prepared as they are for a fit.
    prepared = prepare(read_expression(source, known_genes=set(names)), normalize="none")
    return networks.choose_context(networks.by_context(prepared["expression"]), context)


def _correlations(
    phenotypes: pd.DataFrame, dosages: np.ndarray, covariates: np.ndarray, column: np.ndarray, row: np.ndarray
) -> np.ndarray:
    """Partial rank correlations and their p-values, for chosen pairs of a phenotype and a row of `dosages`."""
    results = np.full((2, len(column)), np.nan)
    for rows, columns in design.groups(phenotypes):
        space = mixed.decompose(covariates[rows], None)
        targets = mixed.fit_null(space, phenotypes.to_numpy()[rows][:, columns].T).targets
        ranks = unit_ranks(dosages[:, rows])
        left = np.vecdot(ranks, ranks) - np.square(ranks @ space.covariates).sum(1)
        length = np.sqrt(np.where(left > mixed.COLLINEAR, left, np.nan))
        chosen = np.flatnonzero(np.isin(column, columns) & (row >= 0))
        for own in np.array_split(chosen, 1 + len(chosen) // PAIRS_AT_ONCE):
            variant, phenotype = row[own], np.searchsorted(columns, column[own])
            r = np.vecdot(targets[phenotype], ranks[variant]) / length[variant]
            results[:, own] = r, mixed.p_value(r, space.df)
    return results


def _summarise(pairs: pd.DataFrame) -> pd.DataFrame:
    """Pi1 of all of each approach's discoveries, then of those below each power of ten."""
    rows = []
    for approach in [name for name in APPROACHES if name in pairs] or ["all"]:
        chosen = pairs[pairs[approach]] if approach in pairs else pairs
        for limit in (1, *(own for own in 10.0 ** -np.arange(3, 13) if own < pairs["p"].max())):
            own = chosen[chosen["p"] <= limit]
            p, agreeing = own["replication_p"], own["same_direction"].astype(float).mean()
            rows.append((approach, limit, len(own), pi1(p), pi1(p, None), agreeing))
    table = pd.DataFrame(rows, columns=["approach", "max_p", "pairs", "pi1_fixed", "pi1_smoothed", "same_direction"])
    return table.sort_values("max_p", ascending=False, kind="stable", ignore_index=True)
