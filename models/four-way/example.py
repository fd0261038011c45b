"""Recover networks that rise and fall over a day, in three tissues, with a third of the samples missing."""

from pathlib import Path

import bayesfactor as bf

settings = {"config": Path(__file__).with_name("paper.toml"), "runs": 3, "min_runs": 2}  # fewer runs, to be quick
truth = bf.datasets.simulate_cohort(80, 500, times=(0, 2, 6, 24), networks=4, confounders=0, missing=0.3)
fit = bf.fit_sda(truth.expression, **settings)

for name, profile in truth.context_scores.items():
    component = fit.scores.corrwith(truth.scores[name]).abs().idxmax()
    agreement = abs(fit.context_scores[component].corr(profile))
    print(f"{name}: {component}, r = {agreement:.3f} with its planted profile over tissues and times")
