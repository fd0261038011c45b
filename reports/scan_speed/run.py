"""Time the scan beside GEMMA and PLINK 2, and against the machine's matrix-product rate.

python -m reports.scan_speed.run [gemma] [plink] [scaling] [formats] [--folder DIR]
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed

import bayesfactor as bf
from reports.common import BAYESFACTOR, SHARED, clock, markdown, timed

PEOPLE, PHENOTYPES, PIECE = 800, 236, 50_000


def make_cohort(folder, variants, missing, count=PEOPLE):
    """Sibling pairs with LD. One simulated chromosome is reused, with the families shuffled each time."""
    prefix, rng = folder / f"cohort_{count}_{variants}_{missing}", np.random.default_rng(0)
    if Path(f"{prefix}.bed").exists():
        return prefix
    panel = bf.datasets.simulate_genotypes(count, PIECE, 1, family_size=2, missing=missing)
    people, calls = panel.dosages.columns, np.nan_to_num(panel.dosages.to_numpy(), nan=-127).astype(np.int8)
    scores = bf.datasets.simulate_scores(panel, PHENOTYPES, causal=25, explained=0.1, heritability=0.4).scores
    scores.rename_axis("IID").to_csv(folder / f"scores_{count}.tsv", sep="\t")
    with open(f"{prefix}.bed", "wb") as bed, open(f"{prefix}.bim", "w") as bim:  # noqa: PTH123
        for chrom in range(1, variants // PIECE + 1):
            order = np.arange(count) if chrom == 1 else rng.permutation(np.arange(count).reshape(-1, 2)).ravel()
            to_bed(folder / "piece.bed", calls.take(order, 1).T)
            bed.write((folder / "piece.bed").read_bytes()[3 * (chrom > 1) :])
            bim.writelines(f"{chrom}\t{name}_{chrom}\t0\t{pos}\tA\tG\n" for name, pos in panel.variants["pos"].items())
    Path(f"{prefix}.fam").write_text("".join(f"0 {person} 0 0 0 -9\n" for person in people))
    return prefix


def scan(folder, phenotypes, genotypes, *options):
    command = ["scan", phenotypes, "--genotypes", genotypes, "--out", folder / "hits.tsv", "--overwrite", *options]
    return timed([*BAYESFACTOR, *command])


def product_rate():
    square = np.ones((3000, 3000), np.float32)
    return 2 * 3000**3 / min(clock(np.matmul, square, square)[1] for _ in range(5)) / 1e9


def gemma(folder):
    """GEMMA scans one phenotype a run, so its time for all is 236 times that of one, plus the kinship."""
    mouse, rng = SHARED / "data/mouse/mouse_hs1940", np.random.default_rng(0)
    cd8 = pd.read_csv(mouse.with_name("cd8.tsv"), sep="\t", index_col=0)["cd8"].dropna()
    table = pd.DataFrame(cd8.to_numpy()[:, None] * rng.random(PHENOTYPES) + rng.normal(size=(len(cd8), PHENOTYPES)))
    table.set_axis(cd8.index).add_prefix("P").to_csv(folder / "mouse.tsv", sep="\t")
    common = ["gemma", "-bfile", mouse, "-outdir", folder, "-o", "gemma"]
    kinship = timed([*common, "-gk", 1]).seconds
    one = timed([*common, "-k", folder / "gemma.cXX.txt", "-lmm", 1]).seconds
    peer = kinship + PHENOTYPES * one
    for choice in ("genome", "auto"):
        ours = scan(folder, folder / "mouse.tsv", f"{mouse}.bed", "--kinship", choice).seconds
        yield {
            "kinship": choice,
            "GEMMA, one (s)": one,
            "GEMMA, all (s)": round(peer),
            "ours": ours,
            "ratio": peer / ours,
        }


def plink(folder):
    """Both report only the tests with p <= 1e-4."""
    for missing in (0.01, 0):
        prefix = make_cohort(folder, 200_000, missing)
        options = ["--glm", "allow-no-covars", "--pfilter", 1e-4, "--threads", 2, "--out", folder / "plink"]
        bf.association.export_scores(folder / f"scores_{PEOPLE}.tsv", folder / "plink.txt", "plink", overwrite=True)
        peer = timed(["plink2", "--bfile", prefix, "--pheno", folder / "plink.txt", *options]).seconds
        for choice in ("none", "auto"):
            ours = scan(folder, folder / f"scores_{PEOPLE}.tsv", f"{prefix}.bed", "--kinship", choice).seconds
            yield {"missing": missing, "kinship": choice, "PLINK 2 (s)": peer, "ours (s)": ours, "ratio": peer / ours}


def scaling(folder):
    """The necessary operations are the rotation of each variant and its product with each phenotype.

    The rate of the added variants leaves out the fixed costs: imports, the kinship and its eigenvectors.
    """
    limit = product_rate()
    for people, sizes in ((PEOPLE, (100_000, 1_000_000)), (3 * PEOPLE, (100_000, 300_000))):
        earlier = None
        for variants in sizes:
            prefix = make_cohort(folder, variants, 0.01, people)
            seconds, gigabytes, _ = scan(folder, folder / f"scores_{people}.tsv", f"{prefix}.bed")
            needed = np.array([2 * people * (people + PHENOTYPES) * variants / 1e9 / limit, seconds])
            shares = {"share": np.divide(*needed), "of added": "" if earlier is None else np.divide(*needed - earlier)}
            yield {"people": people, "variants": variants, "s": seconds, "GB": gigabytes, "limit": limit, **shares}
            earlier = needed


def formats(folder):
    prefix = make_cohort(folder, 100_000, 0.01)
    exports = {"pgen": ["--make-pgen"], "bgen": ["--export", "bgen-1.2", "bits=8", "id-paste=iid"]}
    exports |= {"bcf": ["--export", "bcf", "id-paste=iid"], "vcf.gz": ["--export", "vcf", "bgz", "id-paste=iid"]}
    for ending, options in exports.items():
        subprocess.run(
            ["plink2", "--bfile", prefix, *options, "--out", folder / "copy"], check=True, capture_output=True
        )
        seconds, gigabytes, _ = scan(folder, folder / f"scores_{PEOPLE}.tsv", folder / f"copy.{ending}")
        yield {"work": ending, "s": seconds, "GB": gigabytes}
    seconds, gigabytes, _ = scan(folder, folder / f"scores_{PEOPLE}.tsv", f"{prefix}.bed", "--test", "spearman")
    yield {"work": "bed, Spearman", "s": seconds, "GB": gigabytes}


if __name__ == "__main__":
    studies = {study.__name__: study for study in (gemma, plink, scaling, formats)}
    parser = argparse.ArgumentParser()
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--folder", help="keep the simulated files here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, bf.quiet():
        for name in arguments.studies:
            print(
                f"## {name}\n\n{markdown(pd.DataFrame(studies[name](Path(arguments.folder or scratch))))}\n", flush=True
            )
