"""Recover cell types from simulated bulk mixtures, then estimate them in samples that the fit never saw."""

from pathlib import Path

import bayesfactor as bf

truth = bf.datasets.simulate_mixtures(samples=150)
training, new = truth.expression.iloc[:, :100], truth.expression.iloc[:, 100:]

fit = bf.fit_plier(training, truth.gene_sets, config=Path(__file__).with_name("paper.toml"))
scores = fit.project(new)

for component, link in fit.summary().query("confident").iterrows():
    cell_type = link["best_gene_set"]
    agreement = scores[component].corr(truth.proportions[cell_type], method="spearman")
    print(f"{component}: {cell_type}, hold-out AUC {link['auc']:.2f}, Spearman {agreement:.2f} in new samples")
