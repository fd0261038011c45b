"""Which part of an SDA model to sample, and the posterior of that part with the rest held at the fit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesfactor.errors import InputError, examples
from bayesfactor.results.sda import SdaFit
from bayesfactor.sda import components as component_arrays
from bayesfactor.sda.gibbs import Target
from bayesfactor.sda.state import Posterior, View, ViewPosterior

WHOLE_OPERATIONS = 8e7  # components x values: the largest model that is sampled whole by default
WHOLE_LOADINGS = 80_000  # components x genes, likewise
DEFAULT_COMPONENTS = 10
OWN_PIP = 0.1  # a gene above this in a sampled component is always sampled
OTHER_GENES = 500


class Scope(NamedTuple):
    components: np.ndarray  # positions in the fit
    genes: dict[str, np.ndarray]  # for each view, likewise
    description: str


def others(count: int) -> str:
    return f"the other {count} component{'s' * (count > 1)}"


def choose(fit: SdaFit, names: Sequence[str] | str | None, rng: np.random.Generator) -> Scope:
    """Everything where that is quick. Otherwise the named components, or the largest networks, on some genes."""
    pips = {name: fit.view(name).pip.to_numpy() for name in fit.views}
    genes = {name: np.arange(len(pip)) for name, pip in pips.items()}
    values = sum(fit.view(name).prepared["expression"].size for name in fit.views)
    count, total = len(fit.components), sum(map(len, pips.values()))

    def is_small(sampled: int) -> bool:
        return sampled * values <= WHOLE_OPERATIONS and sampled * total <= WHOLE_LOADINGS

    if isinstance(names, str):
        names = [names]
    whole = names is not None and list(names) == ["all"]
    if whole or (names is None and is_small(count)):
        chosen = np.arange(count)
    elif names is None:
        chosen = np.sort(np.argsort(fit.summary()["kind"].to_numpy() != "sparse", kind="stable")[:DEFAULT_COMPONENTS])
    else:
        if len(names) == 0:
            raise InputError("Name at least one component to sample, or all.")
        for name in names:
            fit.check_component(name)
        chosen = np.unique(fit.components.get_indexer(list(names)))
    if not whole and not is_small(len(chosen)):
        for name, pip in pips.items():
            own = (pip[:, chosen] > OWN_PIP).any(1)
            genes[name] = np.union1d(np.flatnonzero(own), rng.permutation(np.flatnonzero(~own))[:OTHER_GENES])
    kept = sum(map(len, genes.values()))
    held = [others(count - len(chosen))] * (len(chosen) < count)
    held += [f"the other {total - kept:,} genes"] * (kept < total)
    held += ["the gene-set weights"] * ("sets" in fit.groups)
    which = f"all {count} components" if len(chosen) == count else examples(fit.components[chosen], DEFAULT_COMPONENTS)
    listed = " and ".join(filter(None, (", ".join(held[:-1]), *held[-1:])))
    rest = f"Held fixed at the fit: {listed}." if held else "Nothing is held fixed."
    return Scope(chosen, genes, f"Sampling {which} on {kept:,} genes. {rest}")


def context_product(view: View, factors: Sequence[np.ndarray], components: int) -> np.ndarray:
    """Components x contexts, from components x levels on each axis. Leading axes, such as draws, are kept."""
    product = np.ones((components, len(view.counts)), np.float32)
    for factor, levels in zip(factors, view.levels, strict=True):
        product = product * (factor @ levels.T)
    return product


def _without(view: View, held: Posterior, own: ViewPosterior, genes: np.ndarray) -> View:
    """The data on `genes`, less the held components. Their spread under the guide stays in the sums of squares."""
    values, counts, count = view.values[:, :, genes], view.counts[:, genes], len(held.alive)
    activity, activity_square = (
        context_product(view, [getattr(axis, moment) for axis in own.contexts], count) for moment in ("mean", "square")
    )
    loadings = own.loadings.mean[:, genes]
    for context, block in enumerate(values):
        scores = held.scores.mean.T[view.individual[context]] * view.observed[context][:, None] * activity[:, context]
        block -= scores @ loadings * (counts[context] > 0)
    spread = (held.scores.square @ view.presence.T * activity_square).T @ own.loadings.square[:, genes]
    spread -= (held.scores.mean**2 @ view.presence.T * activity**2).T @ loadings**2
    squares = (np.einsum("tsl,tsl->tl", values, values, dtype=float) + spread) * (counts > 0)
    return view._replace(values=values, counts=counts, squares=squares.astype(values.dtype))


def targets(views: dict[str, View], posterior: Posterior, scope: Scope) -> dict[str, Target]:
    sampled = component_arrays.take(posterior, scope.components)
    held = component_arrays.take(posterior, np.delete(np.arange(len(posterior.alive)), scope.components))
    result = {}
    for (name, view), own, rest in zip(views.items(), sampled.views, held.views, strict=True):
        genes, total = scope.genes[name], view.counts.shape[1]
        outside = np.delete(np.arange(total), genes)
        odds = own.set_odds[:, np.concatenate([genes, outside])] if own.set_odds.shape[1] == total else own.set_odds
        included = own.loadings.pip[:, outside].sum(1)
        result[name] = Target(_without(view, held, rest, genes), odds, np.float32(total), included)
    return result
