"""The closed forms against NumPyro's own densities, for every variant of the model."""

import jax
import numpy as np
from numpyro.handlers import seed, trace
from numpyro.infer.util import log_density

from bayesfactor.sda import components, updates
from bayesfactor.sda.elbo import elbo, is_gene, prior_log_odds
from bayesfactor.sda.guide import parameters, program
from bayesfactor.sda.moments import loading_moments, residual_moments, sample_moments
from bayesfactor.sda.step import step

bound = jax.jit(elbo)


def test_the_elbo_is_numpyros_monte_carlo_estimate(tiny):
    membership = None if tiny.membership is None else tiny.membership.toarray()
    model, guide, _ = program(tiny.views, tiny.posterior, membership)

    def particle(key):
        log_guide, sites = log_density(seed(guide, key), (), {}, {})
        drawn = {name: site["value"] for name, site in sites.items() if site["type"] == "sample"}
        return log_density(model, (), {}, drawn)[0] - log_guide

    draws = jax.jit(lambda keys: jax.lax.map(particle, keys))(jax.random.split(jax.random.key(0), 3000))
    error = draws.std() / np.sqrt(len(draws))
    assert error < 0.5
    assert abs(draws.mean() - bound(tiny.tensor.views, tiny.posterior)) < 4 * error


def every_update(views, posterior):
    """The posterior after each single update of an iteration."""
    states, genes = [posterior], []

    def put(index, **changes):
        owns = list(states[-1].views)
        owns[index] = owns[index]._replace(**changes)
        states.append(states[-1]._replace(views=tuple(owns)))
        return owns[index]

    for index, (view, own) in enumerate(zip(views, posterior.views, strict=True)):
        samples = sample_moments(view, posterior.scores, own.contexts)
        unexplained, squares = residual_moments(view, samples, own.loadings)
        own = put(index, noise=updates.update_noise(view, squares))
        own = put(index, loadings=updates.update_loadings(view, own, samples.second, unexplained, True))
        included, count = own.loadings.pip.sum(1), is_gene(view).sum()
        own = put(index, slab=updates.update_slab(view, included, own.loadings.square.sum(1)))
        expected = jax.nn.sigmoid(prior_log_odds(view, own)).mean(1) * count
        own = put(index, rho=updates.update_rho(view, own.rho, included, expected, count))
        genes.append(loading_moments(view, own.loadings, updates.noise_precision(view, own.noise)))
    scores = updates.update_normal(*updates.score_terms(views, states[-1], tuple(genes)), posterior.scores.mean)
    states.append(states[-1]._replace(scores=scores))
    for index, view in enumerate(views):
        put(index, contexts=updates.update_contexts(view, scores, posterior.views[index].contexts, genes[index]))
    return [*states, updates.rescale(views, states[-1])]


def test_no_update_lowers_the_elbo_and_a_step_is_all_of_them(tiny):
    views, update = tiny.tensor.views, jax.jit(every_update)
    for posterior in (tiny.start, tiny.posterior):
        states = update(views, posterior)
        values = np.array([bound(views, state) for state in states])
        assert np.diff(values).min() > -1e-8
        assert values[-1] > values[0]
        stepped, assessment = step(tiny.tensor, posterior)
        np.testing.assert_allclose(bound(views, stepped), values[-1], rtol=1e-10)
        assert values[0] - 1e-8 <= assessment.elbo <= values[-1]


def test_the_gradient_vanishes_at_a_fixed_point(tiny):
    posterior = tiny.posterior
    for _ in range(1500):
        posterior = step(tiny.tensor, posterior)[0]
    loss = program(tiny.views, posterior).loss
    point = {name: site["value"] for name, site in trace(parameters).get_trace(tuple(tiny.views), posterior).items()}
    gradient = jax.jit(jax.grad(lambda values: loss.loss(None, values, None, None)))(point)
    for name, slope in gradient.items():
        if name.endswith("rho_point"):  # which may rest against its upper limit
            slope = np.where(point[name] > 0.9999, np.minimum(-slope, 0), slope)
        assert np.abs(slope).max() < 1e-3, name


def test_values_under_the_mask_change_nothing(tiny):
    def spoil(view):
        measured = (view.observed[:, :, None] > 0) & (view.counts[:, None] > 0)
        return view._replace(values=jax.device_put(np.where(measured, view.values, 1e3), view.values.sharding))

    spoiled = tiny.tensor._replace(views=tuple(map(spoil, tiny.tensor.views)))
    jax.tree.map(np.testing.assert_array_equal, step(spoiled, tiny.posterior), step(tiny.tensor, tiny.posterior))


def test_evidence_is_the_elbo_lost_by_removing_a_component(tiny):
    def with_best_noise(views, posterior):
        owns = [
            own._replace(
                noise=updates.update_noise(
                    view, residual_moments(view, sample_moments(view, posterior.scores, own.contexts), own.loadings)[1]
                )
            )
            for view, own in zip(views, posterior.views, strict=True)
        ]
        return elbo(views, posterior._replace(views=tuple(owns)))

    refitted, assessment = jax.jit(with_best_noise), step(tiny.tensor, tiny.posterior)[1]
    without = [refitted(tiny.tensor.views, components.take(tiny.posterior, np.array([other]))) for other in (1, 0)]
    np.testing.assert_allclose(assessment.evidence, assessment.elbo - np.array(without), rtol=1e-8)
