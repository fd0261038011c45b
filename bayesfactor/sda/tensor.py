"""Lay samples out as the views that the kernels read, and spread their genes over devices."""

from collections.abc import Callable, Sequence
from math import ceil, prod
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as Spec

from bayesfactor.errors import InputError
from bayesfactor.sda.state import Array, Posterior, Priors, Samples, View, ViewPosterior

GENE_AXIS = "genes"
CHUNK_VALUES = 7_500_000  # under the 32 MB past which each product's working copy costs page faults
CHUNK_WIDTHS = (128, 1024)
CHEAP_PADDING = 100_000  # values that cost a fit less than compiling another shape
Shape = tuple[int, int, int]


class Tensor(NamedTuple):
    views: tuple[View, ...]
    widths: tuple[int, ...]  # genes in a chunk
    mesh: Mesh

    def place(self, posterior: Posterior) -> Posterior:
        """Give arrays that the search has edited the layout of a step's own output, so that nothing retraces."""
        if isinstance(posterior.alive, jax.Array):
            return posterior
        whole = NamedSharding(self.mesh, Spec())
        owns = (_shardings(self.mesh, view, own)[1] for view, own in zip(self.views, posterior.views, strict=True))
        return jax.device_put(posterior, Posterior(whole, tuple(owns), whole))  # type: ignore[arg-type]


def split_genes(view: View, own: Any, by_gene: Callable, shared: Callable) -> tuple[View, ViewPosterior]:
    """Map `by_gene` over the arrays whose last axis is genes, and `shared` over the others."""
    mapped_view, mapped = jax.tree.map(shared, (view, own))
    mapped_view = mapped_view._replace(
        **{name: by_gene(getattr(view, name)) for name in ("values", "counts", "squares")}
    )
    if own is not None:
        names = ["loadings", "noise"] + ["set_odds"] * (own.set_weights.shape[1] > 0)
        mapped = mapped._replace(**{name: jax.tree.map(by_gene, getattr(own, name)) for name in names})
    return mapped_view, mapped


def _shardings(mesh: Mesh, view: View, own: ViewPosterior | None) -> tuple[View, ViewPosterior]:
    def by_gene(array: Array) -> NamedSharding:
        return NamedSharding(mesh, Spec(*[None] * (array.ndim - 1), GENE_AXIS))

    return split_genes(view, own, by_gene, lambda _: NamedSharding(mesh, Spec()))


def default_priors(variance: float, inclusion_cap: float) -> Priors:
    """Weak but proper priors on the data's own scale. Under improper ones a Bayes factor has no meaning."""
    return Priors(0.25, 1e-3 * variance, 0.25, 1e-3 * variance, inclusion_cap)


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """JAX on a CPU shares an array that starts on a 64-byte boundary, and copies any other."""
    size = int(np.prod(shape)) * dtype.itemsize
    buffer = np.zeros(size + 64, np.uint8)
    start = -buffer.ctypes.data % 64
    return buffer[start : start + size].view(dtype).reshape(shape)


def shape_of(samples: Samples) -> Shape:
    """Contexts, slots and genes, without padding."""
    return len(samples.levels), int(np.bincount(samples.context).max()), samples.values.shape[1]


def lay_out(samples: Samples, individuals: int, inclusion_cap: float, shape: Shape | None = None) -> View:
    """Put each context's samples in slots, and pad to `shape` with slots and genes that count for nothing."""
    dtype, real = samples.values.dtype, samples.values.shape[1]
    contexts, slots, genes = shape or shape_of(samples)
    values = aligned_zeros((contexts, slots, genes), dtype)
    individual, observed = np.zeros((contexts, slots), np.int32), np.zeros((contexts, slots), dtype)
    presence = np.zeros((contexts, individuals), dtype)
    counts, squares = np.zeros((2, contexts, genes), dtype)
    for context in range(contexts):
        rows = np.flatnonzero(samples.context == context)
        if len(rows) == 0:
            continue
        block, measured = values[context, : len(rows), :real], ~np.isnan(samples.values[rows[0]])
        for slot, row in enumerate(rows):
            np.copyto(block[slot], samples.values[row], where=measured)
        individual[context, : len(rows)], observed[context, : len(rows)] = samples.individual[rows], 1
        presence[context, samples.individual[rows]] = 1
        counts[context, :real] = measured * len(rows)
        squares[context, :real] = np.einsum("sl,sl->l", block, block, dtype=float)
    levels = tuple(np.eye(axis.max() + 1, dtype=dtype)[axis] for axis in samples.levels.T)
    priors = default_priors(float(squares.sum(dtype=float) / counts.sum(dtype=float)) or 1.0, inclusion_cap)
    return View(values, individual, observed, presence, counts, squares, levels, priors)


def take_out(view: View, context: np.ndarray, genes: int) -> np.ndarray:
    """Undo `lay_out`, so that a fit need not hold its data twice."""
    values = np.empty((len(context), genes), view.values.dtype)
    for position, (block, counts) in enumerate(zip(view.values, view.counts, strict=True)):
        for slot, row in enumerate(np.flatnonzero(context == position)):
            values[row] = np.where(counts[:genes] > 0, block[slot, :genes], np.nan)
    return values


class Layout(NamedTuple):
    """A `Tensor` still in NumPy, which can be sent to another machine."""

    views: tuple[View, ...]
    widths: tuple[int, ...]
    devices: int

    def load(self) -> Tensor:
        if self.devices > jax.local_device_count():
            raise InputError(
                f"JAX has {jax.local_device_count()} device(s) here, not {self.devices}. "
                "On a CPU, the environment variable JAX_NUM_CPU_DEVICES sets their number."
            )
        mesh = Mesh(np.array(jax.local_devices()[: self.devices]), (GENE_AXIS,))
        views = tuple(jax.device_put(view, _shardings(mesh, view, None)[0], may_alias=True) for view in self.views)
        return Tensor(views, self.widths, mesh)


def layout(all_samples: Sequence[Samples], individuals: int, inclusion_cap: float, devices: int = 1) -> Layout:
    """Every view, with its genes padded to a whole number of chunks on each device."""
    views, widths, shapes = [], [], [shape_of(samples) for samples in all_samples]
    for samples, own in zip(all_samples, shapes, strict=True):
        contexts, slots, genes = _shared_shape(own, shapes)
        # An accelerator wants the largest products that it can get.
        target = np.clip(CHUNK_VALUES // (contexts * slots), *CHUNK_WIDTHS) * (
            1 if jax.default_backend() == "cpu" else 32
        )
        chunks = devices * ceil(genes / target / devices)
        widths.append(16 * ceil(genes / chunks / 16))
        view = lay_out(samples, individuals, inclusion_cap, (contexts, slots, chunks * widths[-1]))
        views.append(view._replace(priors=Priors(*np.array(view.priors, samples.values.dtype))))
    return Layout(tuple(views), tuple(widths), devices)


def _shared_shape(own: Shape, shapes: list[Shape]) -> Shape:
    """The shape of the largest view that this one can be padded to at little cost, in order to share its code."""
    covering = [shape for shape in shapes if shape[0] == own[0] and shape[1] >= own[1] and shape[2] >= own[2]]
    return max((shape for shape in covering if prod(shape) <= 1.1 * prod(own) + CHEAP_PADDING), key=prod)
