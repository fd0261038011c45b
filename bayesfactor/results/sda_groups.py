"""Between SDA's arrays and the labelled groups of a fit, in both directions."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.io.samples import context_axes, index_contexts, ordered_levels, text
from bayesfactor.sda.state import Gamma, Normal, Posterior, Samples, SpikeSlab, ViewPosterior
from bayesfactor.sda.uncertainty import marginal_spreads

Groups = dict[str, xr.Dataset]


def to_samples(data: xr.Dataset | xr.DataArray, individuals: pd.Index) -> Samples:
    _, context, levels = index_contexts(data)
    values = data["expression"] if isinstance(data, xr.Dataset) else data
    return Samples(values.to_numpy(), individuals.get_indexer(data["individual"].to_numpy()), context, levels)


def view_group(own: ViewPosterior, data: xr.Dataset) -> xr.Dataset:
    genes = data.sizes["gene"]
    by_gene = {"loadings": own.loadings.mean, **own.loadings._asdict()}
    variables: dict = {name: (("gene", "component"), values[:, :genes].T) for name, values in by_gene.items()}
    variables |= {f"slab_{name}": ("component", values) for name, values in own.slab._asdict().items()}
    variables |= {
        f"noise_{name}": (("context", "gene"), values[:, :genes]) for name, values in own.noise._asdict().items()
    }
    variables["rho"] = ("component", own.rho)
    coordinates: dict = {"gene": text(data.indexes["gene"]), "context": text(index_contexts(data)[0])}
    for axis, scores in zip(context_axes(data), own.contexts, strict=True):
        coordinates[axis] = (axis, text(ordered_levels(data[axis].to_numpy())), data[axis].attrs)
        variables |= {f"{axis}_{name}": ((axis, "component"), values.T) for name, values in scores._asdict().items()}
    return xr.Dataset(variables, coordinates)


def to_posterior(groups: Groups, views: list[str]) -> Posterior:
    """The guide's parameters, without gene-set weights."""
    main, owns = groups["components"], []
    none = np.zeros((main.sizes["component"], 0), np.float32)
    for view in (groups[f"view.{name}"] for name in views):
        rows = {name: values.to_numpy().T for name, values in view.data_vars.items()}
        own = ViewPosterior(
            loadings=SpikeSlab(rows["slab_mean"], rows["slab_variance"], rows["pip"]),
            slab=Gamma(rows["slab_shape"], rows["slab_rate"]),
            rho=rows["rho"],
            contexts=tuple(Normal(rows[f"{axis}_mean"], rows[f"{axis}_variance"]) for axis in context_axes(view)),
            noise=Gamma(rows["noise_shape"].T, rows["noise_rate"].T),
            set_weights=none,
            set_odds=none.sum(1, keepdims=True),
        )
        owns.append(own)
    scores = Normal(main["scores"].to_numpy().T, main["guide_variance"].to_numpy().T)
    return Posterior(scores, tuple(owns), np.ones(len(none), np.float32))


def with_signs(view: xr.Dataset, scores: xr.DataArray, axes: Mapping[str, xr.DataArray]) -> xr.Dataset:
    """Flip context axes, and the loadings as far as is needed to keep the product when the scores are flipped too."""
    product = scores.astype(np.float32)
    for axis, signs in axes.items():
        view = view.assign({f"{axis}_mean": view[f"{axis}_mean"] * signs.astype(np.float32)})
        product = product * signs.astype(np.float32)
    return view.assign({name: view[name] * product for name in ("loadings", "slab_mean")})


def sign(values: xr.DataArray) -> xr.DataArray:
    return xr.where(values < 0, np.float32(-1), np.float32(1))


def _with_context_summaries(view: xr.Dataset, data: xr.Dataset, scores: xr.DataArray) -> xr.Dataset:
    """Add each context's score, which is the product over the axes, and the variance that components explain."""
    values, individual, context, levels = to_samples(data, scores.indexes["individual"])
    mean = square = np.ones((len(levels), view.sizes["component"]), np.float32)
    for axis, level in zip(context_axes(view), levels.T, strict=True):
        factor = Normal(view[f"{axis}_mean"].to_numpy()[level], view[f"{axis}_sd"].to_numpy()[level] ** 2)
        mean, square = mean * factor.mean, square * factor.square
    member = np.arange(len(levels))[:, None] == context
    measured = ~np.isnan(values[member.argmax(1)])
    total = member @ np.array(
        [np.dot(row[own], row[own]) for row, own in zip(values, measured[context], strict=True)], float
    )
    explained = (member @ scores.to_numpy()[individual] ** 2) * mean**2 * (measured @ view["loadings"].to_numpy() ** 2)
    table = {
        "context_scores": mean,
        "context_sd": np.sqrt(np.maximum(square - mean**2, 0)),
        "variance_explained": explained / np.maximum(total, 1e-30)[:, None],
    }
    return view.assign(
        {name: (("context", "component"), own) for name, own in table.items()} | {"total_squares": ("context", total)}
    )


def share_explained(*views: xr.Dataset) -> xr.DataArray:
    """Each component's share of the total sum of squares of these views."""
    explained = sum((view["variance_explained"] * view["total_squares"]).sum("context") for view in views)
    return explained / sum(view["total_squares"].sum() for view in views)  # type: ignore[return-value]


def _with_spreads(groups: Groups, names: list[str]) -> tuple[xr.Dataset, list[xr.Dataset]]:
    """Add the standard deviations that intervals use. They are never below the guide's own."""
    main, views = groups["components"], []
    samples = [to_samples(groups[f"data.{name}"], main.indexes["individual"]) for name in names]
    wide = marginal_spreads(to_posterior(groups, names), samples)
    for name, own in zip(names, wide.views, strict=True):
        view = groups[f"view.{name}"]
        variances = {"slab": own.loadings.slab_variance}
        variances |= {axis: scores.variance for axis, scores in zip(context_axes(view), own.contexts, strict=True)}
        views.append(
            view.assign(
                {f"{key}_sd": np.sqrt(np.maximum(view[f"{key}_variance"], new.T)) for key, new in variances.items()}
            )
        )
    return main.assign(score_sd=np.maximum(main["score_sd"], np.sqrt(wide.scores.variance.T))), views


def arrange(groups: Groups, names: list[str]) -> tuple[Groups, np.ndarray]:
    """Give components their order, names and signs, none of which the model fixes. Also return the order.

    The largest comes first. Its strongest context scores are positive, and so is its loadings' longer tail.
    """
    main, views = _with_spreads(groups, names)
    flips = [{axis: sign((view[f"{axis}_mean"] ** 3).sum(axis)) for axis in context_axes(view)} for view in views]
    views = [with_signs(view, xr.DataArray(1), axes) for view, axes in zip(views, flips, strict=True)]
    signs = sign(sum((view["loadings"] ** 2 * view["loadings"]).sum("gene") for view in views))  # type: ignore[arg-type]
    main = main.assign(scores=main["scores"] * signs)
    views = [
        _with_context_summaries(with_signs(view, signs, {}), groups[f"data.{name}"], main["scores"])
        for view, name in zip(views, names, strict=True)
    ]
    order = np.argsort(-share_explained(*views).to_numpy(), kind="stable")
    labels = text([f"C{position + 1}" for position in range(len(order))])
    changed = {"components": main, **{f"view.{name}": view for name, view in zip(names, views, strict=True)}}
    return groups | {
        key: group.isel(component=order).assign_coords(component=labels) for key, group in changed.items()
    }, order
