"""Learn which gene sets raise a component's prior log odds of including a gene.

    log odds[c, l] = logit(rho[c] * cap) + sum_s U[c, s] membership[s, l],    U >= 0, mostly zero

With q(S) at its optimum, gene l adds softplus(log odds + support) - softplus(log odds) to the ELBO, where
`support` is the log Bayes factor of the data alone. Each weight in turn maximises that sum, less its prior cost.
"""

import numpy as np
from scipy import sparse, special

from bayesfactor.sda.elbo import SET_WEIGHT_RATE, set_link_probability
from bayesfactor.sda.state import View, ViewPosterior

SCREENED_WEIGHTS = (1.5, 3.0, 4.5)
WEIGHTS = np.arange(0, 8.01, 0.05, dtype=np.float32)
BASELINE_STEPS = 6
ENTRANTS = 3  # sets tried in each update of a component


def support(own: ViewPosterior) -> np.ndarray:
    """Components x genes: the log Bayes factor for inclusion, before the prior."""
    mean, variance, _ = own.loadings
    mean_log_beta = special.digamma(own.slab.shape) - np.log(own.slab.rate)
    return (mean_log_beta[:, None] + np.log(variance) + mean**2 / variance) / 2


def _bound(log_odds: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    # Past 30 a gene is in for certain, and the rest of its evidence would only cost precision.
    odds = np.exp(np.minimum(log_odds, 20))
    return np.log((1 + odds * np.exp(np.minimum(evidence, 30))) / (1 + odds))


def _uncapped(log_odds: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Shift the baseline to where the data want it. Held at its cap, a dense component would gain from any set."""
    for _ in range(BASELINE_STEPS):
        shares = (special.expit(own).mean(1, keepdims=True) for own in (log_odds + evidence, log_odds))
        included, expected = (special.logit(np.clip(share, 1e-7, 1 - 1e-4)) for share in shares)
        log_odds = log_odds + np.maximum(included - expected, 0)
    return log_odds


def update_weights(
    view: View, own: ViewPosterior, membership: sparse.csr_array, *, admit: bool = True
) -> ViewPosterior:
    """Refit the weights of each component's linked sets, which may drop them, and with `admit` try new ones."""
    genes, chance = membership.shape[1], set_link_probability(membership.shape[0])
    entry_cost = np.log((1 - chance) / chance / SET_WEIGHT_RATE)
    cost = np.where(WEIGHTS > 0, entry_cost + SET_WEIGHT_RATE * WEIGHTS, 0)
    weights, added, evidence = own.set_weights.copy(), np.zeros_like(own.set_odds), support(own)[:, :genes]
    baseline = special.logit(own.rho * view.priors.inclusion_cap)[:, None]
    log_odds = _uncapped(baseline + weights @ membership, evidence)

    promise = np.zeros_like(weights)
    if admit:
        now = _bound(log_odds, evidence)
        gains = [(membership @ (_bound(log_odds + weight, evidence) - now).T).T for weight in SCREENED_WEIGHTS]
        promise = np.where(weights > 0, 0, np.max(gains, axis=0))
    for component, own_promise in enumerate(promise):
        entrants = np.argsort(-own_promise)[: min(ENTRANTS, np.count_nonzero(own_promise > entry_cost))]
        for index in (*entrants, *np.flatnonzero(weights[component])):
            members = membership.indices[membership.indptr[index] : membership.indptr[index + 1]]
            without = log_odds[component, members] - weights[component, index]
            gain = _bound(without + WEIGHTS[:, None], evidence[component, members]).sum(1) - cost
            weights[component, index] = WEIGHTS[gain.argmax()]
            log_odds[component, members] = without + weights[component, index]
    added[:, :genes] = weights @ membership
    return own._replace(set_weights=weights, set_odds=added)
