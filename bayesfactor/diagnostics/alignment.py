"""Give draws the order, signs and scale of the fit, none of which the model fixes, and label them."""

import numpy as np
import xarray as xr
from scipy.optimize import linear_sum_assignment

from bayesfactor.diagnostics.result import DRAWS
from bayesfactor.diagnostics.scope import Scope, context_product
from bayesfactor.io.samples import CONTEXT_AXES
from bayesfactor.results.sda import SdaFit
from bayesfactor.sda.gibbs import Draw
from bayesfactor.sda.state import Normal, Posterior, View

BY_DRAW = ("chain", "draw", "component")


def _cosines(fitted: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """Chains x draws x fitted x drawn components, without sign."""
    sizes = np.linalg.norm(fitted, axis=1)[:, None] * np.sqrt(np.einsum("...l,...l", drawn, drawn))[..., None, :]
    return np.abs(fitted @ drawn.swapaxes(-1, -2)) / np.maximum(sizes, 1e-30)


def factor_to(fitted: Normal, drawn: np.ndarray) -> np.ndarray:
    """What gives each row of `drawn` the fit's sign and expected sum of squares."""
    sign = np.where((drawn * fitted.mean).sum(-1, keepdims=True) < 0, -1, 1)
    squares = fitted.square.sum(-1, keepdims=True) / (drawn**2).sum(-1, keepdims=True)
    return (sign * np.sqrt(squares)).astype(drawn.dtype)


def align(draws: Draw, fitted: Posterior, scope: Scope) -> None:
    """Change chains x draws in place. `fitted` has the sampled components only. The likelihood stays as it was."""
    similarity = _cosines(fitted.scores.mean, draws.scores)
    for own, view, genes in zip(draws.views, fitted.views, scope.genes.values(), strict=True):
        similarity += _cosines(view.loadings.mean[:, genes], own.loadings)
    arrays = [draws.scores, *(part for own in draws.views for part in (own.loadings, own.slab, own.rho, *own.contexts))]
    for index in np.ndindex(similarity.shape[:2]):
        order = linear_sum_assignment(similarity[index], maximize=True)[1]
        for array in arrays:
            array[index] = array[index][order]
    shared = factor_to(fitted.scores, draws.scores)
    draws.scores[:] *= shared
    for own, view in zip(draws.views, fitted.views, strict=True):
        total = shared
        for drawn, axis in zip(own.contexts, view.contexts, strict=True):
            factor = factor_to(axis, drawn)
            drawn *= factor
            total = total * factor
        own.loadings[:] /= total
        own.slab[:] *= total[..., 0] ** 2


def label(draws: Draw, fit: SdaFit, views: dict[str, View], scope: Scope) -> dict[str, xr.Dataset]:
    """The groups of `Check.draws`."""
    chains, count = draws.scores.shape[:2]
    shared = {"chain": np.arange(chains), "draw": np.arange(count), "component": fit.components[scope.components]}
    scores = {"scores": ((*BY_DRAW, "individual"), draws.scores)}
    groups = {DRAWS: xr.Dataset(scores, {**shared, "individual": fit.scores.index})}
    for (name, view), own in zip(views.items(), draws.views, strict=True):
        labels = fit.view(name).parameters.indexes
        variables = {
            "loadings": ((*BY_DRAW, "gene"), own.loadings),
            "slab_precision": (BY_DRAW, own.slab),
            "rho": (BY_DRAW, own.rho),
            "noise_precision": (("chain", "draw", "context", "gene"), own.noise),
        }
        coordinates = {**shared, "gene": labels["gene"][scope.genes[name]], "context": labels["context"]}
        if own.contexts:
            product = context_product(view, own.contexts, len(scope.components))
            variables["context_scores"] = ((*BY_DRAW, "context"), product)
        if len(own.contexts) > 1:
            for axis, values in zip(CONTEXT_AXES, own.contexts, strict=True):
                variables[f"{axis}_scores"], coordinates[axis] = ((*BY_DRAW, axis), values), labels[axis]
        groups[f"{DRAWS}.{name}"] = xr.Dataset(variables, coordinates)
    return groups
