"""Text that fits: names are shortened, and labels find their room when the figure is drawn, at whatever size."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, Locator
from numpy.typing import ArrayLike

from bayesfactor.plots.style import INK, SMALL, Look

LONGEST = 45  # characters
MINUS_LOG_P = "\N{MINUS SIGN}log₁₀ p"
GAP = 3  # points between labels


def printable(name: object) -> str:
    """Without line breaks, or the control characters that XML cannot hold."""
    text = str(name)
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)


def shorten(name: object, limit: int = LONGEST) -> str:
    """A name on one line. A long one loses its middle, since related names differ at either end."""
    text, tail = printable(name), (limit - 1) // 3
    return text if len(text) <= limit else f"{text[: limit - 1 - tail]}…{text[-tail:]}"


def widths(labels: Iterable[str], size: float = SMALL) -> np.ndarray:
    """In points."""
    font = FontProperties(size=size)
    return np.array([text_to_path.get_text_width_height_descent(label, font, False)[0] for label in labels])


def inches(names: Iterable[object], limit: int = LONGEST) -> float:
    """The room that the longest of these names takes on an axis."""
    return float(widths(shorten(name, limit) for name in names).max(initial=0)) / 72


def format_p(p: float) -> str:
    """As a journal prints it: 0.012, or 3.1 times ten to a power."""
    if not p < 1e-3:
        return f"{p:.2g}"
    mantissa, exponent = f"{max(p, np.finfo(float).tiny):.1e}".split("e")
    return f"{mantissa} \N{MULTIPLICATION SIGN} {power_of_ten(int(exponent))}"


def power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))


def spaced(centres: np.ndarray, extents: np.ndarray) -> list[int]:
    """Which of a row of labels to keep, from the first on, so that none touches the next."""
    kept: list[int] = []
    for index, centre in enumerate(centres):
        if not kept or abs(centre - centres[kept[-1]]) >= (extents[index] + extents[kept[-1]]) / 2:
            kept.append(index)
    return kept


class _SpacedLocator(Locator):
    """`across` has the labels' widths where they may lie level, and `upright` their heights where they may not."""

    def __init__(self, positions: np.ndarray, across: np.ndarray | None, upright: np.ndarray | None) -> None:
        self.positions, self.across, self.upright = positions, across, upright

    def __call__(self) -> Any:
        axis: Any = self.axis
        low, high = axis.get_view_interval()
        length = axis.axes.bbox.size[int(axis.axis_name == "y")] * 72 / axis.axes.figure.dpi
        centres = length * (self.positions - low) / (high - low)
        kept, turned = [] if self.across is None else spaced(centres, self.across), False
        # A name that stuck out would narrow the panel, and might then turn after the layout had been settled.
        sticks_out = self.across is not None and (np.abs(2 * centres - length) + self.across > length + 2 * GAP).any()
        if self.upright is not None and (len(kept) < len(centres) or sticks_out):
            kept, turned = spaced(centres, self.upright), axis.axis_name == "x"
        for tick in axis.get_major_ticks(len(kept)):  # on the user's own figure, these are made outside the style
            tick.label1.set_parse_math(False)
            tick.label1.set_rotation(90 * turned)
        return self.positions[kept]


def name_ticks(axis: Axis, names: Iterable[object], positions: ArrayLike | None = None, *, turn: bool = True) -> None:
    """Name the positions 0, 1, 2 and so on, or as many as there is room for. With `turn`, crowded names go on end."""
    labels = [shorten(name) for name in names]
    places = np.arange(len(labels)) if positions is None else np.asarray(positions, float)
    size = float(axis.get_major_ticks(1)[0].label1.get_fontsize())
    across = widths(labels, size) + GAP if axis is axis.axes.xaxis else None
    lookup = dict(zip(places, labels, strict=True))
    axis.set_major_locator(_SpacedLocator(places, across, np.full(len(labels), 1.1 * size) if turn else None))
    axis.set_major_formatter(FuncFormatter(lambda place, _: lookup.get(place, "")))


class _PointLabels(Artist):
    """Drawn just before its labels, it moves each to the nearest spot that is free, and hides one that has none."""

    zorder = 2.9
    _TURNS = np.radians([90, 270, 0, 180, 45, 135, 315, 225, 20, 160, 340, 200, 70, 110, 290, 250])
    _DIRECTIONS = np.tile(np.c_[np.cos(_TURNS), np.sin(_TURNS)], (6, 1))
    _REACH = np.repeat([5, 10, 16, 24, 34, 46], len(_TURNS))

    def __init__(self, labels: list[Any], avoid: np.ndarray) -> None:
        super().__init__()
        self.labels, self.avoid = labels, avoid
        self.sizes = np.c_[widths(label.get_text() for label in labels), np.full(len(labels), SMALL)] + GAP
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        scale = 72 / ax.figure.dpi
        low, high = ax.bbox.get_points() * scale
        marks = ax.transData.transform(self.avoid) * scale
        centres, halves = np.empty((0, 2)), np.empty((0, 2))
        for label, half in zip(self.labels, self.sizes / 2, strict=True):
            to_edge = (half / np.maximum(np.abs(self._DIRECTIONS), 1e-9)).min(1)
            offsets = self._DIRECTIONS * (self._REACH + to_edge)[:, None]
            point = ax.transData.transform(label.xy) * scale
            spots, lines = point + offsets, point + np.linspace(0, self._REACH[:, None] * self._DIRECTIONS, 10, axis=1)
            inside = ((spots - half >= low) & (spots + half <= high)).all(1)
            clash = (np.abs(spots[:, None] - centres) < half + halves).all(2).any(1)
            covered = (np.abs(spots[:, None] - marks) < half + 1.5).all(2).sum(1)
            covered += (np.abs(lines[:, :, None] - centres) < halves).all(3).sum((1, 2))
            cost = np.where(inside & ~clash, 60 * np.sqrt(covered) + self._REACH, np.inf)
            best = cost.argmin()
            label.set(position=offsets[best], visible=bool(np.isfinite(cost[best])))
            if label.get_visible():
                centres, halves = np.vstack([centres, spots[best]]), np.vstack([halves, half])
                marks = np.vstack([marks, lines[best]])


def label_points(
    ax: Axes, x: ArrayLike, y: ArrayLike, names: Sequence, *, avoid: ArrayLike | None = None, backed: bool = False
) -> None:
    """Name points, the most important first, clear of each other and if possible of the points in `avoid`.

    `backed` puts white behind them, for a panel that is full of lines.
    """
    points = np.c_[x, y]
    line = {"arrowstyle": "-", "color": INK, "linewidth": 0.4, "shrinkA": 0, "shrinkB": 1.5}
    common: Look = {"textcoords": "offset points", "ha": "center", "va": "center", "size": SMALL, "in_layout": False}
    box = {"boxstyle": "square,pad=0.05", "facecolor": (1, 1, 1, 0.85 * backed), "linewidth": 0}
    labels = [
        ax.annotate(shorten(name, 22), tuple(point), (0, 0), arrowprops=line, bbox=box, **common)
        for name, point in zip(names, points, strict=True)
    ]
    ax.add_artist(_PointLabels(labels, points if avoid is None else np.asarray(avoid)))
