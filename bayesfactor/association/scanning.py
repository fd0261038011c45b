"""Scan the genome for the variants behind each component."""

from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor import __version__
from bayesfactor.association import chunks, design, networks, result, stream, tally
from bayesfactor.association.dosages import Filters
from bayesfactor.association.kinship import read_kinship
from bayesfactor.association.loci import find_loci
from bayesfactor.association.planning import Planned, plan_scan
from bayesfactor.association.result import COLUMNS, Scan, table_group
from bayesfactor.errors import InputError, examples
from bayesfactor.io.annotations import locate_genes, read_gene_positions
from bayesfactor.io.files import lines
from bayesfactor.io.genotypes import Genotypes, GenotypeSource, read_genotypes
from bayesfactor.io.tables import TableSource
from bayesfactor.messages import recording, say
from bayesfactor.results.fit import Fit

KINSHIPS = ("auto", "genome", "none")


def scan(
    source: design.ScoreSource,
    genotypes: GenotypeSource,
    *,
    variants: TableSource | None = None,
    covariates: TableSource | None = None,
    kinship: TableSource | None = "auto",
    test: str = "linear",
    normalize: str = "rank",
    components: design.Names = None,
    condition: design.Names = None,
    only: design.Names | PathLike[str] = None,
    genes: TableSource | None = None,
    cis_window: int | None = None,
    max_p: float | None = None,
    locus_p: float | None = None,
    min_maf: float = Filters.min_maf,
    max_missing: float = Filters.max_missing,
    min_info: float = Filters.min_info,
    scheduler: str | None = None,
) -> Scan:
    """Test every component against every variant.

    source       a fit, its folder, or a table of phenotypes with individuals in rows
    genotypes    what `read_genotypes` returns or accepts; `variants` are the positions for a plain table
    kinship      auto, genome (GEMMA's matrix), none (plain regression), or a square table
    test         linear, or spearman, which takes no kinship and whose `beta` is the rank correlation
    normalize    rank, or none to keep the phenotypes' own units
    components   scan only these; `condition` names components to adjust for
    only         variant ids, or a file with one on each line; all their tests are reported
    genes        gene positions, to label each locus cis or trans by `cis_window` base pairs (1 Mb at most)
    max_p        report the tests up to this p-value; by default those with p <= 1e-4 or FDR <= 0.05
    locus_p      the p-value that makes a locus; by default Bonferroni's
    """
    filters, kinship = Filters(min_maf, max_missing, min_info), _check(test, normalize, kinship, max_p, locus_p)
    with recording() as notes:
        opened, listed = read_genotypes(genotypes, variants), _read_list(only)
        is_fit = isinstance(source, Fit) or design.fit_folder(source) is not None
        fit = design.as_fit(source) if is_fit and genes is not None else None
        positions = None if genes is None else read_gene_positions(genes)
        if positions is not None:
            networks.check_genotypes(opened, positions)
            cis_window = networks.cis_window(positions, cis_window)
            positions = positions if fit is None else locate_genes(positions, networks.all_genes(fit))
        named = isinstance(kinship, str) and kinship in KINSHIPS
        choice = kinship if named else read_kinship(kinship, opened.samples)
        scores = design.read_scores(fit or source, opened.samples)
        if scores.shape[1] == 0 and not is_fit:
            raise InputError("The phenotype table has no column of numbers. It needs samples in rows, ids first.")
        raw, phenotypes, known = _prepare(scores, opened, covariates, choice, components, condition, test, normalize)

        planned = plan_scan(phenotypes, design.with_intercept(known), opened, choice, filters)
        max_p = 1.0 if max_p is None and listed else max_p
        keep_p = max(max_p or 0, locus_p or 0, chunks.STRONG_P)
        plan = planned.plan._replace(spearman=test == "spearman", keep_p=keep_p, locus_p=locus_p)
        totals, hits = _test(plan, opened, raw.index, listed, scheduler)
        hits = hits.assign(component=raw.columns.to_numpy()[hits["column"]])
        loci = find_loci(hits, totals.dosages, locus_p or chunks.ALPHA / max(totals.counts.sum(), 1))
        groups = {
            "main": _main_group(raw, known, planned, totals, loci["row"]),
            "hits": table_group(hits[[*COLUMNS, "row"]]),
        }
        if positions is not None:
            groups["genes"] = table_group(positions.reset_index())
            loci = loci if fit is None else networks.label_loci(loci, fit, positions, cis_window or 0)
        groups["loci"] = table_group(loci.drop(columns="column"))
    settings = {
        **{"genotypes": Path(opened.name).name, "kinship": kinship if named else "supplied", "test": test},
        **{"normalize": normalize, "condition": design.as_list(condition), "only": len(listed), "max_p": max_p},
        **{"locus_p": locus_p, "cis_window": cis_window, **asdict(filters)},
    }
    settings = {name: own.item() if isinstance(own, np.generic) else own for name, own in settings.items()}
    found = Scan(
        groups, {"settings": settings, "variants": int(totals.verdicts[-1]), "notes": notes, "version": __version__}
    )
    say(found.headline())
    return found


