"""The whole story on a simulated cohort: files, both fits, their scans and their reports."""

import hashlib
import tempfile
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesfactor.association import enrich, scan, test_traits
from bayesfactor.datasets.cohort import TISSUES, Cohort, simulate_cohort
from bayesfactor.datasets.genetics import simulate_gene_positions, simulate_genotypes, simulate_scores
from bayesfactor.errors import InputError
from bayesfactor.io.tables import read_matrix
from bayesfactor.io.writing import atomically, write_table
from bayesfactor.messages import quiet, say
from bayesfactor.report import write_report
from bayesfactor.results import folder
from bayesfactor.results.fit import Fit
from bayesfactor.zoo.plier import fit_plier
from bayesfactor.zoo.sda import fit_sda

RECORD = ".bayesfactor-demo.sha256"  # of each file that the demo wrote, so that it can tell them from the user's
DATA = (*(f"{name}.tsv" for name in (*TISSUES, "genotypes", "variants", "genes", "phenotypes")), "sets.gmt")
MODELS = ("sda", "plier")
SEED = 0
NETWORKS, CONFOUNDERS = 8, 2


class Truth(NamedTuple):
    scores: pd.DataFrame
    causal: pd.Series


def _mostly_induced(cohort: Cohort, rng: np.random.Generator) -> Cohort:
    """Turn most genes so that they rise with their network, as a pathway's do. PLIER looks for no other kind."""
    pull = cohort.loadings.filter(like="network").sum(axis=1).to_numpy()
    signs = np.where((pull < 0) & (rng.random(len(pull)) < 0.8), -1, 1).astype(np.float32)
    return cohort._replace(expression=cohort.expression * signs, loadings=cohort.loadings.mul(signs, axis=0))


