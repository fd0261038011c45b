"""Every feature as a whole command, and twice in Python: the first call compiles, and the second is warm."""

import numpy as np
from bed_reader import to_bed

import bayesfactor as bf
from bayesfactor.io.writing import write_table
from bayesfactor.plots import style
from bayesfactor.preprocessing.prepare import prepare
from reports.common import BAYESFACTOR, clock, timed, write_gene_sets

# Individuals, genes, networks and variants. Every size has three tissues.
SIZES = {"small": (100, 1000, 8, 5000), "typical": (300, 5000, 25, 30_000), "large": (900, 16_700, 50, 100_000)}
SEED = 1001
LONG = 30  # seconds past which compilation hardly counts, so that a second call is not worth its time


def write_inputs(folder, individuals, genes, networks, variants):
    panel = bf.datasets.simulate_genotypes(individuals, variants, 20, family_size=2, seed=SEED)
    scores = bf.datasets.simulate_scores(panel, networks, seed=SEED).scores
    cohort = bf.datasets.simulate_cohort(genes=genes, networks=networks, scores=scores, missing=0.1, seed=SEED)
    for name, table in cohort.tables().items():
        write_table(table, folder / f"{name}.tsv")
    write_gene_sets(cohort.gene_sets(decoys=genes // 10), folder / "sets.gmt")
    labels = {"sid": panel.variants.index, "chromosome": panel.variants["chrom"], "bp_position": panel.variants["pos"]}
    to_bed(folder / "panel.bed", panel.dosages.T.to_numpy(copy=True), {"iid": scores.index, **labels})
    return {name: folder / f"{name}.tsv" for name in cohort.tables()}


def jobs(folder, files, refits):
    """Each feature's name, command and call. Later ones use what earlier ones made."""
    sets, bed, blood, tissues = folder / "sets.gmt", folder / "panel.bed", files["blood"], list(files.values())
    sda, plier, out = folder / "sda", folder / "plier", ["--out", folder / "out.tsv"]
    data, runs = bf.read_expression(files), []
    yield "start-up", ["--help"], None
    yield "read", None, lambda: bf.read_expression(files)
    yield "preprocess", None, lambda: prepare(data, normalize="quantile")
    yield "SDA", ["sda", *tissues, "--out", sda], lambda: runs.append(bf.fit_sda(data, seed=1))
    yield "PLIER", ["plier", blood, "--gene-sets", sets, "--out", plier], lambda: bf.fit_plier(blood, sets)
    yield "save", None, lambda: runs[0].save(folder / "second", overwrite=True)
    yield "load", None, lambda: bf.load(sda)
    fit, other = bf.load(sda), bf.load(plier)
    yield "consensus", ["combine", sda, folder / "second", "--out", folder / "both"], lambda: bf.combine([fit, runs[0]])
    yield "project, SDA", ["project", sda, *tissues, *out], lambda: fit.project(data)
    yield "project, PLIER", ["project", plier, blood, *out], lambda: other.project(blood)
    yield "scan", ["scan", sda, "--genotypes", bed], lambda: bf.scan(fit, bed)
    yield "enrich", ["enrich", sda, "--gene-sets", sets], lambda: bf.enrich(fit, sets)
    yield "check, SDA", ["check", sda], lambda: bf.check(fit)
    yield "check, PLIER", ["check", plier, "--refits", refits], lambda: bf.check(other, refits=refits)
    hits, page = bf.association.load_scan(sda), folder / "page.png"
    command = ["plot", "component", sda, "C3", "--out", page]
    yield "plot", command, lambda: bf.plots.component(fit, "C3", scan=hits).savefig(page)
    yield "report", ["report", sda], lambda: bf.write_report(sda)


def measure(size, folder):
    for name, command, call in jobs(folder, write_inputs(folder, *SIZES[size]), 20 if size == "large" else 100):
        cost = timed([*BAYESFACTOR, *command, "--overwrite"])[:2] if command else (np.nan, np.nan)
        with style.detached():
            first = clock(call)[1] if call else np.nan
            warm = clock(call)[1] if first < LONG else np.nan
        yield {"feature": name, "command": cost[0], "GB": cost[1], "first call": first, "warm": warm}
