"""A labelled table as a grid of colours."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.transforms import Bbox, TransformedBbox

from bayesfactor.plots import labels, style


def heatmap_panel(ax: Axes | None, table: pd.DataFrame, *, widest: float = style.PAGE) -> Axes:
    """Axes with a line for each row. Columns share the width, and past `widest` not all are named."""
    width = min(labels.inches(table.index) + 1.3 + max(0.22 * table.shape[1], 1.5), widest)
    return style.panel(ax, width, max(1.2 * style.ROW * len(table), 1) + labels.inches(table.columns) + 0.6)


def heatmap(ax: Axes, table: pd.DataFrame, key: str, low: float, high: float) -> None:
    """The first row is at the top, and a missing value is left blank. `key` names the colours."""
    edges = [np.arange(size + 1) - 0.5 for size in table.shape[::-1]]
    mesh = ax.pcolormesh(
        *edges,
        np.ma.masked_invalid(table.to_numpy(float)),
        cmap=style.SIGNED if low < 0 else style.AMOUNT,
        vmin=low,
        vmax=high,
        edgecolors="white" if max(table.shape) <= 60 else "none",
        linewidth=0.3,
        rasterized=table.size > style.MOST_VECTOR_MARKS,
    )
    ax.set(xlim=edges[0][[0, -1]], ylim=edges[1][[-1, 0]])
    ax.spines[:].set_visible(False)
    ax.tick_params(length=1.5, width=0.4)
    labels.name_ticks(ax.xaxis, table.columns)
    labels.name_ticks(ax.yaxis, table.index)
    colour_key(ax, mesh, key)


def colour_key(ax: Axes, colours: ScalarMappable, key: str) -> None:
    """A colour bar at the top right, of the same size whatever the panel's."""

    def place(*_: Any) -> Bbox:
        dpi, box = ax.figure.dpi, ax.bbox
        height = min(box.height, 1.1 * dpi)
        pixels = Bbox.from_bounds(box.x1 + 0.08 * dpi, box.y1 - height, 0.09 * dpi, height)
        return TransformedBbox(pixels, ax.figure.transSubfigure.inverted())  # type: ignore[return-value]

    bar = ax.inset_axes((1, 0, 0.1, 1))
    bar.set_axes_locator(place)
    drawn = ax.figure.colorbar(colours, cax=bar)
    drawn.set_label(key, size=style.SMALL)
    drawn.outline.set_visible(False)  # type: ignore[operator]
    bar.locator_params(nbins=4)
