"""Simulate expression for PLIER, with the truth kept beside it: mixtures of cell types, and planted pathways."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError

SET_SIZES = (20, 100)
BLOCK = 256  # samples drawn at a time


class Mixtures(NamedTuple):
    expression: pd.DataFrame  # genes x samples, on a log scale
    gene_sets: dict[str, list[str]]  # each cell type's markers, under its name, and decoys
    proportions: pd.DataFrame  # samples x cell types


class Pathways(NamedTuple):
    expression: pd.DataFrame  # genes x samples
    gene_sets: dict[str, list[str]]
    scores: pd.DataFrame  # samples x factors: the planted sets, under their names, then the confounders
    loadings: pd.DataFrame  # genes x factors


def _ids(prefix: str, count: int) -> pd.Index:
    return pd.Index([f"{prefix}{index + 1}" for index in range(count)], name=prefix)


def _random_sets(prefix: str, count: int, genes: pd.Index, rng: np.random.Generator) -> dict[str, list[str]]:
    sizes = np.minimum(rng.integers(*SET_SIZES, count), len(genes) // 5)
    return {name: list(rng.choice(genes, size, False)) for name, size in zip(_ids(prefix, count), sizes, strict=True)}


def simulate_mixtures(
    samples: int = 100,
    genes: int = 2000,
    cell_types: int = 6,
    *,
    markers: int = 40,
    wrong: float = 0.3,
    decoys: int = 100,
    confounders: int = 3,
    noise: float = 0.4,
    seed: int = 0,
) -> Mixtures:
    """Bulk samples that mix cell types on the linear scale, and are measured on the log scale.

    markers      genes that each cell type expresses 4 to 32 times as much as the others do
    wrong        the share of each marker set that is replaced by other genes
    confounders  technical factors, which touch every gene
    noise        the standard deviation of the error, in log2 units
    """
    if markers * cell_types > genes:
        raise InputError(f"{cell_types} cell types with {markers} markers each need more than {genes} genes.")
    rng, gene_ids, names = np.random.default_rng(seed), _ids("gene", genes), _ids("cell_type", cell_types)
    profiles = rng.normal(6, 1.5, (genes, 1)) + rng.normal(0, 0.5, (genes, cell_types))
    chosen, sets = rng.permutation(genes)[: markers * cell_types].reshape(cell_types, markers), {}
    for position, own in enumerate(chosen):
        profiles[own, position] += rng.uniform(2, 5, markers)
        others = rng.choice(np.setdiff1d(np.arange(genes), own), round(wrong * markers), False)
        sets[names[position]] = list(gene_ids[np.concatenate([own[len(others) :], others])])
    proportions = rng.dirichlet(np.geomspace(15, 2, cell_types), samples)
    values = np.log2(2**profiles @ proportions.T) + rng.normal(0, noise, (genes, samples))
    values += rng.normal(0, noise / 2, (genes, confounders)) @ rng.standard_normal((confounders, samples))
    return Mixtures(
        pd.DataFrame(values.astype(np.float32), gene_ids, _ids("sample", samples)),
        sets | _random_sets("decoy", decoys, gene_ids, rng),
        pd.DataFrame(proportions, _ids("sample", samples), names),
    )


def simulate_pathways(
    samples: int = 100,
    genes: int | Sequence[str] = 1000,
    gene_sets: int | Mapping[str, Sequence[str]] = 60,
    *,
    planted: int = 6,
    confounders: int = 2,
    effect: float = 1.0,
    active: float = 0.8,
    seed: int = 0,
) -> Pathways:
    """PLIER's own model under unit noise: factors that follow gene sets, and dense confounders that follow none.

    genes, gene_sets  how many to make up, or real ones to plant signals from
    planted           how many sets get a factor; they are drawn from those with 20 to 300 of the genes
    effect            the mean loading of a set's active genes
    active            the share of a set's genes that respond; as many outside it respond as inside it stay silent
    """
    rng = np.random.default_rng(seed)
    gene_ids = _ids("gene", genes) if isinstance(genes, int) else pd.Index(genes, name="gene")
    if isinstance(gene_sets, int):
        gene_sets = _random_sets("set", gene_sets, gene_ids, rng)
    known = set(gene_ids)
    sets = {name: [gene for gene in members if gene in known] for name, members in gene_sets.items()}
    eligible = [name for name, members in sets.items() if SET_SIZES[0] <= len(members) <= 300]
    if len(eligible) < planted:
        raise InputError(f"Only {len(eligible)} gene sets have 20 to 300 of the genes, so {planted} cannot be planted.")
    names = [*rng.choice(eligible, planted, False).tolist(), *_ids("confounder", confounders)]
    loadings = np.zeros((len(gene_ids), len(names)), np.float32)
    for position, name in enumerate(names[:planted]):
        members = gene_ids.get_indexer(sets[name])
        members = np.where(rng.random(len(members)) < active, members, rng.integers(len(gene_ids), size=len(members)))
        loadings[members, position] = effect * rng.gamma(4, 1 / 4, len(members))
    loadings[:, planted:] = rng.normal(0, 0.3 * effect, (len(gene_ids), confounders))
    scores = rng.standard_normal((samples, len(names)), dtype=np.float32)
    values = rng.standard_normal((samples, len(gene_ids)), dtype=np.float32)
    for first in range(0, samples, BLOCK):
        values[first : first + BLOCK] += scores[first : first + BLOCK] @ loadings.T
    return Pathways(
        pd.DataFrame(values.T, gene_ids, _ids("sample", samples), copy=False),
        sets,
        pd.DataFrame(scores, _ids("sample", samples), names),
        pd.DataFrame(loadings, gene_ids, names),
    )
