"""How SDA's cost follows the shape of the data."""

from pathlib import Path

import anndata
import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bayesfactor as bf
from bayesfactor.sda import births, tensor
from bayesfactor.sda.state import Samples
from bayesfactor.sda.step import step
from reports.common import BAYESFACTOR, clock, timed

BASE = {"individuals": 300, "genes": 3000, "tissues": 3}
FACTORS = (1, 3, 10)


def _fastest(call):
    return min(clock(lambda: jax.block_until_ready(call()))[1] for _ in range(3))


def _iteration(individuals, genes, tissues, missing, components):
    """Necessary operations: two products with the data, and for each tissue G X, X X' and half a G X for the sweep."""
    rng, square = np.random.default_rng(0), jax.numpy.ones((3000, 3000))
    context, individual = np.nonzero(rng.random((tissues, individuals)) >= missing)
    values = rng.standard_normal((len(context), genes), dtype=np.float32)
    data = tensor.layout([Samples(values, individual, context, np.arange(tissues)[:, None])], individuals, 0.1).load()
    posterior = step(data, births.at_random(jax.device_get(data.views), components, 0, rng))[0]
    seconds, limit = _fastest(lambda: step(data, posterior)), 54 / _fastest(lambda: square @ square)
    rate = (4 * values.size + 5 * components * genes * tissues) * components / seconds / 1e9
    return {"seconds": seconds, "GFLOP/s": rate, "JAX's product": limit, "share": rate / limit}


def iterations(_):
    for shape in (
        (845, 18_409, 3, 0, 1000),
        (845, 18_409, 3, 0, 256),
        (20_000, 15_000, 1, 0, 64),
        (800, 20_000, 49, 2 / 3, 64),
    ):
        yield {"individuals, genes, tissues": shape[:3], "components": shape[4], **_iteration(*shape)}


def _command(folder, *options, **design):
    cohort = bf.datasets.simulate_cohort(**{"networks": 20, "seed": 1001, **design})
    data, truth = cohort.expression, cohort.scores
    samples = pd.DataFrame({"donor": data["individual"], "tissue": data["context1"]}, data.indexes["sample"])
    anndata.AnnData(data.to_numpy(), samples, pd.DataFrame(index=data.indexes["gene"])).write_h5ad(folder / "a.h5ad")
    reading = [folder / "a.h5ad", "--individual", "donor", "--context", "tissue"]
    cost = timed([*BAYESFACTOR, "sda", *reading, *options, "--out", folder / "fit", "--overwrite"])
    scores = bf.load(folder / "fit").scores
    found = sum(scores.corrwith(own).abs().max() > 0.6 for _, own in truth.items())
    figures = {"data GB": data.nbytes / 1e9, "command": cost.seconds, "GB": cost.gigabytes}
    return figures | {"found": f"{found} of {truth.shape[1]}", "components": scores.shape[1]}


def curves(folder):
    base = _command(folder, **BASE)
    table = pd.DataFrame(
        {"axis": axis, "times": factor, **(_command(folder, **BASE | {axis: size * factor}) if factor > 1 else base)}
        for axis, size in BASE.items()
        for factor in FACTORS
    )
    figure = Figure((6.4, 2.8), layout="constrained")
    for axes, column, label in zip(figure.subplots(1, 2), ("command", "GB"), ("Seconds", "Peak GB"), strict=True):
        for (axis, own), colour in zip(table.groupby("axis"), ("#0072B2", "#E69F00", "#009E73"), strict=True):
            axes.plot(own["times"], own[column], "o-", color=colour, label=axis)
        axes.set(xlabel="Times the base size", ylabel=label, xticks=FACTORS, ylim=(0, 1.1 * table[column].max()))
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(Path(__file__).with_name("curves.png"), dpi=100)
    return table


def awkward(folder):
    designs = {
        "20 individuals x 20,000 genes x 3": {"individuals": 20, "genes": 20_000, "networks": 3, "effect": 1.5},
        "20,000 cells x 15,000 genes": {"individuals": 20_000, "genes": 15_000, "tissues": 1, "networks": 48},
        "800 x 20,000 x 49, two thirds missing": {"individuals": 800, "genes": 20_000, "tissues": 49, "missing": 2 / 3},
    }
    for name, design in designs.items():
        yield {"shape": name, **_command(folder, "--components", 50, **design)}
