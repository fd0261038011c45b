"""How many planted networks SDA finds, beside its peers. Parts: peers, stress, noise, original, clustering."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bayesfactor as bf
from bayesfactor.fitting.consensus import cluster
from reports import planted
from reports.common import SHARED, clock, markdown
from tests.truth import match

COHORT = planted.generator()
SMALL = COHORT.SIZES["small"]
SEEDS = range(1001, 1011)
SLOW_SEEDS = SEEDS[:3]  # mofapy2 takes a minute for each
PEERS = {"mofapy2": planted.mofa_scores, "FastICA": planted.fast_ica, "PCA": planted.pca}


def fitted(cohort, **options):
    with bf.quiet():
        fit = bf.fit_sda(planted.tables(cohort), **options)
    return planted.judge(cohort, fit.scores, fit.pip)


def peers():
    rows, calls = [], []
    for seed in SEEDS:
        cohort = COHORT.plant(SMALL, seed, 0.1)
        figures, pips = fitted(cohort)
        calls.append(pips)
        rows += [{"method": "SDA, defaults", **figures}]
        rows += [{"method": "SDA, --start random, 40", **fitted(cohort, start="random", components=40)[0]}]
        for name, method in PEERS.items():
            if name != "mofapy2" or seed in SLOW_SEEDS:
                rows += [{"method": f"{name}, 40", **planted.judge(cohort, method(planted.tables(cohort), 40))[0]}]
        if seed in SLOW_SEEDS:
            rows += [{"method": "SDA, defaults, on mofapy2's seeds", **figures}]
    print(markdown(pd.DataFrame(rows).groupby("method", sort=False).mean().reset_index()))
    calibration(*map(np.concatenate, zip(*calls, strict=True)))


def calibration(pip, real):
    table = pd.DataFrame({"pip": pip, "real": real}).groupby(np.minimum(pip * 10, 9).astype(int))
    mean, error = table.mean(), 1.96 * table["real"].sem()
    figure = Figure(figsize=(3.6, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    axes.errorbar(mean["pip"], mean["real"], error, fmt="o", color="#0072B2", markersize=4)
    axes.set(xlabel="Mean PIP in bin", ylabel="Share truly in the network (95% CI)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(Path(__file__).with_name("calibration.png"), dpi=110)


def heavy_tailed(seed):
    """The same cohort, with its noise rescaled to be Student's t on 3 degrees of freedom."""
    cohort, rng = COHORT.plant(SMALL, seed, 0.1), np.random.default_rng(seed)
    # The generator does not return its tissue scores, but least squares recovers them almost exactly.
    gram = (cohort.scores.T @ cohort.scores) * (cohort.loadings @ cohort.loadings.T)
    activity = np.linalg.solve(
        gram, np.einsum("nc,tnl,cl->ct", cohort.scores, cohort.expression, cohort.loadings, optimize=True)
    )
    signal = (cohort.scores * activity.T[:, None]) @ cohort.loadings
    return cohort._replace(expression=signal + (cohort.expression - signal) / np.sqrt(rng.chisquare(3, signal.shape)))


def stress():
    cases = {
        "a third of the samples missing": lambda seed: COHORT.plant(SMALL, seed, 1 / 3),
        "Student's t noise, 3 degrees of freedom": heavy_tailed,
        "12 tissues, a third missing": lambda seed: COHORT.plant((300, 2000, 12, 20, 9), seed, 1 / 3),
        "100 individuals x 5,000 genes": lambda seed: COHORT.plant((100, 5000, 3, 20, 9), seed, 0.1),
        "1,000 individuals x 600 genes": lambda seed: COHORT.plant((1000, 600, 2, 20, 9), seed, 0.1),
    }
    rows = [{"case": name, **fitted(plant(seed))[0]} for name, plant in cases.items() for seed in SEEDS[:3]]
    print(markdown(pd.DataFrame(rows).groupby("case", sort=False).mean().reset_index()))


def noise():
    counts = [fitted(COHORT.plant(COHORT.SIZES["noise"], seed))[0]["spurious"] for seed in SEEDS]
    print("Components in pure noise:", counts)


def original():
    """The example of the original SDA program, against its saved output."""
    folder = SHARED / "data/sda_binary"
    with bf.quiet():
        fit = bf.fit_sda(pd.DataFrame(np.loadtxt(folder / "simulated.data").T))
    theirs, truth = (pd.DataFrame(np.loadtxt(folder / name)).rename(index=str) for name in ("it200/A", "true_A"))
    called = fit.pip[match(truth, fit.scores)["component"]].to_numpy() > 0.5
    real = np.loadtxt(folder / "true_X").T != 0
    print(f"{len(fit.components)} components, least |r| {match(theirs, fit.scores)['r'].min():.3f}.")
    print(f"Gene recall {called[real].mean():.2f}, FDR {1 - real[called].mean():.3f}.")


def clustering():
    rng = np.random.default_rng(SEEDS[0])
    shared = rng.standard_normal((1000, 845))
    clusters, seconds = clock(cluster, [shared + 0.5 * rng.standard_normal(shared.shape) for _ in range(10)])
    print(f"10 runs of 1,000 components gave {len(clusters)} clusters in {seconds:.1f} s.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, stress, noise, original, clustering)}
    for name in sys.argv[1:] or parts:
        parts[name]()
