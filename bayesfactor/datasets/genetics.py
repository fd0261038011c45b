"""Simulate genotypes with linkage and relatives, gene positions, and scores that genotypes drive."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError
from bayesfactor.io.genotypes import Genotypes, read_genotypes

CHROMOSOME_LENGTH = 100_000_000
CROSSOVERS = 1.5  # on a chromosome, in a meiosis
BLOCK = 10  # variants in a block of linkage disequilibrium
COPYING = 0.9  # the chance that a haplotype's variant follows the one before it in its block


class Panel(NamedTuple):
    dosages: pd.DataFrame  # variants x individuals
    variants: pd.DataFrame  # chrom, pos, effect_allele, other_allele
    families: pd.Series  # each individual's family

    def genotypes(self) -> Genotypes:
        return read_genotypes(self.dosages, self.variants)


class Planted(NamedTuple):
    scores: pd.DataFrame  # individuals x components, for `simulate_cohort(scores=...)`
    causal: pd.Series  # the variant behind each of the first components


def simulate_genotypes(
    individuals: int = 200,
    variants: int = 2000,
    chromosomes: int = 10,
    *,
    family_size: int = 1,
    identical: float = 0.0,
    missing: float = 0.0,
    population: int = 0,
    seed: int = 0,
) -> Panel:
    """Diploid siblings in families of `family_size`. Twins are `family_size=2`, and `identical` is the MZ share.

    Cohorts with the same `population` share variants, frequencies and linkage, whatever their `seed`.
    """
    if min(individuals, chromosomes, family_size) < 1 or variants < chromosomes:
        raise InputError("Give at least one individual and chromosome, and a variant for each chromosome.")
    common, rng = np.random.default_rng([population, 0]), np.random.default_rng([seed, 1])
    chrom = np.arange(variants) * chromosomes // variants
    pos = np.sort(chrom * CHROMOSOME_LENGTH + common.integers(CHROMOSOME_LENGTH, size=variants)) % CHROMOSOME_LENGTH + 1
    block = np.arange(variants) // BLOCK
    frequency = common.uniform(0.1, 0.9, block[-1] + 1)[block] + common.uniform(-0.03, 0.03, variants)
    first = common.integers(4, size=variants)
    bases = np.array(list("ACGT"))[[first, (first + common.integers(1, 4, variants)) % 4]]

    family = np.arange(individuals) // family_size
    source = np.where((rng.random(family[-1] + 1) < identical)[family], family * family_size, np.arange(individuals))
    dosages = np.zeros((variants, individuals), np.float32)
    for own in np.split(np.arange(variants), np.flatnonzero(np.diff(chrom)) + 1):
        for _ in ("mother", "father"):
            strands = _haplotypes(frequency[own], block[own], 2 * (int(family[-1]) + 1), rng)
            crossed = rng.random((len(own), individuals), np.float32) < CROSSOVERS / len(own)
            crossed[0] = rng.random(individuals) < 0.5
            second = np.logical_xor.accumulate(crossed)[:, source]
            dosages[own] += np.where(second, strands[:, 2 * family + 1], strands[:, 2 * family])
    if missing:
        dosages[rng.random(dosages.shape, np.float32) < missing] = np.nan

    ids = pd.Index([f"snp{index + 1}" for index in range(variants)], name="variant")
    people = pd.Index([f"person{index + 1}" for index in range(individuals)], name="individual")
    labels = {"chrom": (chrom + 1).astype(str), "pos": pos, "effect_allele": bases[0], "other_allele": bases[1]}
    return Panel(pd.DataFrame(dosages, ids, people), pd.DataFrame(labels, ids), pd.Series(family + 1, people))


def _haplotypes(frequency: np.ndarray, block: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    draws = rng.random((len(frequency), count), np.float32)
    follows = (rng.random(draws.shape, np.float32) < COPYING) & (np.diff(block, prepend=-1) == 0)[:, None]
    origin = np.maximum.accumulate(np.where(follows, 0, np.arange(len(frequency), dtype=np.int32)[:, None]))
    return np.take_along_axis(draws, origin, 0) < frequency[:, None]


def simulate_gene_positions(genes: Sequence[str] | pd.Index, chromosomes: int = 10, *, seed: int = 0) -> pd.DataFrame:
    """Random `chrom`, `start` and `end` on the chromosomes of `simulate_genotypes`."""
    rng, count = np.random.default_rng([seed, 2]), len(genes)
    start, length = rng.integers(1, CHROMOSOME_LENGTH - 50_000, count), rng.integers(1000, 50_000, count)
    columns = {"chrom": rng.integers(1, chromosomes + 1, count).astype(str), "start": start, "end": start + length}
    return pd.DataFrame(columns, pd.Index(genes, name="gene"))


def simulate_scores(
    panel: Panel,
    components: int = 8,
    *,
    causal: int | Sequence[str] = 4,
    explained: float = 0.3,
    heritability: float = 0.0,
    seed: int = 0,
) -> Planted:
    """Scores of unit variance. Each of the first has a `causal` variant, whose effect allele raises it.

    causal         how many common variants to draw, or their ids
    explained      the share of a score's variance that its variant explains
    heritability   the share of the rest that is spread over all variants
    """
    rng, dosages = np.random.default_rng([seed, 3]), panel.dosages.to_numpy()
    centred = np.nan_to_num(dosages - np.nanmean(dosages, 1, keepdims=True))
    spread = centred.std(1)
    if isinstance(causal, int):
        causal = list(rng.choice(panel.dosages.index[spread >= np.median(spread)], min(causal, components), False))
    rows = panel.dosages.index.get_indexer(causal)
    if (rows < 0).any() or len(rows) > components or not (0 <= explained <= 1 and 0 <= heritability <= 1):
        raise InputError("Give at most one known variant for each component, and shares between 0 and 1.")
    polygenic = rng.standard_normal((components, len(dosages)), np.float32) @ centred / np.linalg.norm(spread)
    scores = np.sqrt(heritability) * polygenic + np.sqrt(1 - heritability) * rng.standard_normal(polygenic.shape)
    driven = slice(len(rows))
    scores[driven] = np.sqrt(1 - explained) * scores[driven] + np.sqrt(explained) * centred[rows] / spread[rows, None]
    names = [f"network{index + 1}" for index in range(components)]
    return Planted(pd.DataFrame(scores.T, panel.dosages.columns, names), pd.Series(causal, names[driven], object))
