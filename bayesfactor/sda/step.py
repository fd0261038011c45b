"""One iteration of coordinate ascent: a single pass over the genes, then the scores."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as Spec

from bayesfactor.sda import elbo, updates
from bayesfactor.sda.moments import Moments, diagonal, loading_moments, residual_moments, sample_moments
from bayesfactor.sda.state import Array, Normal, Posterior, SpikeSlab, View, ViewPosterior
from bayesfactor.sda.tensor import GENE_AXIS, Tensor, split_genes


class Assessment(NamedTuple):
    """The state that went *into* a step, with its noise refitted."""

    gene_terms: tuple[Array, ...]
    divergence: Array  # components
    evidence: Array  # components: the ELBO lost by removing one and refitting the noise
    finite: Array  # whether the state that came out is finite

    @property
    def elbo(self) -> float:
        # Summed in float64, because a float32 total cannot resolve the gains near convergence.
        total = sum(np.asarray(terms).sum(dtype=float) for terms in self.gene_terms)
        return float(total - np.asarray(self.divergence).sum(dtype=float)) if self.finite else np.nan


class _Totals(NamedTuple):
    """Sums over genes, by component."""

    moments: Moments
    included: Array
    expected: Array
    squares: Array
    divergence: Array
    gain: Array


def _likelihood_gain(view: View, own: ViewPosterior, grams: Array, unexplained: Array) -> Array:
    """How far the ELBO's gene terms would fall without each component, with the noise refitted."""
    mean, square = own.loadings.mean, own.loadings.square
    extra_squares = 2 * mean * unexplained + diagonal(grams)[:, :, None] * (2 * mean**2 - square)
    ratio = jnp.maximum(extra_squares / (2 * own.noise.rate[:, None]), -0.999)
    return (jnp.log1p(ratio) * (own.noise.shape * (view.counts > 0))[:, None]).sum((0, 2))


def _visit(view: View, own: ViewPosterior, samples: Moments, alive: Array) -> tuple[tuple, _Totals]:
    """Everything that an iteration does with one chunk of genes."""
    unexplained, squares = residual_moments(view, samples, own.loadings)
    own = own._replace(noise=updates.update_noise(view, squares))
    genes = elbo.is_gene(view)
    loadings = updates.update_loadings(view, own, samples.second, unexplained, (alive[:, None] > 0) & genes)
    real = genes.astype(squares.dtype)
    totals = _Totals(
        loading_moments(view, loadings, updates.noise_precision(view, own.noise)),
        included=loadings.pip @ real,
        expected=(jax.nn.sigmoid(elbo.prior_log_odds(view, own)) * real).sum(1),
        squares=loadings.square @ real,
        divergence=elbo.loading_divergence(view, own),
        gain=_likelihood_gain(view, own, samples.second, unexplained),
    )
    return (loadings, own.noise, elbo.gene_terms(view, own.noise, squares)), totals


def _pass_over_genes(
    view: View, own: ViewPosterior, samples: Moments, alive: Array, width: int
) -> tuple[tuple, _Totals]:
    """Visit this device's genes a chunk at a time, so that the temporaries stay in cache, and add up the devices."""

    def visit(chunk: Array) -> tuple[tuple, _Totals]:
        def cut(array: Array) -> Array:
            return lax.dynamic_slice_in_dim(array, chunk * width, width, axis=-1)

        return _visit(*split_genes(view, own, cut, lambda array: array), samples, alive)

    def body(chunk: Array, carry: tuple[tuple, _Totals]) -> tuple[tuple, _Totals]:
        (by_gene, totals), (new, extra) = carry, visit(chunk)
        paste = partial(lax.dynamic_update_slice_in_dim, start_index=chunk * width, axis=-1)
        return jax.tree.map(paste, by_gene, new), jax.tree.map(jnp.add, totals, extra)

    contexts, slots, genes = view.values.shape
    zeros, components = partial(jnp.zeros, dtype=view.counts.dtype), len(alive)
    moments = Moments(zeros((contexts, slots, components)), zeros((contexts, components, components)))
    start = (own.loadings, own.noise, zeros(genes)), _Totals(moments, *[zeros(components)] * 5)
    by_gene, totals = lax.fori_loop(0, genes // width, body, start)
    return by_gene, lax.psum(totals, GENE_AXIS)


@partial(jax.jit, static_argnames=("width", "mesh"))
def _update_view(
    view: View, own: ViewPosterior, scores: Normal, alive: Array, width: int, mesh: Mesh
) -> tuple[ViewPosterior, _Totals, Array]:
    """Compiled apart from the rest, so that views of one shape share the code."""
    specs = split_genes(view, own, lambda array: Spec(*[None] * (array.ndim - 1), GENE_AXIS), lambda _: Spec())
    by_gene = Spec(None, GENE_AXIS)
    (loadings, noise, gene_terms), totals = jax.shard_map(
        partial(_pass_over_genes, width=width),
        mesh=mesh,
        in_specs=(*specs, Spec(), Spec()),
        out_specs=((by_gene, by_gene, Spec(GENE_AXIS)), Spec()),
        check_vma=False,
    )(view, own, sample_moments(view, scores, own.contexts), alive)
    totals = totals._replace(divergence=totals.divergence + elbo.view_divergence(view, own))
    slab = updates.update_slab(view, totals.included, totals.squares)
    rho = updates.update_rho(view, own.rho, totals.included, totals.expected, elbo.is_gene(view).sum())
    return own._replace(loadings=SpikeSlab(*loadings), noise=noise, slab=slab, rho=rho), totals, gene_terms


@jax.jit
def _update_scores(
    views: tuple[View, ...], posterior: Posterior, totals: tuple[_Totals, ...], gene_terms: tuple[Array, ...]
) -> tuple[Posterior, Assessment]:
    moments, alive = tuple(own.moments for own in totals), posterior.alive
    divergence = elbo.normal_divergence(posterior.scores) + sum(own.divergence for own in totals)
    evidence = sum(own.gain for own in totals) - divergence
    scores = updates.update_normal(*updates.score_terms(views, posterior, moments), posterior.scores.mean)
    owns = [
        own._replace(contexts=updates.update_contexts(view, scores, own.contexts, genes))
        for view, own, genes in zip(views, posterior.views, moments, strict=True)
    ]
    updated = updates.rescale(views, Posterior(scores, tuple(owns), alive))
    finite = jnp.isfinite(updated.scores.mean.sum() + sum(own.slab.rate.sum() for own in updated.views))
    return updated, Assessment(gene_terms, divergence * alive, evidence * alive, finite)


def step(tensor: Tensor, posterior: Posterior) -> tuple[Posterior, Assessment]:
    """Update the noise, loadings, slab, rho, individual scores, context scores and scale, in that order."""
    scores, before, alive = tensor.place(posterior)
    with jax.default_matmul_precision("highest"):  # GPUs otherwise round to 10 bits, which the residuals cannot bear
        passes = [
            _update_view(view, own, scores, alive, width, tensor.mesh)
            for view, own, width in zip(tensor.views, before, tensor.widths, strict=True)
        ]
        owns, totals, gene_terms = zip(*passes, strict=True)
        return _update_scores(tensor.views, Posterior(scores, owns, alive), totals, gene_terms)
