"""Choose a round's new components."""

import numpy as np

from bayesfactor.fitting.consensus import unit_rows
from bayesfactor.sda import components, proposals
from bayesfactor.sda.merges import alike
from bayesfactor.sda.state import Posterior, View

START_SHARE = 0.8  # of the individuals, on which a run's start is computed
START_AXES = 128
START_MARGIN = 2.0  # how many times the largest eigenvalue of noise a starting axis must reach
LEAST_BIRTHS = 24
CLEAR_STRENGTH = 60  # about the most that a gene of pure noise reaches
LATER_AXES = 16  # principal axes looked at once the start has taken the large ones


def at_random(views: tuple[View, ...], count: int, sets: int, rng: np.random.Generator) -> Posterior:
    """A plain start: loadings drawn at random, and the scores that they imply."""
    born = []
    for index, (view, own) in enumerate(zip(views, np.array_split(np.arange(count), len(views)), strict=True)):
        profiles = view.values @ rng.standard_normal((view.values.shape[2], len(own)), dtype=np.float32)
        born.append(components.from_seeds(views, proposals.seed(views, index, profiles.transpose(2, 0, 1)), sets))
    return components.join(*born)


def _seeded(views: tuple[View, ...], living: Posterior, profiles: list[np.ndarray]) -> Posterior:
    seeds = (proposals.seed(views, index, own) for index, own in enumerate(profiles))
    return _distinct(
        components.join(*(components.from_seeds(views, own, components.count_sets(living)) for own in seeds))
    )


def at_start(views: tuple[View, ...], nothing: Posterior, capacity: int, rng: np.random.Generator) -> Posterior:
    """The large signals only. Seeds of small ones would be drawn to the large ones while those are unexplained."""
    most = -(-min(capacity, START_AXES) // len(views))
    profiles = [
        proposals.spectral(view, proposals.residual(view, nothing.scores, own), most, START_SHARE, START_MARGIN, rng)
        for view, own in zip(views, nothing.views, strict=True)
    ]
    return _seeded(views, nothing, profiles)


def from_residual(
    views: tuple[View, ...], living: Posterior, capacity: int, size: int, rng: np.random.Generator
) -> Posterior:
    """Every clear candidate, up to doubling the fit, and enough doubtful ones to fill arrays of `size` or more.

    They may overfill the capacity, so that a strong newcomer can displace a weak elder.
    """
    count = len(living.alive)
    wanted = max(min(2 * count + START_AXES // 2, capacity), count + LEAST_BIRTHS)
    most = max(components.padded_size(wanted), size) - count
    found = []
    for view, own in zip(views, living.views, strict=True):
        left = proposals.residual(view, living.scores, own)
        axes = proposals.spectral(view, left, max(LATER_AXES, count // 8), 1, 1, rng)
        sources = (
            proposals.Candidates(np.full(len(axes), np.inf), axes),
            proposals.hubs(view, left, most, rng),
            proposals.single_genes(view, left, most),
        )
        found.append(proposals.Candidates(*map(np.concatenate, zip(*sources, strict=True))))
    strength = np.concatenate([own.strength for own in found])
    clear = int((strength > CLEAR_STRENGTH).sum())
    room = min(most, max(components.padded_size(count + max(clear, LEAST_BIRTHS)), size) - count)
    chosen = np.argsort(np.argsort(-strength, kind="stable")) < room
    by_view = np.split(chosen, np.cumsum([len(own.strength) for own in found])[:-1])
    return _seeded(views, living, [own.profiles[mask] for own, mask in zip(found, by_view, strict=True)])


def _distinct(born: Posterior) -> Posterior:
    """Drop each seed that repeats an earlier one: two would share a network's genes, and neither show its evidence."""
    rows = unit_rows(born.scores.mean)
    return components.take(born, np.flatnonzero(~np.tril(np.abs(rows @ rows.T) > alike(rows.shape[1]), -1).any(1)))
