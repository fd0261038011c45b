"""Choose a round's new components."""

import numpy as np

from bayesfactor.fitting.consensus import unit_rows
from bayesfactor.sda import components, proposals
from bayesfactor.sda.merges import alike
from bayesfactor.sda.state import Posterior, View

START_SHARE = 0.8  # of the individuals, on which a run's start is computed
LATER_AXES = 16  # principal axes looked at once the start has taken the large ones


def at_random(views: tuple[View, ...], count: int, sets: int, rng: np.random.Generator) -> Posterior:
    """A plain start: loadings drawn at random, and the scores that they imply."""
    born = []
    for index, (view, own) in enumerate(zip(views, np.array_split(np.arange(count), len(views)), strict=True)):
        profiles = view.values @ rng.standard_normal((view.values.shape[2], len(own)), dtype=np.float32)
        born.append(components.from_seeds(views, proposals.seed(views, index, profiles.transpose(2, 0, 1)), sets))
    return components.join(*born)


def from_residual(
    views: tuple[View, ...], living: Posterior, room: int, rng: np.random.Generator, *, start: bool
) -> Posterior:
    """Up to `room` components, shared between the views. A `start` looks for broad signals only."""
    born = []
    for index, (view, own) in enumerate(zip(views, living.views, strict=True)):
        share = -(-room // (len(views) - index))
        left = proposals.residual(view, living.scores, own)
        profiles = proposals.spectral(
            view, left, share if start else min(share, LATER_AXES), START_SHARE if start else 1, rng
        )
        if not start and (most := share - len(profiles)):
            sources = proposals.hubs(view, left, most, rng), proposals.single_genes(view, left, most)
            pooled = proposals.Candidates(*map(np.concatenate, zip(*sources, strict=True)))
            profiles = np.concatenate([profiles, pooled.profiles[np.argsort(-pooled.strength, kind="stable")[:most]]])
        room -= len(profiles)
        born.append(components.from_seeds(views, proposals.seed(views, index, profiles), components.count_sets(living)))
    return _distinct(components.join(*born))


def _distinct(born: Posterior) -> Posterior:
    """Drop each seed that repeats an earlier one: two would share a network's genes, and neither show its evidence."""
    rows = unit_rows(born.scores.mean)
    return components.take(born, np.flatnonzero(~np.tril(np.abs(rows @ rows.T) > alike(rows.shape[1]), -1).any(1)))
