"""How often PLIER's intervals hold the planted truth, from the bootstrap and from sampling its NumPyro model."""

import sys

import jax
import numpy as np
import pandas as pd
from numpyro.infer import MCMC, NUTS, init_to_value

import bayesfactor as bf
from bayesfactor.zoo.plier_refit import refit
from reports.coverage.sda import inside, matches

SCENARIOS = {
    "100 samples": ({}, {}),
    "40 samples": ({"samples": 40, "effect": 1.5}, {}),
    "300 samples": ({"samples": 300}, {}),
    "weak sets": ({"effect": 0.5}, {}),
    "k as planted": ({}, {"components": 8}),
}
SAMPLED = ("40 samples", "k as planted")  # the smallest, since NUTS is slow


def from_draws(fit, Z, B):
    """One latent variable's percentile intervals, from draws scaled as the check's are."""
    scale = np.linalg.norm(fit.scores, axis=0) / np.linalg.norm(B, axis=2)

    def limits(values, index):
        return pd.DataFrame(np.quantile(values, [0.05, 0.95], axis=0, method="weibull").T, index, ["lower", "upper"])

    def of(component):
        position = fit.components.get_loc(component)
        own = scale[:, position, None]
        return limits(B[:, position] * own, fit.scores.index), limits(Z[:, :, position] / own, fit.fitted_genes)

    return of


def nuts_intervals(fit, draws=150):
    start = {"Z": fit.loadings.loc[fit.fitted_genes] + 0.01, "B": fit.scores.T, "U": fit.set_weights + 0.01}
    start = init_to_value(values={name: table.to_numpy() for name, table in start.items()})
    kernel = NUTS(fit.numpyro().model, init_strategy=start, max_tree_depth=6)
    mcmc = MCMC(kernel, num_warmup=draws, num_samples=draws, progress_bar=False)
    mcmc.run(jax.random.key(0))
    return from_draws(fit, *(np.asarray(mcmc.get_samples()[name]) for name in "ZB"))


def plain_intervals(fit, refits=20):
    weights = np.random.default_rng(0).exponential(size=(refits, len(fit.scores)))
    fits = [refit(fit, sample_weights=own) for own in weights]
    loadings = [own.loadings.loc[fit.fitted_genes] for own in fits]
    return from_draws(fit, np.array(loadings), np.array([own.scores.T for own in fits]))


def bootstrap_intervals(check):
    return lambda component: (check.score_intervals().loc[component], check.loading_intervals(component))


def outcomes(fit, planted, methods):
    """A row for each interval of each planted set that was found. The truth takes the fit's scale, which the
    penalties set: scores by their sum of squares, and loadings by regression over the top genes."""
    rows = []
    for component, name in matches(fit, planted):
        if name.startswith("confounder"):  # their loadings have both signs, which no one latent variable can hold
            continue
        scores = planted.scores[name] - planted.scores[name].mean()
        scores *= np.linalg.norm(fit.scores[component]) / np.linalg.norm(scores)
        top = fit.network(component).index
        top = top[top.isin(fit.fitted_genes)]
        loadings = (planted.loadings[name] / planted.expression.std(axis=1))[top]
        loadings *= loadings @ fit.loadings[component][top] / (loadings @ loadings)
        for method, intervals in methods.items():
            of_scores, of_loadings = intervals(component)
            found = {"scores": inside(of_scores, scores), "loadings": inside(of_loadings.loc[top], loadings)}
            rows += [pd.DataFrame({"method": method, "interval": kind, "covered": own}) for kind, own in found.items()]
    return pd.concat(rows)


def coverage(seeds):
    """The two methods that were not chosen are measured on the first seed."""
    rows = {}
    for name, (design, options) in SCENARIOS.items():
        found = []
        for seed in seeds:
            planted = bf.datasets.simulate_pathways(**design, seed=seed)
            fit = bf.fit_plier(planted.expression, planted.gene_sets, **options)
            methods = {"check": bootstrap_intervals(bf.check(fit, refits=40))}
            if seed == seeds[0]:
                methods["plain bootstrap"] = plain_intervals(fit)
            if seed == seeds[0] and name in SAMPLED:
                methods["NUTS"] = nuts_intervals(fit)
            found.append(outcomes(fit, planted, methods))
        rows[name] = pd.concat(found).groupby(["method", "interval"], sort=False)["covered"].mean()
        print(name, rows[name].round(2).to_dict(), file=sys.stderr)
    table = pd.DataFrame(rows).T
    return table.set_axis([" ".join(pair) for pair in table.columns], axis=1)
