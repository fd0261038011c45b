"""Expectations under the guide that the updates and the ELBO share.

    A   individual scores     B   context scores     X   gene loadings     Y_t   the samples of context t

The data enter only through (A b_t)' Y_t, and all else through G_t = E[A' diag(I_t) A] * E[b_t b_t'],
so no residual tensor is ever formed.
"""

from typing import NamedTuple

import jax.numpy as jnp

from bayesfactor.sda.state import Array, Normal, SpikeSlab, View


class Moments(NamedTuple):
    """First and second moments of a factor in each context."""

    first: Array  # contexts x components (x slots, for a factor that varies by sample)
    second: Array  # contexts x components x components


def with_diagonal(grams: Array, extra: Array) -> Array:
    return grams + extra[:, :, None] * jnp.eye(grams.shape[1], dtype=grams.dtype)


def diagonal(grams: Array) -> Array:
    return jnp.diagonal(grams, axis1=1, axis2=2)


def individual_moments(view: View, scores: Normal) -> Moments:
    """E[A] in each context's slots, and E[A' diag(I_t) A]."""
    first = (scores.mean.T[view.individual] * view.observed[:, :, None]).swapaxes(1, 2)
    return Moments(first, with_diagonal(first @ first.swapaxes(1, 2), view.presence @ scores.variance.T))


def context_moments(view: View, contexts: tuple[Normal, ...], components: int, skip: int | None = None) -> Moments:
    """E[b_t] and E[b_t b_t'], where b_t is the product over the context axes, leaving out axis `skip`."""
    first = square = jnp.ones((view.values.shape[0], components), view.counts.dtype)
    for axis, (levels, scores) in enumerate(zip(view.levels, contexts, strict=True)):
        if axis != skip:
            first, square = first * (levels @ scores.mean.T), square * (levels @ scores.square.T)
    on_diagonal = jnp.eye(components, dtype=bool)
    return Moments(first, jnp.where(on_diagonal, square[:, :, None], first[:, :, None] * first[:, None, :]))


def sample_moments(view: View, scores: Normal, contexts: tuple[Normal, ...]) -> Moments:
    """E[A b_t] and G_t."""
    individual = individual_moments(view, scores)
    context = context_moments(view, contexts, scores.mean.shape[0])
    return Moments(individual.first * context.first[:, :, None], individual.second * context.second)


def residual_moments(view: View, samples: Moments, loadings: SpikeSlab) -> tuple[Array, Array]:
    """(A b_t)' Y_t - G_t E[X], by context, component and gene, and the expected residual sum of squares."""
    projection = samples.first @ view.values
    unexplained = projection - samples.second @ loadings.mean
    explained = ((projection + unexplained) * loadings.mean).sum(1)
    squares = view.squares - explained + diagonal(samples.second) @ loadings.variance
    # Cancellation in float32 can take a perfectly fitted gene below zero.
    return unexplained, jnp.maximum(squares, 0) * (view.counts > 0)


def loading_moments(view: View, loadings: SpikeSlab, precision: Array) -> Moments:
    """E[X] diag(lambda_t) Y_t' and E[X diag(lambda_t) X']: all that the scores need to know about the genes."""
    weighted = loadings.mean * precision[:, None, :]
    first = jnp.einsum("tsl,tcl->tsc", view.values, weighted)
    second = jnp.einsum("tcl,kl->tck", weighted, loadings.mean)
    return Moments(first, with_diagonal(second, precision @ loadings.variance.T))
