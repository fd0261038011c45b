"""The trans-eQTL hotspots of the BY x RM yeast cross that SDA and its peers find. Parts: sda, peers."""

import sys

import numpy as np
import pandas as pd

import bayesfactor as bf
from reports import planted
from reports.common import clock, markdown

# The chromosome and midpoint of each hotspot's causal gene.
HOTSPOTS = {
    "OAF1": (1, 50_135),
    "AMN1": (2, 557_373),
    "LEU2": (3, 91_871),
    "MATALPHA1": (3, 200_705),
    "GPA1": (8, 114_208),
    "HAP1": (12, 648_669),
    "PHO84": (13, 24_918),
    "MKT1": (14, 468_377),
    "IRA2": (15, 175_689),
    "CIN5": (15, 383_976),
    "DIG1": (16, 463_160),
}
REACH = 50_000
SEEDS = range(1001, 1004)


def at_hotspots(scan):
    """The associations within reach of each hotspot that pass Bonferroni's threshold, strongest first."""
    hits = scan.associations.query(f"p < {scan.thresholds['bonferroni']}")
    return {
        name: hits[(hits["chrom"] == str(chrom)) & ((hits["pos"] - pos).abs() <= REACH)]
        for name, (chrom, pos) in HOTSPOTS.items()
    }


def judge(method, scores, seconds, data):
    found = at_hotspots(bf.scan(scores, data.genotypes, variants=data.markers, kinship="none"))
    best = [hits["p"].min() for hits in found.values() if len(hits)]
    figures = {"components": scores.shape[1], "hotspots": len(best), "strength": round(-np.log10(best).sum())}
    return {"method": method, **figures, "seconds": round(seconds)}, found


def sda(data):
    rows = []
    for options in ({}, {"components": 100}):
        for seed in SEEDS:
            fit, seconds = clock(bf.fit_sda, data.expression, seed=seed, **options)
            row, found = judge(f"SDA, {options or 'defaults'}, seed {seed}", fit.scores, seconds, data)
            summary = fit.summary()
            sizes = [summary["size"][hits["component"].iloc[0]] for hits in found.values() if len(hits)]
            at_cin5 = summary.loc[found["CIN5"]["component"].unique(), ["size", "active_contexts"]].to_numpy()
            described = "; ".join(f"{size} genes in {contexts}" for size, contexts in at_cin5)
            rows.append(row | {"network sizes": f"{min(sizes)} to {max(sizes)}", "components at CIN5": described})
    return rows


def peers(data):
    methods = {"PCA": (planted.pca, 96), "FastICA": (planted.fast_ica, 60), "mofapy2": (planted.mofa_scores, 60)}
    return [judge(name, *clock(method, data.expression, count), data)[0] for name, (method, count) in methods.items()]


if __name__ == "__main__":
    with bf.quiet():
        for part in sys.argv[1:] or ["sda", "peers"]:
            print(markdown(pd.DataFrame({"sda": sda, "peers": peers}[part](bf.datasets.yeast()))), flush=True)
