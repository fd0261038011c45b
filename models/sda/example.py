"""Recover planted networks from three tissues, with a tenth of the samples missing."""

from pathlib import Path

import bayesfactor as bf

settings = {"config": Path(__file__).with_name("paper.toml"), "runs": 3, "min_runs": 2}  # fewer runs, to be quick
truth = bf.datasets.simulate_cohort(missing=0.1)
fit = bf.fit_sda(truth.expression, **settings)

for name, scores in truth.scores.filter(like="network").items():
    agreement = fit.scores.corrwith(scores).abs()
    genes = fit.network(agreement.idxmax()).index
    right = (truth.loadings.loc[genes, name] != 0).sum()
    print(f"{name}: {agreement.idxmax()}, r = {agreement.max():.2f}, {right} of its {len(genes)} genes were planted")
