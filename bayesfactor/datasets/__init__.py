"""Simulated cohorts with known answers, and loaders of public data."""

from bayesfactor.datasets.cohort import Cohort, simulate_cohort
from bayesfactor.datasets.genetics import simulate_gene_positions, simulate_genotypes, simulate_scores
from bayesfactor.datasets.mixtures import simulate_mixtures, simulate_pathways
from bayesfactor.datasets.public import breast_cancer, whole_blood, yeast

__all__ = [
    "Cohort",
    "breast_cancer",
    "simulate_cohort",
    "simulate_gene_positions",
    "simulate_genotypes",
    "simulate_mixtures",
    "simulate_pathways",
    "simulate_scores",
    "whole_blood",
    "yeast",
]
