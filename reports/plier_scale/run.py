"""PLIER at the sizes of a cohort, of GTEx and of a compendium: python -m reports.plier_scale.run [STUDY...]"""

import os
import sys
import tempfile
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd

import bayesfactor as bf
from reports.common import BAYESFACTOR, SHARED, clock, markdown, timed, write_gene_sets

BLOCK = 1000


def simulate(folder, samples, genes, gene_sets, planted, confounders):
    """Write data.h5ad and sets.gmt a block at a time, and return the planted sets' scores."""
    truth = bf.datasets.simulate_pathways(2, genes, gene_sets, planted=planted, confounders=confounders, effect=0.7)
    write_gene_sets(truth.gene_sets, folder / "sets.gmt")
    rng, loadings, names = np.random.default_rng(0), truth.loadings.to_numpy(), [f"s{n}" for n in range(samples)]
    scores = rng.standard_normal((samples, loadings.shape[1]), dtype=np.float32)
    axes = {"obs": pd.DataFrame(index=names), "var": pd.DataFrame(index=list(truth.loadings.index))}
    anndata.AnnData(**axes).write_h5ad(folder / "data.h5ad")
    with h5py.File(folder / "data.h5ad", "a") as root:
        values = root.create_dataset("X", (samples, len(loadings)), np.float32)
        values.attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
        for first in range(0, samples, BLOCK):
            signal = scores[first : first + BLOCK] @ loadings.T
            values[first : first + BLOCK] = signal + rng.standard_normal(signal.shape, dtype=np.float32)
    return pd.DataFrame(scores, names, truth.loadings.columns).iloc[:, :planted]


def fit(folder, truth, components, *options):
    """The whole command's cost, and how many planted sets it recovered."""
    out, before = folder / f"fit{''.join(options)}", os.times()
    inputs = [folder / "data.h5ad", "--gene-sets", folder / "sets.gmt", "--components", components]
    cost = timed([*BAYESFACTOR, "plier", *inputs, "--out", out, *options])
    result, processor = bf.load(out), sum(os.times()[2:4]) - sum(before[2:4])
    correlation = np.corrcoef(truth.T, result.scores.T)[: truth.shape[1], truth.shape[1] :]
    nearest = result.summary().iloc[correlation.argmax(1)]
    found = (correlation.max(1) > 0.8) & (nearest["best_gene_set"] == truth.columns) & nearest["confident"]
    row = {
        "genes x samples": f"{len(result.loadings):,} x {len(truth):,}",
        "sets": len(result.set_weights),
        "k": components,
        "streamed": "expression" not in result.prepared,
        "seconds": cost.seconds,
        "CPU seconds": processor,
        "GB": cost.gigabytes,
        "iterations": len(result.history),
        "converged": result.converged,
        "scores found": f"{(correlation.max(1) > 0.8).sum()} of {truth.shape[1]}",
        "also named and confident": found.sum(),
    }
    print(markdown(pd.DataFrame([row])), flush=True)
    return result


def cohort(folder):
    source = SHARED / "data/whole_blood"
    genes = bf.read_expression(source / "expression.tsv.gz").indexes["gene"][:11_400]
    truth = simulate(folder, 922, genes, bf.read_gene_sets(sorted(source.glob("*.gmt"))), 100, 20)
    fit(folder, truth, 150, "--min-set-size=1")


def gtex(folder):
    fit(folder, simulate(folder, 17_400, 21_600, 4000, 280, 40), 412)


def compendium(folder):
    fit(folder, simulate(folder, 200_000, 6750, 1000, 70, 10), 100)


def agreement(folder):
    truth = simulate(folder, 20_000, 6750, 1000, 70, 10)
    streamed, held = (fit(folder, truth, 100, option) for option in ("--stream", "--no-stream"))
    for name in ("scores", "loadings"):
        first, second = getattr(streamed, name), getattr(held, name)
        print(f"{name}: largest difference {(first - second).abs().max(axis=None) / second.abs().max(axis=None):.1e}")
    print("same links:", streamed.gene_sets.iloc[:, :2].equals(held.gene_sets.iloc[:, :2]))


def rate(_):
    """An iteration's useful work per second at GTEx's size, beside a plain square product's."""
    import jax
    from scipy import sparse
    from threadpoolctl import threadpool_limits

    from bayesfactor.plier import covariance, lasso, solver

    rng, genes, count = np.random.default_rng(0), 21_600, 412
    rows, square = (rng.standard_normal(shape, dtype=np.float32) for shape in ((500, genes), (4096, 4096)))
    square = jax.device_put(square)
    factors = covariance.accumulate([rows], genes, genes)
    sets = lasso.design(
        sparse.random_array((4000, genes), density=0.003, rng=0).ceil().tocsr().astype("f"), np.ones(4000)
    )
    problem = solver.Problem(jax.device_put(factors), covariance.total_squares(factors), sets, 0.7, 0)
    start = np.maximum(rows[:count], 0) / 10, solver.Penalties(70.0, 140.0, 0.0), np.zeros((count, 4000), np.float32)
    state, products, steps = solver.init(problem, *start), [], []
    with threadpool_limits(1, "blas"):
        for _ in range(6):
            products.append(clock(lambda: (square @ square).block_until_ready())[1])
            (state, _), seconds = clock(solver.step, problem, state)
            steps.append(seconds)
    work = 2 * count * genes * (genes + (3 + solver.LOADING_SWEEPS) * count)
    own, machine = work / min(steps) / 1e9, 2 * 4096**3 / min(products) / 1e9
    print(
        f"An iteration takes {min(steps):.2f} s: {own:.0f} GFLOP/s, {own / machine:.0%} of a product's {machine:.0f}."
    )


if __name__ == "__main__":
    studies = {study.__name__: study for study in (cohort, agreement, compendium, rate, gtex)}
    for name in sys.argv[1:] or studies:
        with tempfile.TemporaryDirectory() as scratch, bf.quiet():
            studies[name](Path(scratch))
