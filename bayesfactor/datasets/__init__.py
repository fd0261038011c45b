"""Simulated cohorts with known answers, and loaders of public data."""

from bayesfactor.datasets.cohort import Cohort, simulate_cohort

__all__ = ["Cohort", "simulate_cohort"]
