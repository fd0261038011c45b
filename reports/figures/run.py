"""How long figures and reports take, and whether their text collides on real data.

python -m reports.figures.run [speed] [real] [--keep DIR]
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import bayesfactor as bf
from bayesfactor import plots
from bayesfactor.plots import style
from reports.common import BAYESFACTOR, SHARED, markdown, timed
from tests.plots.examples import resized
from tests.plots.layout import faults

README_PICTURE = Path(__file__).resolve().parents[2] / "docs" / "images" / "component.png"
YEAST, BLOOD = SHARED / "data" / "yeast", SHARED / "data" / "whole_blood"


def large_folder(folder):
    """250 components at the SDA paper's size, scanned. They repeat ten fitted ones, which costs a report the same."""
    panel = bf.datasets.simulate_genotypes(845, 100_000, 22)
    scores = bf.datasets.simulate_scores(panel, 8, causal=4).scores
    cohort = bf.datasets.simulate_cohort(genes=18_409, network_sizes=(30, 400), scores=scores)
    fit = resized(bf.fit_sda(cohort.expression, components=10), 250)
    genes = bf.datasets.simulate_gene_positions(cohort.loadings.index, 22)
    fit.save(folder)
    bf.scan(fit, panel.genotypes(), genes=genes).save(folder)
    bf.enrich(fit, cohort.gene_sets(), random_sets=100, out=folder)


def speed(work):
    if not (work / "large" / "enrichment.tsv").exists():
        large_folder(work / "large")
    rows, rng, count = [], np.random.default_rng(0), 10_000_000
    chrom = np.array([f"chr{number}" for number in range(1, 23)], object)[np.sort(rng.integers(22, size=count))]
    tests = pd.DataFrame({"chrom": chrom, "pos": rng.integers(1, 150_000_000, count), "p": rng.random(count)})
    for suffix in ("png", "pdf"):
        start = time.perf_counter()
        plots.manhattan(tests).figure.savefig(path := work / f"manhattan.{suffix}")
        rows.append((f"Manhattan plot of 10 million tests, as {suffix}", time.perf_counter() - start, path))
    shutil.rmtree(work / "demo", ignore_errors=True)
    page = ["plot", "component", work / "large", "C7", "--out", work / "C7.pdf", "--overwrite"]
    for name, command, path in (
        ("Report on 250 components", ["report", work / "large"], work / "large" / "report.html"),
        ("A component's page from that folder", page, work / "C7.pdf"),
        ("The demo", ["demo", "--out", work / "demo"], work / "demo" / "sda" / "report.html"),
        ("Report on the demo's SDA fit", ["report", work / "demo" / "sda"], work / "demo" / "sda" / "report.html"),
    ):
        rows.append((name, timed([*BAYESFACTOR, *command]).seconds, path))
    table = [(name, seconds, path.stat().st_size / 1e6) for name, seconds, path in rows]
    print(markdown(pd.DataFrame(table, columns=["Work", "Seconds", "MB"])))


def real_folders(work):
    if not (work / "yeast" / "enrichment.tsv").exists():
        fit = bf.fit_sda({name: YEAST / f"expr_{name}.tsv.gz" for name in ("glucose", "ethanol")}, out=work / "yeast")
        variants = pd.read_csv(YEAST / "markers.tsv.gz", sep="\t", index_col=0)
        variants = variants.assign(effect_allele="BY", other_allele="RM")
        options = {"variants": variants, "genes": YEAST / "genes.tsv.gz", "cis_window": 50_000}
        bf.scan(fit, YEAST / "genotypes.tsv.gz", **options).save(work / "yeast")
        ontology = {"obo": next(YEAST.glob("*.obo.gz")), "gaf": next(YEAST.glob("*.gaf.gz"))}
        bf.enrich(fit, random_sets=1000, out=work / "yeast", **ontology)
    if not (work / "blood" / "check.nc").exists():
        sets = [BLOOD / "blood_markers.gmt", BLOOD / "canonical_pathways.gmt"]
        bf.check(bf.fit_plier(BLOOD / "expression.tsv.gz", sets, out=work / "blood"), out=work / "blood")


def real(work):
    real_folders(work)
    yeast, scan, blood = bf.load(work / "yeast"), bf.association.load_scan(work / "yeast"), bf.load(work / "blood")
    check, cytof = bf.diagnostics.load_check(work / "blood"), BLOOD / "cytof.tsv.gz"
    hotspot = pd.read_csv(YEAST / "hotspots.tsv", sep="\t", index_col=0).loc["HAP1"]
    near = (scan.loci["chrom"] == str(hotspot["chrom"])) & ((scan.loci["pos"] - hotspot["pos"]).abs() < 50_000)
    hap1 = yeast.components[yeast.components.isin(scan.loci["component"][near])][0]  # the largest
    overviews = ("variance", "variance_by_context", "activity", "activity_patterns", "convergence", "pip_distribution")
    figures = {
        "yeast component": plots.component(yeast, hap1, scan=scan, highlight={"ERG genes": "ERG*"}),
        "yeast network": plots.network(yeast, scan=scan),
        "yeast genotypes": plots.genotypes(scan),
        "yeast qq": plots.qq(scan),
        "yeast enrichment": plots.enrichment(work / "yeast" / "enrichment.tsv"),
        "yeast top_genes": plots.top_genes(yeast, hap1, top=20, regress=True),
        **{f"yeast {name}": getattr(plots, name)(yeast) for name in overviews},
        **{f"blood {name}": getattr(plots, name)(blood) for name in ("gene_set_heatmap", "top_genes", "network")},
        **{f"blood {name}": getattr(plots, name)(blood) for name in ("variance", "convergence")},
        **{f"blood {name}": getattr(plots, name)(blood, cytof) for name in ("proportions", "proportion_scatter")},
        **{f"blood {name}": getattr(plots, name)(check) for name in ("link_frequencies", "predictive")},
        **{f"yeast {name}": plots.component(yeast, name, scan=scan) for name in yeast.components[::10]},
        **{f"blood {name}": plots.component(blood, name) for name in blood.components[::3]},
    }
    found = {name: faults(drawn) for name, drawn in figures.items()}
    print(f"{len(found)} figures. Faults:", {name: own for name, own in found.items() if own} or "none")
    for name, drawn in figures.items():
        drawn.figure.savefig(work / f"{name}.png", dpi=200)
    figures["yeast component"].savefig(README_PICTURE, dpi=160, pil_kwargs={"optimize": True})
    for name in ("yeast", "blood"):
        bf.write_report(work / name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["speed", "real"])
    parser.add_argument("--keep", metavar="DIR", help="keep the fits, figures and reports here, and reuse the fits")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, bf.quiet(), style.detached():
        for part in arguments.parts:
            {"speed": speed, "real": real}[part](Path(arguments.keep or scratch))
