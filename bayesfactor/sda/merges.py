"""Join components that have split one signal between them, which coordinate ascent cannot undo."""

import numpy as np

from bayesfactor.fitting.consensus import unit_rows
from bayesfactor.sda import components
from bayesfactor.sda.components import Seeds
from bayesfactor.sda.proposals import activity
from bayesfactor.sda.state import Posterior, View

LEAST_CORRELATION = 0.5


def alike(individuals: int) -> float:
    """The correlation above which two sets of scores may be one signal. Few individuals reach a high one by chance."""
    return float(np.clip(4 / np.sqrt(individuals), LEAST_CORRELATION, 0.9))


def candidates(posterior: Posterior) -> np.ndarray:
    """Pairs x 2 components with correlated scores, most alike first. No component is in two pairs."""
    rows = unit_rows(posterior.scores.mean)
    correlation = np.triu(np.abs(rows @ rows.T), 1)
    pairs = np.argwhere(correlation > alike(rows.shape[1]))
    chosen: list[int] = []
    for pair in pairs[np.argsort(-correlation[tuple(pairs.T)], kind="stable")].tolist():
        if not set(pair) & set(chosen):
            chosen += pair
    return np.array(chosen, int).reshape(-1, 2)


def merge(views: tuple[View, ...], posterior: Posterior, pairs: np.ndarray) -> Posterior:
    """Replace each pair by a new component, seeded from the best rank-one approximation of the two."""
    scores = posterior.scores.mean[pairs]
    signs = np.where(np.einsum("pkn,pn->pk", scores, scores[:, 0]) < 0, -1, 1)
    patterns, weights = [], np.zeros(pairs.shape)
    for view, own in zip(views, posterior.views, strict=True):
        active = activity(view, own.contexts, len(posterior.alive))[pairs] * signs[:, :, None]
        loadings = own.loadings.mean[pairs]
        overlap = loadings @ loadings.swapaxes(1, 2)
        patterns.append(np.linalg.eigh(active.swapaxes(1, 2) @ overlap @ active)[1][:, :, -1])
        weights += np.einsum("pkt,pkk->pk", active**2, overlap)
    seeds = Seeds(np.einsum("pk,pkn->pn", weights * signs, scores), tuple(patterns))
    others = components.take(posterior, np.setdiff1d(np.arange(len(posterior.alive)), pairs))
    return components.join(others, components.from_seeds(views, seeds, components.count_sets(posterior)))
