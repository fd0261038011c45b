"""The scan against GEMMA, PLINK 2 and scipy, its calibration in relatives, and what it finds in yeast.

python -m reports.scan_accuracy.run [peers] [relatives] [yeast]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import bayesfactor as bf
from reports.common import SHARED, markdown
from reports.scan_speed.run import make_cohort
from reports.sda_yeast.run import HOTSPOTS, at_hotspots

EXPECTED = {"HAP1": "sterol", "GPA1": "mating|pheromone", "DIG1": "mating|pheromone", "LEU2": "amino acid"}


def agreement(name, ours, theirs):
    """`theirs` has allele, beta and p, by variant."""
    ours = ours.set_index("variant")
    theirs = theirs.loc[ours.index]
    first, second = -np.log10(ours["p"]), -np.log10(theirs["p"])
    signs = np.sign(ours["beta"] * theirs["beta"]) * np.where(ours["effect_allele"] == theirs["allele"], 1, -1)
    return {
        "against": name,
        "variants": len(ours),
        "r of -log10 p": f"{first.corr(second):.6f}",
        "largest gap, top 20": (first - second)[:20].abs().max(),
        "largest gap": (first - second).abs().max(),
        "signs agree, p < 0.5": (signs[ours["p"] < 0.5] > 0).mean(),
    }


def against_plink(name, folder, scores, prefix):
    bf.association.export_scores(scores, folder / "y.txt", "plink", genotypes=f"{prefix}.bed", overwrite=True)
    # PLINK 2 refuses the extra columns of the mouse .fam, and drops the variants whose position is negative.
    fam, bim = (pd.read_csv(f"{prefix}.{ending}", sep=r"\s+", header=None, dtype=str) for ending in ("fam", "bim"))
    fam.iloc[:, :6].to_csv(folder / "a.fam", sep="\t", header=False, index=False, na_rep="NA")
    bim.replace({3: {"-9": "0"}}).to_csv(folder / "a.bim", sep="\t", header=False, index=False)
    files = [
        "--bed",
        f"{prefix}.bed",
        "--bim",
        folder / "a.bim",
        "--fam",
        folder / "a.fam",
        "--pheno",
        folder / "y.txt",
    ]
    command = ["plink2", *files, "--glm", "allow-no-covars", "--out", folder / "a"]
    subprocess.run(command, check=True, capture_output=True)
    theirs = pd.read_csv(folder / f"a.{scores.columns[0]}.glm.linear", sep="\t", index_col="ID")
    ours = bf.scan(scores, f"{prefix}.bed", kinship="none", max_p=1).associations
    return agreement(name, ours, theirs.rename(columns={"A1": "allele", "BETA": "beta", "P": "p"}))


def peers(folder):
    mouse = SHARED / "data/mouse/mouse_hs1940"
    genotypes, cd8 = bf.read_genotypes(mouse), pd.read_csv(mouse.with_name("cd8.tsv"), sep="\t", index_col=0).dropna()
    gemma = pd.read_csv(mouse.with_name("gemma_cd8.assoc.txt.gz"), sep="\t", index_col="rs")
    ours = bf.scan(cd8, genotypes, kinship="genome", max_p=1).associations
    yield agreement("GEMMA, mouse", ours, gemma.rename(columns={"allele1": "allele", "p_wald": "p"}))
    yield against_plink("PLINK 2, mouse", folder, cd8, mouse)
    prefix = make_cohort(folder, 50_000, 0.01)
    scores = pd.read_csv(folder / "scores_800.tsv", sep="\t", index_col=0).iloc[:, :1]
    yield against_plink("PLINK 2, simulated, 1% of calls missing", folder, scores, prefix)
    ours = bf.scan(cd8, genotypes, test="spearman", max_p=1).associations
    dosages = genotypes.dosages(ours["variant"], cd8.index).loc[ours["variant"]]
    theirs = pd.DataFrame(
        [tuple(stats.spearmanr(row, cd8["cd8"])) for row in dosages.to_numpy()], dosages.index, ["beta", "p"]
    )
    yield agreement("scipy's Spearman, mouse", ours, theirs.assign(allele=ours["effect_allele"].to_numpy()))


def relatives(_):
    """100 null scores of heritability 0.6, built from the scanned variants or shared within families."""
    for name, people, variants, size, identical in (
        ("twins, 40% identical", 800, 50_000, 2, 0.4),
        ("twins, 40% identical", 400, 5000, 2, 0.4),
        ("families of five", 500, 20_000, 5, 0),
    ):
        panel = bf.datasets.simulate_genotypes(people, variants, 22, family_size=size, identical=identical, seed=11)
        rng = np.random.default_rng(11)
        common = rng.normal(size=(people, 100))[panel.families.to_numpy()]
        kinds = {
            "polygenic": bf.datasets.simulate_scores(panel, 100, causal=0, heritability=0.6, seed=11).scores,
            "by family": pd.DataFrame(
                0.6**0.5 * common + 0.4**0.5 * rng.normal(size=common.shape), panel.families.index
            ),
        }
        for kind, scores in kinds.items():
            default, plain = (bf.scan(scores, panel.genotypes(), kinship=choice) for choice in ("auto", "none"))
            yield {
                **{"cohort": name, "people": people, "variants": variants, "scores": kind},
                "inflation": f"{default.inflation.mean():.3f}",
                "sd over scores": default.inflation.std(),
                "loci": len(default.loci),
                "inflation, no kinship": plain.inflation.mean(),
            }


def yeast(_):
    data, files = bf.datasets.yeast(), SHARED / "data/yeast"
    fit, genotypes = bf.fit_sda(data.expression), bf.read_genotypes(data.genotypes, data.markers)
    scans = {choice: bf.scan(fit, genotypes, kinship=choice) for choice in ("auto", "genome", "none")}
    terms = bf.enrich(fit, obo=next(files.glob("*.obo.gz")), gaf=next(files.glob("*.gaf.gz"))).query("significant")
    print(fit.headline(), scans["auto"].headline(), f"Enrichment threshold: {terms['threshold'].iloc[0]:.2g}.\n")
    found = {choice: at_hotspots(scan) for choice, scan in scans.items()}
    for locus in HOTSPOTS:
        row = {"hotspot": locus}
        for choice in scans:
            hits = found[choice][locus]
            row[choice] = -np.log10(hits["p"].min()) if len(hits) else "missed"
            if choice == "auto":
                own = terms[terms["component"].isin(hits["component"])].sort_values("p")
        expected = own[own["name"].str.contains(EXPECTED.get(locus, "^$"))]
        for name, table in (("best term", own), ("best of the expected kind", expected)):
            row[name] = "".join(f"{term} ({p:.0e})" for term, p in table[["name", "p"]].to_numpy()[:1])
        yield row


if __name__ == "__main__":
    studies = {study.__name__: study for study in (peers, relatives, yeast)}
    with tempfile.TemporaryDirectory() as scratch, bf.quiet():
        for name in sys.argv[1:] or studies:
            print(f"## {name}\n\n{markdown(pd.DataFrame(studies[name](Path(scratch))))}\n", flush=True)
