"""Create, remove and pad components. These run in NumPy, between iterations."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np

from bayesfactor.sda.state import Gamma, Normal, Posterior, SpikeSlab, View, ViewPosterior

SEED_GENES = 30  # how many genes a new component expects
SEED_EFFECT = 0.1  # the share of a gene's variance that it expects to explain
SEED_VARIANCE = 0.05


class Seeds(NamedTuple):
    """Proposed components. Their loadings follow from the first sweep."""

    scores: np.ndarray  # components x individuals
    activity: tuple[np.ndarray, ...]  # for each view, components x contexts


def _unit(rows: np.ndarray, dtype: np.dtype) -> Normal:
    size = np.sqrt(np.mean(rows**2, axis=1, keepdims=True))
    return Normal((rows / np.maximum(size, 1e-12)).astype(dtype), np.full(rows.shape, SEED_VARIANCE, dtype))


def _split_axes(levels: list[np.ndarray], activity: np.ndarray) -> list[np.ndarray]:
    """Scores on each context axis whose product is closest to each component's activity."""
    if len(levels) < 2:
        return [activity @ axis for axis in levels]
    left, _, right = np.linalg.svd(np.einsum("ct,ti,tj->cij", activity, *levels, optimize=True), full_matrices=False)
    return [left[:, :, 0], right[:, 0]]


def from_seeds(views: tuple[View, ...], seeds: Seeds, sets: int) -> Posterior:
    count, dtype, owns = len(seeds.scores), views[0].counts.dtype, []
    for view, activity in zip(views, seeds.activity, strict=True):
        counts, squares, priors = np.asarray(view.counts), np.asarray(view.squares), jax.device_get(view.priors)
        genes, real = counts.shape[1], np.count_nonzero(counts.any(0))
        axes = [_unit(rows, dtype) for rows in _split_axes(jax.device_get(list(view.levels)), activity)]
        peak = np.prod([np.ones(count)] + [axis.square.max(1) for axis in axes], axis=0)
        shape = np.full(count, SEED_GENES / 2, dtype)
        rate = shape * SEED_EFFECT * squares.sum() / counts.sum() / np.maximum(peak, 1)
        zeros = np.zeros((count, genes), dtype)
        owns.append(
            ViewPosterior(
                loadings=SpikeSlab(zeros, zeros + 1, zeros),
                slab=Gamma(shape, rate.astype(dtype)),
                rho=np.full(count, min(SEED_GENES / real / priors.inclusion_cap, 0.5), dtype),
                contexts=tuple(axes),
                noise=Gamma(priors.noise_shape + counts / 2, priors.noise_rate + squares / 2),
                set_weights=np.zeros((count, sets), dtype),
                set_odds=np.zeros((count, genes if sets else 1), dtype),
            )
        )
        sets = 0  # gene sets guide the first view only
    return Posterior(_unit(seeds.scores, dtype), tuple(owns), np.ones(count, dtype))


def map_components(function: Callable, *posteriors: Posterior) -> Posterior:
    """Apply `function` to every array with a component axis. The noise is that of the first posterior."""

    def without_noise(posterior: Posterior) -> Posterior:
        return posterior._replace(views=tuple(view._replace(noise=Gamma(None, None)) for view in posterior.views))

    mapped = jax.tree.map(function, *map(without_noise, posteriors))
    views = (new._replace(noise=old.noise) for new, old in zip(mapped.views, posteriors[0].views, strict=True))
    return mapped._replace(views=tuple(views))


def take(posterior: Posterior, which: np.ndarray) -> Posterior:
    return map_components(lambda array: array[which], jax.device_get(posterior))


def living(posterior: Posterior) -> Posterior:
    return take(posterior, np.flatnonzero(posterior.alive))


def count_living(posterior: Posterior) -> int:
    return int(np.count_nonzero(posterior.alive))


def count_sets(posterior: Posterior) -> int:
    return posterior.views[0].set_weights.shape[1]


def join(*posteriors: Posterior) -> Posterior:
    return map_components(lambda *arrays: np.concatenate(arrays), *posteriors)


def padded_size(count: int) -> int:
    """Each size costs a compilation, so sizes are few: 64, 128, 192... 512, 640, 768..."""
    step = 64 if count <= 512 else 128
    return max(64, -(-count // step) * step)


def pad(views: tuple[View, ...], posterior: Posterior, size: int) -> Posterior:
    """Fill up to `size` with components that have no effect."""
    spare = size - len(posterior.alive)
    seeds = Seeds(np.zeros((spare, views[0].presence.shape[1])), tuple(np.zeros((spare, len(v.counts))) for v in views))
    filler = from_seeds(views, seeds, count_sets(posterior))
    return join(posterior, filler._replace(alive=0 * filler.alive))
