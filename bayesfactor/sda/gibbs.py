"""A Gibbs sampler for `model.py`, as a kernel for `numpyro.infer.MCMC`.

    A   individual scores     B   context scores     X = W * S   gene loadings
    beta   slab precision     rho   share of the inclusion cap   lambda   noise precision

Each conditional is a coordinate-ascent update with the other variables' spread set to zero, and noise added.
An excluded gene's W never reaches the data, so it is integrated out, and S is `X != 0`.
Gene-set weights stay where the fit left them.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax, random
from jax.flatten_util import ravel_pytree
from jax.nn import log_sigmoid, sigmoid, softplus
from jax.scipy.special import logit
from numpyro.infer.mcmc import MCMCKernel

from bayesfactor.fitting.sweep import sweep
from bayesfactor.sda.moments import (
    Moments,
    context_moments,
    diagonal,
    individual_moments,
    loading_moments,
    residual_moments,
    sample_moments,
)
from bayesfactor.sda.state import Array, Normal, SpikeSlab, View

RHO_STEPS = 4


class Target(NamedTuple):
    """One view of the posterior to sample. Genes that were left out of `view` still count towards rho and beta."""

    view: View
    set_odds: Array  # components x all genes (x 1 when not guided): what gene sets add to the prior log odds
    genes: Array  # how many there are, with those left out
    outside: Array  # components: how many of those left out are included


class ViewDraw(NamedTuple):
    loadings: Array  # components x genes
    contexts: tuple[Array, ...]  # for each context axis, components x levels
    slab: Array  # components
    rho: Array  # components
    noise: Array  # contexts x genes
    outside_squares: Array  # components: the sum of X^2 over the genes left out, which follows the component's scale


class Draw(NamedTuple):
    scores: Array  # components x individuals
    views: tuple[ViewDraw, ...]


def _point(values: Array) -> Normal:
    return Normal(values, jnp.zeros_like(values))


def _points(own: ViewDraw) -> tuple[SpikeSlab, tuple[Normal, ...]]:
    return SpikeSlab(*_point(own.loadings), jnp.ones_like(own.loadings)), tuple(map(_point, own.contexts))


class _Variates(NamedTuple):
    """The randomness that one view uses in a sweep, named by what it goes into."""

    noise: Array  # standard gamma, as are the next two
    slab: Array
    scales: tuple[Array, ...]
    loadings: Array  # standard normal, as is the next
    contexts: tuple[Array, ...]
    inclusion: Array  # standard logistic, as is the next
    rho: Array


def _variates(key: Array, targets: tuple[Target, ...], draw: Draw) -> tuple[Array, Array, list[_Variates]]:
    """Those of the scores, of their scale, and of each view. Each call of a generator takes long to compile, so
    there is one for each distribution."""

    def scale_shape(scores: Array, slab_shape: Array) -> Array:
        return jnp.full(len(scores), scores.shape[1] / 2 + slab_shape)

    gammas, normals, logistics = [], [], []
    for (view, _, _, outside), own in zip(targets, draw.views, strict=True):
        slab = view.priors.slab_shape + ((own.loadings != 0).sum(1) + outside) / 2
        scales = tuple(scale_shape(scores, view.priors.slab_shape) for scores in own.contexts)
        gammas.append((view.priors.noise_shape + view.counts / 2, slab, scales))
        normals.append((own.loadings, own.contexts))
        logistics.append((own.loadings, jnp.zeros((RHO_STEPS, 2, len(slab)), slab.dtype)))
    scale = scale_shape(draw.scores, sum(target.view.priors.slab_shape for target in targets))
    keys = random.split(key, 3)
    shapes, split = ravel_pytree((scale, gammas))
    scale, gammas = split(random.gamma(keys[0], shapes, dtype=shapes.dtype))
    like, split = ravel_pytree((draw.scores, normals))
    scores, normals = split(random.normal(keys[1], like.shape, like.dtype))
    like, split = ravel_pytree(logistics)
    logistics = split(random.logistic(keys[2], like.shape, like.dtype))
    return scores, scale, [_Variates(*sum(parts, ())) for parts in zip(gammas, normals, logistics, strict=True)]


def _spike_or_slab(pull: Array, variance: Array, threshold: Array, jitter: Array) -> Array:
    return jnp.where(pull**2 * variance / 2 > threshold, pull * variance + jitter, 0)


def _draw_loadings(
    logistic: Array, normal: Array, target: Target, own: ViewDraw, grams: Array, unexplained: Array
) -> Array:
    """Each (S, W) jointly: S with W integrated out, then W given S. Genes are parallel, and components take turns.

    S = 1 where its conditional log odds exceed a logistic variate. With the variates in hand, this is a `sweep`.
    """
    precision = own.noise * (target.view.counts > 0)
    variance = 1 / (own.slab[:, None] + diagonal(grams).T @ precision)
    prior = logit(own.rho * target.view.priors.inclusion_cap)[:, None] + target.set_odds[:, : normal.shape[1]]
    threshold = logistic - prior - jnp.log(own.slab[:, None] * variance) / 2
    noise = variance, threshold, jnp.sqrt(variance) * normal
    gradient: Array = sum(unexplained[context] * precision[context] for context in range(len(precision)))
    return _spike_or_slab(sweep(grams, precision, gradient, own.loadings, _spike_or_slab, *noise), *noise)


def _draw_rho(logistic: Array, target: Target, rho: Array, included: Array) -> Array:
    """Metropolis steps on logit rho, of many sizes, since its spread depends on how near the cap it is."""

    def log_density(position: Array) -> Array:
        odds = logit(sigmoid(position) * target.view.priors.inclusion_cap)
        likelihood = included * odds - target.genes * softplus(odds[:, None] + target.set_odds).mean(1)
        return likelihood + log_sigmoid(position) + log_sigmoid(-position)

    def move(state: tuple[Array, Array], noise: Array) -> tuple[tuple[Array, Array], None]:
        proposed = state[0] + jnp.sinh(noise[0]) / 2
        density = log_density(proposed)
        # Beyond 15, float32 rounds rho to 1.
        accept = (log_sigmoid(noise[1]) < density - state[1]) & (jnp.abs(proposed) < 15)
        return (jnp.where(accept, proposed, state[0]), jnp.where(accept, density, state[1])), None

    return sigmoid(lax.scan(move, (logit(rho), log_density(logit(rho))), logistic)[0][0])


def _draw_normal(normal: Array, grams: Array, weights: Array, linear: Array, current: Array) -> Array:
    """A factor with a standard normal prior, one component at a time. The arguments are `sweep`'s."""

    def solve(pull: Array, variance: Array, jitter: Array) -> Array:
        return pull * variance + jitter

    variance = 1 / (1 + diagonal(grams).T @ weights)
    noise = variance, jnp.sqrt(variance) * normal
    gradient = linear - jnp.einsum("tck,tkn->cn", grams, current * weights[:, None])
    return solve(sweep(grams, weights, gradient, current, solve, *noise), *noise)