def scan_to(source: Any, genotypes: GenotypeSource, out: str | None, overwrite: bool, **options: Any) -> Scan | None:
    """Scan and write the files: beside the table `out`, or else into the source's result folder.

    A partial scan never replaces the folder's. With nowhere to write, the scan is returned.
    """
    partial = any(options.get(name) for name in ("components", "condition", "only"))
    path = None if partial or out else design.fit_folder(source)
    targets = result.claim_table(out, overwrite) if out else result.claim_folder(path, overwrite) if path else []
    found = scan(source, genotypes, **options)
    if not targets:
        return found
    if path:
        found.save(path, overwrite=overwrite)
    else:
        found.write(targets)
    return None


def _check(test: str, normalize: str, kinship: Any, max_p: float | None, locus_p: float | None) -> Any:
    """The kinship that these options come to."""
    for name, value, choices in (("test", test, ("linear", "spearman")), ("normalize", normalize, ("rank", "none"))):
        if value not in choices:
            raise InputError(f"{name} must be {' or '.join(choices)}, not {value!r}.")
    for name, p in (("max_p", max_p), ("locus_p", locus_p)):
        if p is not None and not 0 < p <= 1:
            raise InputError(f"{name} must be above 0 and at most 1, not {p}.")
    word = "none" if kinship is None else kinship if isinstance(kinship, str) else ""
    if word not in (*KINSHIPS, "") and not Path(word).is_file():
        raise InputError(f"kinship must be auto, genome, none or a file, and there is no file {word}.")
    if test == "spearman" and word not in ("auto", "none"):
        raise InputError("Spearman's test takes no kinship. For relatives, use the linear test.")
    if test == "spearman" and word == "auto":
        say("Spearman's test assumes unrelated individuals. For twins or families, use the linear test.")
    return "none" if test == "spearman" or kinship is None else kinship


def _read_list(only: Any) -> list[str]:
    if isinstance(only, PathLike) or (isinstance(only, str) and Path(only).is_file()):
        only = [line.split()[0] for line in lines(only) if line.strip()]
    listed = design.as_list(only)
    if only is not None and not listed:
        raise InputError("The list of variants is empty.")
    return listed