def _gene_sets(cohort: Cohort, rng: np.random.Generator) -> dict[str, list[str]]:
    """For each network the genes that it raises and a few wrong ones, among random sets."""
    sets = cohort.gene_sets(seed=SEED)
    for name, own in cohort.loadings.filter(like="network").items():
        raised = own.index[own > 0.1]
        sets[f"{name}_set"] = [*raised, *rng.choice(own.index[own == 0], len(raised) // 8 + 2, replace=False)]
    return sets


def write_data(data: Path) -> Truth:
    """200 people x 1,000 genes x 3 tissues, with eight networks. Variants drive four, and a trait follows another."""
    rng, panel = np.random.default_rng(SEED), simulate_genotypes(200, 4000, seed=SEED)
    planted = simulate_scores(panel, NETWORKS, causal=4, explained=0.35, seed=SEED)
    cohort = simulate_cohort(networks=NETWORKS, confounders=CONFOUNDERS, effect=0.7, scores=planted.scores, seed=SEED)
    cohort = _mostly_induced(cohort, rng)
    genes = simulate_gene_positions(cohort.loadings.index, seed=SEED)
    for network, variant in planted.causal.items():  # a variant acts through a gene beside it
        chrom, pos = panel.variants.loc[variant, ["chrom", "pos"]]
        genes.loc[cohort.loadings[network].idxmax()] = [chrom, pos + 1000, pos + 20_000]
    noise = rng.standard_normal((3, len(cohort.scores)))
    phenotypes = {
        "age": np.round(50 + 9 * noise[0]),
        "sex": rng.choice(["female", "male"], len(cohort.scores)),
        "bmi": np.round(26 + 2.2 * cohort.scores["network5"] + 3 * noise[1], 1),
        "batch": np.where(cohort.scores["confounder1"] + 0.4 * noise[2] > 0, "second", "first"),
    }
    tables = {name: table.round(3) for name, table in cohort.tables().items()} | {
        "genotypes": panel.dosages.astype(int),
        "variants": panel.variants,
        "genes": genes,
        "phenotypes": pd.DataFrame(phenotypes).rename_axis("individual"),
    }
    data.mkdir()
    for name, table in tables.items():
        write_table(table, data / f"{name}.tsv")
    lines = ("\t".join([name, "simulated", *members]) + "\n" for name, members in _gene_sets(cohort, rng).items())
    (data / "sets.gmt").write_text("".join(lines))
    return Truth(cohort.scores, planted.causal)


def _analyse(fit: Fit, data: Path, results: Path) -> None:
    fit.save(results)
    hits = scan(fit, data / "genotypes.tsv", variants=data / "variants.tsv", genes=data / "genes.tsv")
    with quiet():  # these would name the temporary folder
        hits.save(results)
        test_traits(results, data / "phenotypes.tsv", out=results)
        if fit.model == "sda":  # PLIER was given the sets, so its enrichment for them would be no evidence
            enrich(fit, data / "sets.gmt", out=results)
        write_report(results)


def _build(stage: Path) -> list[str]:
    """Make every file, and return what to tell the user about the findings."""
    data = stage / "data"
    say("1. Simulating 200 people: expression in three tissues, genotypes, gene sets and traits.")
    truth = write_data(data)
    say("\n2. SDA on the three tissues.")
    sda = fit_sda({name: data / f"{name}.tsv" for name in TISSUES}, seed=SEED)
    _analyse(sda, data, stage / "sda")
    say("\n3. PLIER on blood.")
    _analyse(fit_plier(read_matrix(data / "blood.tsv"), data / "sets.gmt", seed=SEED), data, stage / "plier")
    lines = ["Planted, and SDA's closest component:"]
    for name, scores in truth.scores.filter(like="network").items():
        match = sda.scores.corrwith(scores).abs()
        driver = f", driven by {truth.causal[name]}" if name in truth.causal else ""
        lines.append(f"  {name}{driver}: {match.idxmax()} (r = {match.max():.2f})")
    return lines


def _entry(root: Path, path: Path) -> str:
    return f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(root).as_posix()}"


def _not_ours(out: Path, record: set[str]) -> list[Path]:
    """The files in the demo's way that it did not write, or that have changed since."""
    paths = [out / "data" / name for name in DATA]
    paths += [out / model / name for model in MODELS for name in (folder.FIT_FILE, *folder.TABLES, *folder.DERIVED)]
    return [path for path in paths if path.exists() and (path.is_dir() or _entry(out, path) not in record)]


def run_demo(out: str | PathLike[str]) -> Path:
    """Write the demo into `out`. A second run replaces only the files that the first wrote and nobody has changed."""
    out = Path(out)
    record = set((out / RECORD).read_text().splitlines()) if (out / RECORD).is_file() else set()
    foreign = _not_ours(out, record)
    # What the user went on to make from the demo's own fit, such as a check, is no obstacle. It stays.
    kept = [path for path in foreign if path.name in folder.DERIVED and (path.parent / folder.FIT_FILE).exists()]
    blocked = [path for path in foreign if path not in kept]
    blocked += [path for path in (out, *(out / name for name in ("data", *MODELS))) if path.is_file()]
    if blocked:
        raise InputError(f"{blocked[0]} is not as the demo wrote it, so it stays. Choose another folder with --out.")
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as temporary:
        stage = Path(temporary)
        findings = _build(stage)
        made = sorted(path for path in stage.rglob("*") if path.is_file())
        with atomically(out / RECORD) as file:
            file.write_text("\n".join(sorted(record | {_entry(stage, path) for path in made})) + "\n")
        for path in made:
            target = out / path.relative_to(stage)
            target.parent.mkdir(exist_ok=True)
            if not target.exists() or _entry(out, target) in record:
                path.replace(target)
    say("\n" + "\n".join(findings))
    for path in kept:
        say(f"Kept your {path}.")
    say(f"\nOpen {out / 'sda' / 'report.html'} and {out / 'plier' / 'report.html'}.")
    say(f"The tables are beside them, and the input files are in {out / 'data'}.")
    return out
