"""Choose and fit the null models of a scan."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesfactor.association import design, kinship, mixed
from bayesfactor.association.chunks import Part, Plan
from bayesfactor.association.dosages import Filters, centre
from bayesfactor.io.genotypes import Genotypes
from bayesfactor.messages import say

# A locus loses about individuals / independent variants of its statistic to a kinship that contains it.
TOLERATED_LOSS = 0.1
SUGGESTIVE = 0.5  # false loci expected in a genome
FEW_MARKERS = 500


class Planned(NamedTuple):
    plan: Plan
    kinship: np.ndarray | None
    left_out: list[list[str]]  # for each phenotype, the regions scanned with a kinship that omits them


def null_models(phenotypes: pd.DataFrame, covariates: np.ndarray, relatedness: np.ndarray | None) -> list[Part]:
    parts = []
    for rows, columns in design.groups(phenotypes):
        space = mixed.decompose(covariates[rows], None if relatedness is None else relatedness[rows][:, rows])
        parts.append(Part(rows, columns, mixed.fit_null(space, phenotypes.to_numpy()[rows][:, columns].T)))
    return parts


def plan_scan(
    phenotypes: pd.DataFrame, covariates: np.ndarray, genotypes: Genotypes, choice: Any, filters: Filters
) -> Planned:
    """`choice` is auto, genome, none or a labelled kinship."""
    individuals, nowhere = phenotypes.index, [list[str]() for _ in phenotypes]
    if isinstance(choice, str) and choice == "none":
        return Planned(Plan(null_models(phenotypes, covariates, None), filters), None, nowhere)
    kinship.check_size(len(individuals))
    if isinstance(choice, str) and choice == "auto":
        return _automatic(phenotypes, covariates, kinship.sample_markers(genotypes, individuals, filters), filters)
    if isinstance(choice, str):
        matrix = kinship.whole_genome(genotypes, individuals, filters)
    else:
        matrix = choice.loc[individuals, individuals].to_numpy()
    return Planned(Plan(null_models(phenotypes, covariates, matrix), filters), matrix, nowhere)


def _automatic(phenotypes: pd.DataFrame, covariates: np.ndarray, markers: kinship.Markers, filters: Filters) -> Planned:
    """The whole-genome kinship, but without its own chromosome wherever that would cost a phenotype a locus.

    Leaving every chromosome out would be simpler, but each would then pick up its share of the polygenic
    background, and inflate the scan of a heritable phenotype.
    """
    total, independent = kinship.summed_kinship(markers)
    if 0 < len(markers.values) < FEW_MARKERS:
        say(f"The kinship rests on only {len(markers.values):,} variants. For relatives, give one with --kinship FILE.")
    parts, special, left_out = null_models(phenotypes, covariates, total), {}, [list[str]() for _ in phenotypes]
    for region in pd.unique(markers.region) if len(phenotypes) > TOLERATED_LOSS * independent else []:
        own, suggestive = markers.values[markers.region == region], np.zeros(phenotypes.shape[1], bool)
        for rows, columns, model in parts:
            centred = centre(own[:, rows])
            best = np.abs(mixed.correlate(model, centred.values, centred.squares).r).max(1)
            suggestive[columns] = mixed.p_value(best, model.df) < SUGGESTIVE / independent
        if suggestive.any():
            near, chosen = markers.values[markers.regions.near(markers.region, region)], np.flatnonzero(suggestive)
            rest = total - near.T @ near if len(near) < len(markers.values) else None
            local = null_models(phenotypes.iloc[:, chosen], covariates, rest)
            special[region] = [part._replace(columns=chosen[part.columns]) for part in local]
            for rows, columns, model in parts:
                if (others := ~suggestive[columns]).any():
                    special[region].append(Part(rows, columns[others], mixed.subset(model, others)))
            for column in chosen:
                left_out[column].append(str(region) if markers.regions.bounds is None else f"segment {region + 1}")
    if special:
        say(
            f"The genome is worth about {independent:,.0f} independent variants, so a locus would weaken its own test: "
            f"{sum(map(len, left_out)):,} suggestive ones get a kinship without their chromosome."
        )
    plan = Plan(parts, filters, regions=markers.regions if special else kinship.Regions(), special=special)
    return Planned(plan, total / max(len(markers.values), 1), left_out)
