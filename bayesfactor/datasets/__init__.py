"""Simulated cohorts with known answers, and loaders of public data."""

from bayesfactor.datasets.cohort import Cohort, simulate_cohort
from bayesfactor.datasets.mixtures import simulate_mixtures, simulate_pathways
from bayesfactor.datasets.public import breast_cancer, whole_blood, yeast

__all__ = ["Cohort", "breast_cancer", "simulate_cohort", "simulate_mixtures", "simulate_pathways", "whole_blood", "yeast"]
