"""The sampler against enumeration, and against draws from the NumPyro model itself."""

from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpyro import handlers
from scipy import special, stats

from bayesfactor.sda import gibbs
from bayesfactor.sda.model import model
from bayesfactor.sda.state import Priors
from bayesfactor.sda.tensor import Samples, lay_out

PRIORS = Priors(3.0, 2.0, 4.0, 2.0, 0.8)
COMPONENTS, INDIVIDUALS = 2, 4
MEMBERSHIP, SET_WEIGHTS = np.array([[1.0, 1, 0]], np.float32), np.array([[1.5], [0.0]], np.float32)


def tiny_views():
    """A 2 x 2 grid of contexts with missing samples and a missing gene, linked to a plain matrix."""
    context, individual = np.nonzero(np.array([[1, 1, 1, 0], [1, 0, 1, 1], [0, 1, 1, 0], [1, 1, 1, 1]]))
    values = np.ones((len(context), 3), np.float32)
    values[context == 2, 1] = np.nan
    grid = Samples(values, individual, context, np.array(list(product(range(2), repeat=2))))
    matrix = Samples(np.ones((3, 2), np.float32), np.arange(1, 4), np.zeros(3, int), np.zeros((1, 0), int))
    views = {"grid": lay_out(grid, INDIVIDUALS, 1), "matrix": lay_out(matrix, INDIVIDUALS, 1)}
    return {name: view._replace(priors=PRIORS) for name, view in views.items()}


def from_model(key, views):
    """Parameters and data, both drawn by `model`."""
    fixed = {"grid/linked": (SET_WEIGHTS > 0) * 1, "grid/U": SET_WEIGHTS}
    keys = jax.random.split(key, 1 + len(views))
    sites = handlers.trace(handlers.seed(handlers.substitute(model, fixed), keys[0]))
    sites = sites.get_trace(jax.tree.map(jnp.asarray, views), COMPONENTS, MEMBERSHIP)
    targets, owns, none = [], [], jnp.zeros(COMPONENTS)
    for (name, view), own_key in zip(views.items(), keys[1:], strict=True):
        values = sites[f"{name}/Y"]["fn"].sample(own_key) * view.observed[:, :, None] * (view.counts[:, None] > 0)
        odds = SET_WEIGHTS @ MEMBERSHIP if name == "grid" else none[:, None]
        filled = jax.tree.map(jnp.asarray, view._replace(values=values, squares=(values**2).sum(1)))
        targets.append(gibbs.Target(filled, odds, values.shape[2], none))
        X, beta, rho, noise = (sites[f"{name}/{site}"]["value"] for site in ("X", "beta", "rho", "lambda"))
        contexts = tuple(sites[f"{name}/B{axis + 1}"]["value"] for axis in range(len(view.levels)))
        owns.append(gibbs.ViewDraw(X, contexts, beta, rho, noise, none))
    return tuple(targets), gibbs.Draw(sites["A"]["value"], tuple(owns))


def statistics(targets, draw):
    """Functions of the parameters, alone and with the data."""
    found = [draw.scores**2, draw.scores[0] * draw.scores[1]]
    for (view, *_), own in zip(targets, draw.views, strict=True):
        activity = jnp.ones((COMPONENTS, len(view.counts)))
        for scores, levels in zip(own.contexts, view.levels, strict=True):
            activity *= scores @ levels.T
        mean = jnp.einsum("cts,ct,cl->tsl", draw.scores[:, view.individual], activity, own.loadings)
        left = (((view.values - mean) * view.observed[:, :, None]) ** 2).sum(1) * own.noise * (view.counts > 0)
        included = own.loadings != 0
        found += [included, own.rho, included * own.rho[:, None], included[0] & included[1], jnp.log(own.slab)]
        found += [
            own.loadings**2 * own.slab[:, None],
            jnp.log(own.noise),
            jnp.log1p(left),
            jnp.tanh(mean * view.values),
        ]
        found += [scores**2 for scores in own.contexts]
    return jnp.concatenate([jnp.ravel(values).astype(float) for values in found])


def joint_test(replicates, sweeps):
    """Parameters that generated the data are a posterior draw, and must still be one after any number of sweeps.

    Returns each statistic's z-score for a change, and its correlation between before and after.
    """
    views = tiny_views()

    def replicate(key):
        targets, draw = from_model(key, views)
        moved = jax.lax.fori_loop(
            1000, 1000 + sweeps, lambda index, own: gibbs.transition(jax.random.fold_in(key, index), targets, own), draw
        )
        return statistics(targets, draw), statistics(targets, moved)

    keys = jax.random.split(jax.random.key(0), replicates)
    before, after = (np.asarray(own, float) for own in jax.jit(lambda keys: jax.lax.map(replicate, keys))(keys))
    before, after = (own[:, before.std(0) > 0] for own in (before, after))
    return (after - before).mean(0) / stats.sem(after - before), stats.pearsonr(before, after).statistic


def enumeration_test(chains, sweeps):
    """Exact and sampled probabilities of each pattern of S for one gene, with three correlated components."""
    rng = np.random.default_rng(0)
    scores = (rng.standard_normal((3, 6)) + rng.standard_normal(6)).astype(np.float32)
    values = (0.5 * scores[0] + 0.7 * rng.standard_normal(6)).astype(np.float32)
    slab, rho, noise, odds = np.array([1.0, 2, 4]), np.array([0.3, 0.5, 0.7]), 2.0, np.array([0.0, 1, 0])
    prior, patterns = special.expit(special.logit(rho * PRIORS.inclusion_cap) + odds), list(product([0, 1], repeat=3))
    exact = [
        stats.bernoulli(prior).pmf(S).prod()
        * stats.multivariate_normal(cov=scores.T * (S / slab) @ scores + np.eye(6) / noise).pdf(values)
        for S in patterns
    ]

    # Every gene is a copy, and so an independent chain.
    copies = Samples(np.tile(values[:, None], chains), np.arange(6), np.zeros(6, int), np.zeros((1, 0), int))
    target = gibbs.Target(lay_out(copies, 6, PRIORS.inclusion_cap), odds[:, None], chains, 0)
    grams = (scores @ scores.T)[None]

    def once(index, X):
        own = gibbs.ViewDraw(X, (), slab, rho, jnp.full((1, chains), noise), 0)
        unexplained = scores @ target.view.values - grams @ X
        for_s, for_w = jax.random.split(jax.random.key(index))
        variates = jax.random.logistic(for_s, X.shape), jax.random.normal(for_w, X.shape)
        return gibbs._draw_loadings(*variates, target, own, grams, unexplained)

    X = np.asarray(jax.lax.fori_loop(0, sweeps, once, jnp.zeros((3, chains))))
    return exact / np.sum(exact), np.bincount([4, 2, 1] @ (X != 0), minlength=8) / chains


def test_patterns_of_inclusion_match_enumeration():
    exact, sampled = enumeration_test(chains=20_000, sweeps=40)
    assert exact.max() < 0.6
    assert stats.chisquare(20_000 * sampled, 20_000 * exact).pvalue > 1e-3


def test_sweeps_leave_the_models_joint_distribution_as_it_is():
    z, memory = joint_test(replicates=3000, sweeps=4)
    assert len(z) > 100
    assert np.abs(z).max() < 4
    assert memory.max() < 0.99  # every variable moves
    assert np.std(z) == pytest.approx(1, abs=0.3)