def _draw_genes(variates: _Variates, target: Target, own: ViewDraw, scores: Array) -> ViewDraw:
    """lambda, beta, X and rho."""
    view, priors, (loadings, contexts) = target.view, target.view.priors, _points(own)
    samples = sample_moments(view, _point(scores), contexts)
    unexplained, squares = residual_moments(view, samples, loadings)
    own = own._replace(
        noise=variates.noise / (priors.noise_rate + squares / 2),
        slab=variates.slab / (priors.slab_rate + ((own.loadings**2).sum(1) + own.outside_squares) / 2),
    )
    drawn = _draw_loadings(variates.inclusion, variates.loadings, target, own, samples.second, unexplained)
    rho = _draw_rho(variates.rho, target, own.rho, (drawn != 0).sum(1) + target.outside)
    return own._replace(loadings=drawn, rho=rho)


def _draw_scores(normal: Array, views: list[View], draw: Draw, genes: list[Moments]) -> Array:
    grams, linear = [], jnp.zeros_like(draw.scores.T)
    for view, own, moments in zip(views, draw.views, genes, strict=True):
        context = context_moments(view, _points(own)[1], len(draw.scores))
        grams.append(moments.second * context.second)
        linear = linear.at[view.individual].add(moments.first * context.first[:, None] * view.observed[:, :, None])
    presence = jnp.concatenate([view.presence for view in views])
    return _draw_normal(normal, jnp.concatenate(grams), presence, linear.T, draw.scores)


def _draw_contexts(normal: tuple[Array, ...], view: View, own: ViewDraw, scores: Array, genes: Moments) -> ViewDraw:
    individual, contexts = individual_moments(view, _point(scores)), list(own.contexts)
    linear = jnp.einsum("tcs,tsc->tc", individual.first, genes.first)
    for axis, levels in enumerate(view.levels):
        others = context_moments(view, tuple(map(_point, contexts)), len(scores), skip=axis)
        grams = individual.second * genes.second * others.second
        contexts[axis] = _draw_normal(normal[axis], grams, levels, (linear * others.first).T @ levels, contexts[axis])
    return own._replace(contexts=tuple(contexts))


