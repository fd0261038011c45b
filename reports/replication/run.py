"""Pathway-centric and gene-centric trans-eQTLs, replicated in a second simulated cohort.

python -m reports.replication.run
"""

import numpy as np
import pandas as pd

import bayesfactor as bf
from reports.common import markdown

PEOPLE, GENES, VARIANTS, NETWORKS = 500, 3000, 10_000, 16


def study(seed):
    """The second cohort lacks a third of the variants, which are found through proxies."""
    panel = bf.datasets.simulate_genotypes(2 * PEOPLE, VARIANTS, 20, seed=seed)
    scores, _ = bf.datasets.simulate_scores(panel, NETWORKS, causal=NETWORKS // 2, explained=0.1, seed=seed)
    cohort = bf.datasets.simulate_cohort(
        genes=GENES, tissues=1, networks=NETWORKS, effect=0.8, scores=scores, seed=seed
    )
    (table,) = cohort.tables().values()
    first, second = table.iloc[:, :PEOPLE], table.iloc[:, PEOPLE:]
    discovery = bf.read_genotypes(panel.dosages[first.columns], panel.variants)
    typed = np.random.default_rng(seed).random(VARIANTS) > 1 / 3
    fit = bf.fit_plier(first, cohort.gene_sets())
    found = bf.association.trans_eqtls(fit, discovery, bf.datasets.simulate_gene_positions(table.index, 20))
    later = bf.read_genotypes(panel.dosages.loc[typed, second.columns], panel.variants)
    return bf.association.replicate(found, second, later, reference=discovery).pi1.assign(seed=seed)


if __name__ == "__main__":
    with bf.quiet():
        results = pd.concat(map(study, (1, 2, 3))).query("max_p in (1, 1e-6, 1e-8)")
    table = results.groupby(["max_p", "approach"], sort=False)[["pairs", "pi1_fixed", "pi1_smoothed"]].mean().unstack()
    table.columns = [f"{measure}, {approach}" for measure, approach in table.columns]
    print(markdown(table.round(2).astype(str).reset_index()))
