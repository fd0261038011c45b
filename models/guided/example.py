"""Gene sets that hold 70% of each weak network, among decoys, recover more of its genes."""

from pathlib import Path

import bayesfactor as bf

settings = {"config": Path(__file__).with_name("paper.toml"), "runs": 3, "min_runs": 2}  # fewer runs, to be quick
truth = bf.datasets.simulate_cohort(networks=5, confounders=0, network_sizes=(60, 90), effect=0.3)

for label, sets in (("unguided", None), ("guided", truth.gene_sets())):
    fit = bf.fit_sda(truth.expression, gene_sets=sets, **settings)
    closest = [fit.scores.corrwith(scores).abs().idxmax() for _, scores in truth.scores.items()]
    called, planted = fit.pip[closest].to_numpy() > 0.5, truth.loadings.to_numpy() != 0
    print(f"{label}: recall {called[planted].mean():.2f}, FDR {1 - planted[called].mean():.2f}")
print(fit.gene_sets)
