"""Propose components from what the fit has not yet explained.

Each source gives *profiles*, components x contexts x slots: a weighted sum of genes in every sample.
`seed` splits a profile into individual and context scores.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from scipy.special import ndtri

from bayesfactor.fitting.consensus import unit_rows
from bayesfactor.fitting.decomposition import leading_eigenvectors
from bayesfactor.sda.components import Seeds
from bayesfactor.sda.state import Array, Normal, View, ViewPosterior
from bayesfactor.sda.tensor import aligned_zeros

HUB_CHUNK = 128
HUB_OPERATIONS = 2e12  # past this many in a round, a random subset of the genes is tried as hubs
TILE_VALUES = 1_000_000  # correlations that are computed together
CHANCE_NEIGHBOURS = 3  # how many genes pass the neighbour threshold by chance
VARIMAX_STEPS = 60


class Candidates(NamedTuple):
    strength: np.ndarray  # comparable between sources
    profiles: np.ndarray


def activity(view: View, contexts: tuple[Normal, ...], components: int) -> np.ndarray:
    """E[b_t], components x contexts."""
    product = np.ones((components, len(view.counts)), view.counts.dtype)
    for levels, scores in zip(view.levels, contexts, strict=True):
        product = product * (scores.mean @ levels.T)
    return product


def residual(view: View, scores: Normal, own: ViewPosterior) -> np.ndarray:
    """Contexts x slots x genes, with unit sum of squares for each gene in each context."""
    left, active = aligned_zeros(view.values.shape, view.values.dtype), activity(view, own.contexts, len(scores.mean))
    loadings = own.loadings.mean
    for context, block in enumerate(left):
        samples = scores.mean[:, view.individual[context]] * view.observed[context] * active[:, context, None]
        np.subtract(view.values[context], np.matmul(samples.T, loadings, out=block), out=block)
        block *= (view.counts[context] > 0) / np.sqrt(np.maximum(np.einsum("sl,sl->l", block, block), 1e-30))
    return left


def _varimax(loadings: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rotate orthonormal columns, from a random rotation, so that each has few large entries."""
    rotated = loadings @ np.linalg.qr(rng.standard_normal((loadings.shape[1],) * 2))[0].astype(loadings.dtype)
    for _ in range(VARIMAX_STEPS):
        # Subtracting 3 / genes, not varimax's 1 / genes, makes this FastICA's Newton step to the same optimum.
        left, _, right = np.linalg.svd(loadings.T @ (rotated * (rotated * rotated - 3 / len(loadings))))
        previous, rotated = rotated, loadings @ (left @ right)
        if np.abs(np.einsum("lc,lc->c", previous, rotated)).min() > 0.999:
            break
    return rotated


def spectral(
    view: View, left: np.ndarray, most: int, share: float, margin: float, rng: np.random.Generator
) -> np.ndarray:
    """Profiles along the principal axes that stand `margin` times above noise, rotated to be sparse.

    The axes are those of samples x genes, which has no holes however many samples are missing. They are taken
    from a random `share` of the individuals, so that runs start from different places.
    """
    chosen = view.observed * (rng.random(view.presence.shape[1]) < share)[view.individual]
    weight = (chosen * view.observed.sum(1, keepdims=True)).reshape(-1, 1)
    flat = left.reshape(len(weight), -1)
    rows, genes = int(chosen.sum()), int(view.counts.any(0).sum())
    rank = min(most, rows - 1, genes - 1)
    if rank < 1:
        return np.zeros((0, *left.shape[:2]), left.dtype)
    values, axes = leading_eigenvectors(lambda basis: ((weight * (flat @ basis)).T @ flat).T, flat.shape[1], rank, rng)
    # The Marchenko-Pastur edge for the variance that the larger axes leave.
    before = np.arange(len(values))
    variance = (
        (np.einsum("ml,ml->m", flat, flat) @ weight[:, 0] - np.cumsum(values) + values)
        / (rows - before)
        / (genes - before)
    )
    count = int(np.cumprod(values > margin * variance * (np.sqrt(rows - before) + np.sqrt(genes - before)) ** 2).sum())
    if count == 0:
        return np.zeros((0, *left.shape[:2]), left.dtype)
    profiles = left @ _varimax(axes[:, :count], rng) * np.sqrt(view.observed.sum(1))[:, None, None]
    # A strong dense signal leaks into several rotated axes. Decorrelating their profiles stops it seeding them all.
    vectors, _, rotation = np.linalg.svd(unit_rows(profiles.reshape(-1, count).T), full_matrices=False)
    return (vectors @ rotation).reshape(count, *left.shape[:2])


