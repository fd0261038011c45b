"""Simulate expression from the SDA model, with the truth kept beside it."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.io.samples import assemble

TISSUES = ("adipose", "blood", "skin")


class Cohort(NamedTuple):
    expression: xr.DataArray  # as `read_expression` returns it
    scores: pd.DataFrame  # individuals x components: the networks, then the confounders
    loadings: pd.DataFrame  # genes x components
    context_scores: pd.DataFrame  # contexts x components

    def tables(self) -> dict[str, pd.DataFrame]:
        """Each tissue's genes x individuals table."""
        tissues = self.expression.groupby("context1")
        return {
            str(name): pd.DataFrame(own.to_numpy().T, own.indexes["gene"], own["individual"].to_numpy())
            for name, own in tissues
        }

    def gene_sets(self, *, decoys: int = 50, coverage: float = 0.7, seed: int = 0) -> dict[str, list[str]]:
        """For each network a set with `coverage` of its genes and as many wrong ones, then random sets."""
        # A stream of its own: with the cohort's, a decoy could repeat a network's draw of genes.
        rng, genes, sets = np.random.default_rng([seed, 1]), self.loadings.index.to_numpy(), {}
        for name in self.loadings.filter(like="network"):
            member = self.loadings[name].to_numpy() != 0
            count = min(round(coverage * member.sum()), (~member).sum())
            sets[f"{name}_set"] = [*rng.choice(genes[member], count, False), *rng.choice(genes[~member], count, False)]
        sizes = np.minimum(rng.integers(15, 150, decoys), len(genes) // 2)
        return sets | {f"decoy{index + 1}": list(rng.choice(genes, size, False)) for index, size in enumerate(sizes)}


def simulate_cohort(
    individuals: int = 200,
    genes: int = 1000,
    tissues: int | Sequence[str] = TISSUES,
    *,
    networks: int = 8,
    confounders: int = 2,
    times: Sequence[float] = (),
    network_sizes: tuple[int, int] = (15, 80),
    effect: float = 0.5,
    missing: float = 0.0,
    scores: pd.DataFrame | None = None,
    gene_prefix: str = "gene",
    seed: int = 0,
) -> Cohort:
    """Sparse networks, each active in some tissues, and dense confounders, each in one, under unit noise.

    effect      the standard deviation of a network's loadings
    times       a second context axis, along which each component rises and falls
    missing     the share of samples that are left out
    scores      individual scores to plant, such as another cohort's for a linked view, or ones driven by genotypes
    """
    rng, count = np.random.default_rng(seed), networks + confounders
    tissues = [f"tissue{index + 1}" for index in range(tissues)] if isinstance(tissues, int) else list(tissues)
    names = [f"network{index + 1}" for index in range(networks)] + [
        f"confounder{index + 1}" for index in range(confounders)
    ]
    people = pd.Index([f"person{index + 1}" for index in range(individuals)]) if scores is None else scores.index
    planted = rng.standard_normal((len(people), count))
    if scores is not None:
        planted[:, : scores.shape[1]] = scores.to_numpy()[:, :count]

    loadings, activity = np.zeros((genes, count)), np.zeros((len(tissues), count))
    for component in range(count):
        sparse = component < networks
        size = min(int(rng.integers(*network_sizes, endpoint=True)), genes) if sparse else round(0.6 * genes)
        loadings[rng.choice(genes, size, False), component] = rng.normal(0, effect if sparse else 0.3, size)
        active = rng.choice(len(tissues), rng.integers(1, len(tissues) + 1) if sparse else 1, False)
        activity[active, component] = rng.uniform(0.7, 1.3, len(active))
    axes = {"tissue": tissues}
    if len(times):
        course = 0.2 + np.exp(-((np.linspace(0, 1, len(times))[:, None] - rng.random(count)) ** 2) / 0.15)
        activity = (activity[:, None] * course).reshape(-1, count)
        axes["time"] = [f"{time:g}" for time in times]
    contexts = np.array(list(product(*axes.values())))

    measured = rng.random((len(contexts), len(people))) >= missing
    measured[rng.integers(len(contexts), size=len(people)), np.arange(len(people))] |= ~measured.any(0)
    context, person = np.nonzero(measured)
    values = rng.standard_normal((len(person), genes), dtype=np.float32)
    values += (planted[person] * activity[context]).astype(np.float32) @ loadings.T.astype(np.float32)
    gene_ids = pd.Index([f"{gene_prefix}{index + 1}" for index in range(genes)], name="gene")
    samples = [":".join([people[n], *contexts[t]]) for n, t in zip(person, context, strict=True)]
    return Cohort(
        assemble(values, samples, gene_ids, people[person], dict(zip(axes, contexts[context].T, strict=True))),
        pd.DataFrame(planted, people, names),
        pd.DataFrame(loadings, gene_ids, names),
        pd.DataFrame(activity, [" / ".join(levels) for levels in contexts], names),
    )
