"""PLIER on whole blood and on simulated mixtures: python -m reports.plier_blood.run [STUDY...]"""

import sys
import tempfile
import time
import warnings
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.decomposition import NMF, PCA, SparsePCA
from sklearn.exceptions import ConvergenceWarning

import bayesfactor as bf
from reports.common import BAYESFACTOR, SHARED, clock, markdown, timed, write_gene_sets

BLOOD = bf.datasets.whole_blood()
R_SCORES = SHARED / "data/whole_blood/r_plier_B.tsv.gz"
SEEDS = range(5)
NOISES = (0.2, 0.4, 0.6)


def r_scores():
    """R PLIER's result with its defaults, where the reference data are at hand."""
    return pd.read_csv(R_SCORES, sep="\t", index_col=0).T if R_SCORES.exists() else pd.DataFrame()


def best_spearman(scores, proportions, signed=True):
    """For each cell type, its best correlation with any factor. The paper scores its baselines in this way."""
    scores = scores.loc[proportions.index, scores.std() > 0]
    correlation = np.corrcoef(scores.rank().T, proportions.rank().T)[: scores.shape[1], scores.shape[1] :]
    return pd.Series((correlation if signed else np.abs(correlation)).max(0), proportions.columns)


def baselines(expression, markers, proportions, count):
    """Each with `count` factors. PCA and sparse PCA have no sign, so either one counts."""
    z = stats.zscore(expression.T.to_numpy(), ddof=1)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        methods = {
            "NMF": NMF(count, init="nndsvda", max_iter=1000, random_state=0).fit_transform(expression.T.clip(lower=0)),
            "Sparse PCA": SparsePCA(count, method="cd", max_iter=30, random_state=0).fit_transform(z),
            "PCA": PCA(count, random_state=0).fit_transform(z),
            "Marker means": np.array([z[:, expression.index.isin(own)].mean(1) for own in markers.values()]).T,
        }
    return {
        name: best_spearman(pd.DataFrame(scores, expression.columns), proportions, "PCA" not in name)
        for name, scores in methods.items()
    }


def compare(expression, sets, markers, proportions, seeds):
    """Methods x cell types."""
    fits = [bf.fit_plier(expression, sets, seed=seed) for seed in seeds]
    count = fits[0].settings["components"]
    rows = {
        "PLIER": pd.DataFrame([best_spearman(fit.scores, proportions) for fit in fits]).median(),
        "PLIER, no sets": best_spearman(bf.fit_plier(expression, components=count).scores, proportions),
    }
    return pd.DataFrame(rows | baselines(expression, markers, proportions, count)).T


def quality():
    fits, theirs = [bf.fit_plier(BLOOD.expression, BLOOD.gene_sets, seed=seed) for seed in range(20)], r_scores()
    table = pd.DataFrame(
        {
            "k": [len(fit.components) for fit in fits],
            "Spearman": [best_spearman(fit.scores, BLOOD.proportions).mean() for fit in fits],
            "confident": [fit.summary()["confident"].sum() for fit in fits],
            "iterations": [len(fit.history) for fit in fits],
            "median r with R's LVs": [
                np.median([fit.scores.corrwith(own).max() for _, own in theirs.items()]) for fit in fits
            ],
        }
    )
    print(markdown(table[:5].reset_index(names="seed")), table.describe().loc[["min", "50%", "max"]], sep="\n")


def null():
    expression, sets = bf.read_expression(BLOOD.expression), BLOOD.gene_sets
    genes, p, confident = expression.indexes["gene"], [], []
    for seed in range(20):
        other = dict(zip(genes, np.random.default_rng(seed).permutation(genes), strict=True))
        permuted = {name: [other[gene] for gene in own if gene in other] for name, own in sets.items()}
        fit = bf.fit_plier(expression, permuted, components=30, seed=seed)
        p.append(fit.gene_sets["p"])
        confident.append(int(fit.summary()["confident"].sum()))
    pooled, shares = pd.concat(p), [(own < 0.05).mean() for own in p]
    print(
        f"{len(pooled)} p-values, mean {pooled.mean():.3f}:",
        *(f"{(pooled < a).mean():.1%} < {a}" for a in (0.05, 0.01)),
    )
    print(f"Single fits: {min(shares):.0%} to {max(shares):.0%} below 0.05. Confident in each: {confident}")


def speed():
    with tempfile.TemporaryDirectory() as folder:
        table, sets = Path(folder) / "expression.tsv.gz", Path(folder) / "sets.gmt"
        BLOOD.expression.to_csv(table, sep="\t", float_format="%.6g")
        write_gene_sets(BLOOD.gene_sets, sets)
        command = [*BAYESFACTOR, "plier", table, "--gene-sets", sets, "--out", folder]
        costs = [timed([*command, "--overwrite"]) for _ in SEEDS]
    print("Command:", *(f"{cost.seconds:.2f}" for cost in costs), f"s, {max(cost.gigabytes for cost in costs):.2f} GB")
    expression, sets = bf.read_expression(BLOOD.expression), BLOOD.gene_sets
    bf.fit_plier(expression, sets)
    start = time.process_time()
    seconds = [clock(bf.fit_plier, expression, sets, seed=seed)[1] for seed in SEEDS]
    print("Warm fit:", *(f"{own:.2f}" for own in seconds), f"s, {(time.process_time() - start) / 5:.2f} CPU s each")


def figure():
    blood = compare(BLOOD.expression, BLOOD.gene_sets, BLOOD.markers, BLOOD.proportions, SEEDS)
    if len(theirs := r_scores()):
        blood.loc["R PLIER"] = best_spearman(theirs, BLOOD.proportions)
    print(markdown(blood.assign(mean=blood.mean(axis=1)).round(3).reset_index(names="method")))
    rows = {}
    for noise, seed in product(NOISES, SEEDS):
        truth = bf.datasets.simulate_mixtures(noise=noise, seed=seed)
        markers = {name: truth.gene_sets[name] for name in truth.proportions}
        rows[noise, seed] = compare(truth.expression, truth.gene_sets, markers, truth.proportions, [0]).mean(axis=1)
    by_noise = pd.DataFrame(rows).T.groupby(level=0)
    mean, error = by_noise.mean(), by_noise.sem()
    print(markdown((mean.map("{:.3f}".format) + error.map(" ± {:.3f}".format)).T.reset_index(names="method")))

    drawing, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), width_ratios=(2.2, 1), layout="constrained")
    colours = ["#0072B2", "#56B4E9", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#555555"]
    blood.T.plot.bar(ax=left, color=colours, width=0.8, rot=20, ylim=(0, 1), legend=False)
    left.set(ylabel="Best Spearman correlation", title="Whole blood against CyTOF, 35 samples")
    mean.plot(ax=right, yerr=error, color=colours, marker="o", markersize=4, ylim=(0, 1), legend=False)
    right.set(xlabel="Noise (log2 units)", ylabel="Mean over cell types", title="Simulated mixtures", xticks=NOISES)
    drawing.legend(*left.get_legend_handles_labels(), loc="outside upper center", ncols=7, frameon=False)
    for axes in (left, right):
        axes.spines[["top", "right"]].set_visible(False)
    drawing.savefig(Path(__file__).with_name("figure_1c.png"), dpi=90)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (quality, null, speed, figure)}
    with bf.quiet():
        for name in sys.argv[1:] or studies:
            studies[name]()
