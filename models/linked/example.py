"""Link RNA in three tissues with protein, and predict the protein of people who lack it."""

from pathlib import Path

import bayesfactor as bf

settings = {"config": Path(__file__).with_name("paper.toml"), "runs": 3, "min_runs": 2}  # fewer runs, to be quick
rna = bf.datasets.simulate_cohort(150, 500, networks=4, confounders=0)
shared = rna.scores.iloc[:, :2]
other = bf.datasets.simulate_cohort(150, 80, ["plasma"], networks=3, confounders=0, effect=1, scores=shared, seed=1)
protein = other.tables()["plasma"].rename(index=lambda gene: gene.replace("gene", "protein"))

fit = bf.fit_sda(views={"rna": rna.expression, "protein": protein.iloc[:, 30:]}, **settings)
print(fit.summary()[["size", "active_views"]])

predicted = fit.view("protein").impute()["value"].to_pandas().T
print(f"Correlation with the 30 hidden samples: {predicted.stack().corr(protein.stack()):.2f}")