def _draw_scale(gamma: Array, variates: list[_Variates], views: list[View], draw: Draw) -> Draw:
    """Slide along the ridge that leaves the likelihood as it was: scores times s, loadings over s, beta times s^2.

    One variable at a time would take thousands of sweeps to cross it. Along it,
    s^2 ~ Gamma(entries / 2 + slab_shape, sum of squared scores / 2 + slab_rate beta).
    """

    def square(gamma: Array, scores: Array, linked: list[tuple[View, Array]]) -> Array:
        return gamma / ((scores**2).sum(1) / 2 + sum(view.priors.slab_rate * beta for view, beta in linked))

    pairs = list(zip(views, draw.views, strict=True))
    shared, moved = square(gamma, draw.scores, [(view, own.slab) for view, own in pairs]), []
    for (view, own), for_view in zip(pairs, variates, strict=True):
        total, contexts = shared, []
        for scores, for_axis in zip(own.contexts, for_view.scales, strict=True):
            factor = square(for_axis, scores, [(view, own.slab * total)])
            contexts.append(scores * jnp.sqrt(factor)[:, None])
            total = total * factor
        loadings, outside = own.loadings / jnp.sqrt(total)[:, None], own.outside_squares / total
        moved.append(ViewDraw(loadings, tuple(contexts), own.slab * total, own.rho, own.noise, outside))
    return Draw(draw.scores * jnp.sqrt(shared)[:, None], tuple(moved))


def transition(key: Array, targets: tuple[Target, ...], draw: Draw) -> Draw:
    """One sweep over every variable."""
    for_scores, for_scale, variates = _variates(key, targets, draw)
    views = [target.view for target in targets]
    with jax.default_matmul_precision("highest"):
        owns = [_draw_genes(*parts, draw.scores) for parts in zip(variates, targets, draw.views, strict=True)]
        genes = [
            loading_moments(view, _points(own)[0], own.noise * (view.counts > 0))
            for view, own in zip(views, owns, strict=True)
        ]
        scores = _draw_scores(for_scores, views, Draw(draw.scores, tuple(owns)), genes)
        owns = [
            _draw_contexts(for_view.contexts, view, own, scores, moments)
            for for_view, view, own, moments in zip(variates, views, owns, genes, strict=True)
        ]
        return _draw_scale(for_scale, variates, views, Draw(scores, tuple(owns)))


def to_sites(key: Array, names: tuple[str, ...], draw: Draw) -> dict[str, Array]:
    """A draw under the model's site names. The excluded genes' W come from their prior."""
    sites = {"A": draw.scores}
    for name, own, own_key in zip(names, draw.views, random.split(key, len(names)), strict=True):
        prior = random.normal(own_key, own.loadings.shape, own.loadings.dtype) / jnp.sqrt(own.slab)[:, None]
        values = {"X": own.loadings, "S": own.loadings != 0, "W": jnp.where(own.loadings != 0, own.loadings, prior)}
        values |= {"beta": own.slab, "rho": own.rho, "lambda": own.noise}
        values |= {f"B{axis}": scores for axis, scores in enumerate(own.contexts, start=1)}
        sites |= {f"{name}/{site}": value for site, value in values.items()}
    return sites


class State(NamedTuple):
    z: dict[str, Array]  # NumPyro's name for the sites' values
    draw: Draw
    rng_key: Array


class Gibbs(MCMCKernel):
    """Run it as `MCMC(Gibbs(targets), ...).run(key, init_params=draw)`, with a `Target` for each view's name."""

    sample_field = "z"

    def __init__(self, targets: dict[str, Target], sweeps: int | Array = 1) -> None:
        self.names, self.targets, self.sweeps = tuple(targets), tuple(targets.values()), sweeps

    def init(self, rng_key: Array, num_warmup: int, init_params: Draw, model_args: Any, model_kwargs: Any) -> State:
        self.targets, draw = jax.tree.map(jnp.asarray, (self.targets, init_params))
        return State(to_sites(rng_key, self.names, draw), draw, rng_key)

    def sample(self, state: State, model_args: Any, model_kwargs: Any) -> State:
        following, for_sweeps, for_sites = random.split(state.rng_key, 3)

        def advance(index: Array, draw: Draw) -> Draw:
            return transition(random.fold_in(for_sweeps, index), self.targets, draw)

        draw = lax.fori_loop(0, self.sweeps, advance, state.draw)
        return State(to_sites(for_sites, self.names, draw), draw, following)