def _prepare(
    scores: pd.DataFrame,
    genotypes: Genotypes,
    covariates: TableSource | None,
    kinship: Any,
    components: design.Names,
    condition: design.Names,
    test: str,
    normalize: str,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The phenotypes as given and as tested, and the encoded covariates, over the individuals that have everything."""
    given = design.choose(scores, condition or []).dropna()
    scores = design.choose(scores, scores.columns if components is None else components)
    scores = scores.drop(columns=given.columns, errors="ignore")
    known = design.read_covariates(covariates, scores.index)
    sources = {
        "genotypes": genotypes.samples,
        "complete covariates": known.index,
        "the conditioning scores": given.index,
    }
    if scores.shape[1]:
        sources["any phenotype"] = scores.dropna(how="all").index
    if isinstance(kinship, pd.DataFrame):
        sources["a kinship"] = kinship.index
    individuals = design.join(scores.index, sources)
    if len(unused := genotypes.samples.difference(scores.index, sort=False)):
        say(f"{len(unused):,} genotyped samples have no scores: {examples(unused)}.")
    individuals = genotypes.samples[genotypes.samples.isin(individuals)]  # the file's order is the fastest to read

    def transform(table: pd.DataFrame) -> pd.DataFrame:
        if test == "spearman":
            return design.ranked(table)
        return design.rank_normalise(table) if normalize == "rank" else table

    known = design.encode(known.loc[individuals].join(transform(given.loc[individuals]).add_prefix("component ")))
    raw = design.testable(scores.loc[individuals], design.with_intercept(known))
    phenotypes = design.testable(transform(raw), design.with_intercept(known))
    if phenotypes.shape[1] == 0 and (scores.shape[1] or given.shape[1]):
        raise InputError("No phenotype is left to test.")
    return raw[phenotypes.columns], phenotypes, known


def _test(
    plan: chunks.Plan, genotypes: Genotypes, individuals: pd.Index, listed: list[str], scheduler: str | None
) -> tuple[chunks.Totals, pd.DataFrame]:
    if not plan.parts:  # a fit with no components
        totals = chunks.Totals(np.zeros((0, tally.BINS), int))
        return totals, totals.table().assign(fdr=np.nan)
    wanted = set(listed)
    pick = (lambda labels: labels["variant"].isin(wanted)) if listed else None
    totals, hits = stream.discover(plan, genotypes, individuals, fdr=chunks.ALPHA, pick=pick, scheduler=scheduler)
    dropped = [f"{n:,} for {reason}" for n, reason in zip(totals.verdicts, chunks.VERDICTS, strict=False) if n]
    if totals.verdicts[-1] == 0:
        cause = (
            f"Dropped {', '.join(dropped)}."
            if dropped
            else f"{genotypes.name} has none of {examples(listed) or 'them'}."
        )
        raise InputError(f"No variant is left to test. {cause}")
    if dropped:
        say(f"Dropped variants: {', '.join(dropped)}.")
    tested = set(hits["variant"]) if plan.keep_p == 1 else wanted
    if absent := [name for name in listed if name not in tested]:
        say(f"{len(absent):,} listed variants are absent or were dropped: {examples(absent)}.")
    return totals, hits


def _main_group(
    phenotypes: pd.DataFrame, covariates: pd.DataFrame, planned: Planned, totals: chunks.Totals, leads: pd.Series
) -> xr.Dataset:
    heritability, nothing = np.full(phenotypes.shape[1], np.nan), np.empty((phenotypes.shape[1], 0), np.float32)
    for part in planned.plan.parts:
        heritability[part.columns] = part.model.heritability
    peaks = totals.peaks[0] if totals.peaks else tally.Peaks(np.empty(0, object), np.empty(0, int), nothing, nothing)
    dosages = np.array([totals.dosages[row] for row in leads], np.float32).reshape(len(leads), len(phenotypes))
    variables = {
        "phenotypes": (("individual", "component"), phenotypes.to_numpy(float)),
        "covariates": (("individual", "covariate"), covariates.to_numpy(float)),
        "df": ("component", planned.plan.df),
        "heritability": ("component", heritability),
        "left_out": ("component", np.array([", ".join(regions) for regions in planned.left_out], object)),
        "counts": (("component", "bin"), totals.counts),
        "chrom": ("window", peaks.chrom),
        "pos": ("window", peaks.pos),
        "strongest": (("component", "window"), peaks.strongest),
        "first": (("component", "window"), peaks.first),
        "dosages": (("locus", "individual"), dosages),
    }
    if planned.kinship is not None:
        variables["kinship"] = (("individual", "relative"), planned.kinship.astype(np.float32))
    axes = {"individual": phenotypes.index, "component": phenotypes.columns, "covariate": covariates.columns}
    return xr.Dataset(variables, {name: ids.to_numpy(object) for name, ids in axes.items()})
