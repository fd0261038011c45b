"""How often SDA's intervals hold the planted truth."""

import sys

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import bayesfactor as bf
from bayesfactor.io.samples import context_labels

FOUND = 0.8  # the correlation of scores at which a component counts as a planted one
CROWDED = {"individuals": 100, "genes": 500, "networks": 30, "effect": 0.8}
SCENARIOS = {  # keywords of simulate_cohort, and of fit_sda
    "three tissues": ({}, {}),
    "30% of samples missing": ({"missing": 0.3}, {}),
    "60 individuals": ({"individuals": 60, "effect": 0.7}, {}),
    "weak, small networks": ({"effect": 0.35, "network_sizes": (10, 30)}, {}),
    "one tissue": ({"tissues": 1}, {}),
    "tissue x time": ({"individuals": 80, "tissues": 2, "times": (0, 1, 2, 4)}, {}),
    "consensus of 3 runs": ({}, {"runs": 3}),
    "guided by gene sets": ({"effect": 0.35}, {"gene_sets": True}),
    "30 overlapping networks": (CROWDED, {}),
    "the same, only centred": (CROWDED, {"normalize": "none"}),
}


def matches(fit, cohort):
    """(component, planted name) for each planted component that the fit found."""
    planted = cohort.scores.loc[fit.scores.index]
    count = len(fit.components)
    similarity = np.abs(np.corrcoef(fit.scores.T, planted.T)[:count, count:])
    pairs = zip(*linear_sum_assignment(similarity, maximize=True), strict=True)
    return [(fit.components[row], planted.columns[column]) for row, column in pairs if similarity[row, column] > FOUND]


def truth(fit, cohort, component, name):
    """A planted component on the fit's scale: centred, normalised as the data were, and with the fit's signs and
    sums of squares. Scaling each gene in each context bends the product, so the nearest product is taken."""

    def scaled(values, mean, variance):
        return np.sign(values @ mean) * np.sqrt((mean**2 + variance).sum() / (values @ values))

    scores = cohort.scores[name].loc[fit.scores.index]
    scores = scores - scores.mean()
    contexts = fit.context_scores.index
    activity = cohort.context_scores[name].to_numpy() if len(contexts) == 1 else cohort.context_scores[name][contexts]
    effects = np.outer(activity, cohort.loadings[name][fit.loadings.index])
    if fit.settings["normalize"] != "none":
        raw = cohort.expression.sel(gene=fit.loadings.index.to_numpy())
        effects = effects / raw.to_pandas().groupby(context_labels(raw)).std().loc[contexts].to_numpy()
    activity = np.linalg.svd(effects, full_matrices=False)[0][:, 0] * (np.asarray(activity) != 0)
    loadings = activity @ effects
    main, view = fit.groups["components"].sel(component=component), fit.parameters.sel(component=component)
    first = scaled(scores.to_numpy(), main["scores"].to_numpy(), main["guide_variance"].to_numpy())
    second = scaled(activity, view["context_scores"].to_numpy(), 0)
    return (
        scores * first,
        pd.Series(activity * second, contexts),
        pd.Series(loadings / first / second, fit.loadings.index),
    )


def inside(table, values):
    values = values[table.index]
    return (table["lower"] <= values) & (values <= table["upper"])


def outcomes(fit, cohort, check=None):
    """A row for each interval of each found component, with whether it holds the truth."""
    rows = []
    for component, name in matches(fit, cohort):
        scores, activity, loadings = truth(fit, cohort, component, name)
        network = fit.network(component)
        found = {"scores": inside(fit.score_intervals().loc[component], scores), "loadings": inside(network, loadings)}
        if len(activity) > 1:
            found["contexts"] = inside(fit.context_intervals().loc[component], activity)
        if check is not None:
            found["MCMC scores"] = inside(check.score_intervals().loc[component], scores)
            found["MCMC loadings"] = inside(check.loading_intervals(component).loc[network.index], loadings)
            if len(activity) > 1:
                found["MCMC contexts"] = inside(check.context_intervals().loc[component], activity)
        rows += [pd.DataFrame({"interval": kind, "covered": own}) for kind, own in found.items()]
    return pd.concat(rows)


def imputed(cohort):
    """Whether `impute`'s limits hold the values of samples that were hidden from the fit."""
    data = cohort.expression
    hidden = np.random.default_rng(0).random(data.sizes["sample"]) < 0.2
    found = bf.fit_sda(data[~hidden]).impute()
    real = data.assign_coords(sample=data["individual"].to_numpy() + ":" + context_labels(data)).to_pandas()
    lower, upper = (found[name].to_pandas() for name in ("lower", "upper"))
    known = lower.index.intersection(real.index)
    real = real.loc[known, lower.columns]
    return ((lower.loc[known] <= real) & (real <= upper.loc[known])).to_numpy().ravel()


def coverage(seeds):
    """Imputation and MCMC, which cost a further fit and a compilation, are measured on the first seed."""
    rows = {}
    for name, (design, options) in SCENARIOS.items():
        found = []
        for seed in seeds:
            cohort, first = bf.datasets.simulate_cohort(**design, seed=seed), seed == seeds[0]
            own = options | ({"gene_sets": cohort.gene_sets()} if "gene_sets" in options else {})
            fit = bf.fit_sda(cohort.expression, **own)
            found.append(outcomes(fit, cohort, bf.check(fit, chains=2, sweeps=4) if first else None))
            if first and len(cohort.context_scores) > 1 and not own:
                found.append(pd.DataFrame({"interval": "imputed", "covered": imputed(cohort)}))
        rows[name] = pd.concat(found).groupby("interval", sort=False)["covered"].mean()
        print(name, rows[name].round(2).to_dict(), file=sys.stderr)
    return pd.DataFrame(rows).T