@partial(jax.jit, static_argnames="width")
def _hub_strength(left: Array, sizes: Array, pairs: Array, threshold: Array, width: int) -> Array:
    """(Contexts + 1) x genes: the sum over other genes of how far z^2 passes the threshold, by context, then pooled.

    Genes go in tiles of `width`. Correlation is symmetric, so each of the `pairs` of tiles counts for both.
    """

    def tile(index: Array) -> tuple[Array, Array, Array]:
        first = jnp.minimum(index * width, left.shape[2] - width)  # the last tile overlaps the one before
        genes = first + jnp.arange(width)
        return lax.dynamic_slice_in_dim(left, first, width, axis=2), genes, genes >= index * width

    def add(strength: Array, pair: Array) -> tuple[Array, None]:
        (across, rows, own_rows), (down, columns, own_columns) = tile(pair[0]), tile(pair[1])
        correlation = across.swapaxes(1, 2) @ down
        pooled = sum(correlation[context] * sizes[context] for context in range(len(sizes)))
        squared_z = jnp.concatenate([correlation**2 * sizes[:, None, None], jnp.square(pooled)[None] / sizes.sum()])
        counted = own_rows[:, None] & own_columns & (rows[:, None] < columns)
        excess = jnp.where(counted, jnp.maximum(squared_z - threshold, 0), 0)
        return strength.at[:, rows].add(excess.sum(2)).at[:, columns].add(excess.sum(1)), None

    return lax.scan(add, jnp.zeros((len(sizes) + 1, left.shape[2]), left.dtype), pairs)[0]


