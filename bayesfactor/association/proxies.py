"""Find discovered variants in a second cohort, or else their best proxies."""

import numpy as np
import pandas as pd

from bayesfactor.association.dosages import unit_rows
from bayesfactor.errors import InputError, examples
from bayesfactor.io.genotypes import Genotypes
from bayesfactor.io.genotypes.base import LABELS
from bayesfactor.messages import say

PROXY_WINDOW = 1_000_000
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def orientation(first: tuple[str, str], second: tuple[str, str]) -> float:
    """1 if two pairs of effect and other allele agree, -1 if they are swapped, NaN if they are different alleles."""
    for alleles in (second, tuple(allele.translate(COMPLEMENT) for allele in second)):
        if first in (alleles, alleles[::-1]):
            return 1.0 if first == alleles else -1.0
    return np.nan


def _load(genotypes: Genotypes, rows: pd.Index, individuals: pd.Index | None = None) -> np.ndarray:
    """The dosages at these places in the file, in this order."""
    chunks = list(genotypes.chunks(individuals, lambda labels: labels.index.isin(rows)))
    empty = np.empty((0, len(genotypes.samples if individuals is None else individuals)), np.float32)
    return np.concatenate([empty, *(chunk.dosages for chunk in chunks)])[rows.unique().sort_values().get_indexer(rows)]


def _aligned(wanted: pd.DataFrame, present: pd.DataFrame) -> pd.DataFrame:
    """The rows of `wanted` whose id and alleles are `present`, with the `row` there and the `sign` between them."""
    both = wanted.merge(
        present[[LABELS[0], *LABELS[3:]]].reset_index(names="row"), on="variant", suffixes=("", "_there")
    )
    alleles = both[["effect_allele", "other_allele", "effect_allele_there", "other_allele_there"]].to_numpy()
    both["sign"] = np.array([orientation((a, b), (c, d)) for a, b, c, d in alleles], float)
    return both.dropna(subset="sign").drop_duplicates(["variant", "effect_allele"])


def match_variants(
    pairs: pd.DataFrame, genotypes: Genotypes, individuals: pd.Index, reference: Genotypes | None, min_r2: float
) -> tuple[pd.DataFrame, np.ndarray]:
    """By variant and effect allele: the `tested_variant`, its `r2`, its `sign`, and its `place` in the dosages."""
    keys = ["variant", "effect_allele"]
    wanted, present = pairs[[*keys, "other_allele"]].drop_duplicates(keys), genotypes.variants
    found = _aligned(wanted, present).assign(r2=1.0)[[*keys, "row", "sign", "r2"]]
    absent = wanted[~pd.MultiIndex.from_frame(wanted[keys]).isin(pd.MultiIndex.from_frame(found[keys]))]
    if len(absent) and reference is None:
        say(f"{len(absent):,} variants are absent or have other alleles. Give --reference genotypes to find proxies.")
    elif len(absent) and reference is not None and (proxies := _proxies(absent, present, reference, min_r2)):
        found = pd.concat([*[found][: len(found)], pd.DataFrame(proxies, columns=found.columns)])
    if len(wanted) and found.empty:
        raise InputError(
            f"No discovery has a variant or proxy with the same id and alleles in {genotypes.name}. The discoveries "
            f"have ids such as {examples(wanted['variant'])}, and the genotypes {examples(present['variant'][:5])}."
        )
    rows = pd.Index(found.pop("row"))
    found = found.assign(tested_variant=present["variant"].to_numpy()[rows], place=np.arange(len(found)))
    return found.set_index(keys)[["tested_variant", "r2", "sign", "place"]], _load(genotypes, rows, individuals)


def _proxies(absent: pd.DataFrame, present: pd.DataFrame, reference: Genotypes, min_r2: float) -> list[tuple]:
    """As in Mao et al.: the highest r2 in the reference, and the nearest among equals."""
    panel = reference.variants.dropna(subset="pos").astype({"pos": np.int64})
    targets = _aligned(absent, panel)
    values, places = unit_rows(_load(reference, pd.Index(targets["row"]))), panel.loc[targets["row"]]
    chrom, pos = places["chrom"].to_numpy()[:, None], places["pos"].to_numpy()[:, None]
    close = np.zeros(len(panel), bool)
    for name, own in places.groupby("chrom")["pos"]:
        on, centres = (panel["chrom"] == name).to_numpy(), np.sort(own)
        low, high = (np.searchsorted(centres, panel["pos"][on] + side * PROXY_WINDOW) for side in (-1, 1))
        close[on] = high > low
    usable = _aligned(panel[close].reset_index(names="source"), present).set_index("source")

    best: dict[int, tuple] = {}
    for chunk in reference.chunks(pick=lambda labels: labels.index.isin(usable.index)):
        own, r = usable.loc[chunk.variants.index], values @ unit_rows(chunk.dosages).T
        distance = np.abs(own["pos"].to_numpy() - pos)
        near = (own["chrom"].to_numpy() == chrom) & (distance <= PROXY_WINDOW)
        for target, other in zip(*np.nonzero(near & (r**2 > min_r2)), strict=True):
            sign = np.sign(r[target, other]) * own["sign"].iat[other] * targets["sign"].iat[target]
            candidate = (round(float(r[target, other]) ** 2, 5), -distance[target, other], own["row"].iat[other], sign)
            best[target] = max(best.get(target, candidate), candidate)
    keys = targets[["variant", "effect_allele"]].to_numpy()
    return [(*keys[target], row, sign, r2) for target, (r2, _, row, sign) in best.items()]