def _hub_table(left: np.ndarray, sizes: np.ndarray, threshold: float, rng: np.random.Generator) -> np.ndarray:
    """`_hub_strength` of as many tiles as the round can afford, and zero for the rest."""
    genes = left.shape[2]
    width = min(genes, max(HUB_CHUNK, int(np.sqrt(TILE_VALUES / len(sizes))) // 64 * 64))
    tiles = -(-genes // width)
    affordable = int(max(8 * HUB_CHUNK, HUB_OPERATIONS / 2 / left.size) / width)
    tried = rng.permutation(tiles) <= affordable
    pairs = np.argwhere(np.triu(tried[:, None] | tried)).astype(np.int32)
    strength = _hub_strength(jax.device_put(left, may_alias=True), sizes, pairs, np.float32(threshold), width)
    return np.asarray(strength) * tried[np.arange(genes) // width]


def _threshold(tests: int) -> float:
    """The z^2 that about CHANCE_NEIGHBOURS of so many null tests pass."""
    return float(ndtri(min(CHANCE_NEIGHBOURS / tests, 0.05) / 2) ** 2)


def hubs(view: View, left: np.ndarray, most: int, rng: np.random.Generator) -> Candidates:
    """Profiles of the genes whose residuals correlate most with other genes', each summed with its neighbours."""
    sizes, threshold = view.observed.sum(1), _threshold(int(view.counts.any(0).sum()))
    table = _hub_table(left, sizes, threshold, rng)
    strength, where = table.max(0), table.argmax(0)
    order = np.argsort(-strength, kind="stable")[: np.count_nonzero(strength > threshold)][: 40 * most]

    at_once = int(np.clip(16 * TILE_VALUES // table.size, 16, HUB_CHUNK))
    taken, found = np.zeros((len(sizes) + 1, left.shape[2]), bool), list[tuple]()
    while len(found) < most and len(order := order[~taken[where[order], order]]):
        batch, order = order[:at_once], order[at_once:]
        correlation = left[:, :, batch].swapaxes(1, 2) @ left
        for row, (hub, context) in enumerate(zip(batch, where[batch], strict=True)):
            if taken[context, hub] or len(found) == most:
                continue
            used = sizes if context == len(sizes) else sizes * (np.arange(len(sizes)) == context)
            z = used @ correlation[:, row] / np.sqrt(used.sum())
            z[hub] = 0
            z[hub] = np.abs(z).max()
            neighbours = np.flatnonzero(z**2 > threshold)
            taken[:, neighbours] = True
            profile = left[:, :, neighbours] @ z[neighbours] * np.sqrt(sizes)[:, None]
            found.append((strength[hub], profile))
    return _collect(found, left)


def _collect(found: list[tuple], left: np.ndarray) -> Candidates:
    strength, profiles = zip(*found, strict=True) if found else ((), ())
    return Candidates(np.array(strength), np.array(profiles, left.dtype).reshape(-1, *left.shape[:2]))


def _by_individual(view: View, profiles: np.ndarray) -> np.ndarray:
    """Components x contexts x individuals, with zero where there is no sample."""
    context, slot = np.nonzero(view.observed)
    source = np.zeros(view.presence.shape, int)
    source[context, view.individual[context, slot]] = context * view.observed.shape[1] + slot
    return profiles.reshape(len(profiles), view.observed.size)[:, source] * view.presence


def single_genes(view: View, left: np.ndarray, most: int) -> Candidates:
    """Profiles of the genes whose own residuals agree between contexts, as those with a cis-eQTL do."""
    sizes, shared = view.observed.sum(1), view.presence @ view.presence.T
    pairs = np.triu(shared > 3, 1)
    if not pairs.any():
        return _collect([], left)
    to_squared_z = (np.outer(sizes, sizes) / np.maximum(shared, 1))[pairs]
    total = np.empty(left.shape[2])
    for first in range(0, len(total), HUB_CHUNK):
        block = np.ascontiguousarray(left[:, :, first : first + HUB_CHUNK].transpose(2, 0, 1))
        genes = _by_individual(view, block)
        total[first : first + HUB_CHUNK] = (genes @ genes.swapaxes(1, 2))[:, pairs] ** 2 @ to_squared_z
    strength = total - pairs.sum() - 3 * np.sqrt(2 * pairs.sum())
    order = np.argsort(-strength, kind="stable")[: np.count_nonzero(strength > _threshold(len(total)))][:most]
    return _collect([(strength[gene], left[:, :, gene] * np.sqrt(sizes)[:, None]) for gene in order], left)


def _rank_one(view: View, profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Individual and context scores whose product fits each profile where there are samples."""
    table = _by_individual(view, profiles)
    active = np.linalg.eigh(table @ table.swapaxes(1, 2))[1][:, :, -1]
    for _ in range(5):
        # The ridge keeps an individual who lacks the active contexts near zero.
        scores = np.einsum("ct,ctn->cn", active, table) / (
            active**2 @ view.presence + 0.1 * (active**2).max(1, keepdims=True)
        )
        active = np.einsum("cn,ctn->ct", scores, table) / (scores**2 @ view.presence.T + 1e-12)
    return scores, active


def _activity_elsewhere(view: View, scores: np.ndarray) -> np.ndarray:
    """The context pattern of the genes that follow these scores most closely, in a view that did not propose them."""
    samples = (scores[:, view.individual] * view.observed).swapaxes(0, 1)
    slopes = (samples @ view.values / np.sqrt(np.maximum(view.squares, 1e-30))[:, None]).swapaxes(0, 1)
    weighted = slopes * (slopes**2).sum(1, keepdims=True) ** 0.5
    return np.linalg.eigh(weighted @ weighted.swapaxes(1, 2))[1][:, :, -1]


def seed(views: tuple[View, ...], source: int, profiles: np.ndarray) -> Seeds:
    scores, active = _rank_one(views[source], profiles)
    scores /= np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-30)
    return Seeds(
        scores,
        tuple(active if index == source else _activity_elsewhere(view, scores) for index, view in enumerate(views)),
    )
