"""One look for every figure. It is in force only while a figure is being made or saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

Look = dict[str, Any]  # keywords for one of matplotlib's artists

# Okabe and Ito's colours, which stay apart under the common forms of colour blindness.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
INK, GREY, PALE = "#222222", "#8C8C8C", "#D9D9D9"
COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, INK)
MARKERS = "os^Dv"  # five, against seven colours, so that 35 series differ
SIGNED = LinearSegmentedColormap.from_list("signed", ["#005A8F", "#5FA8D3", "#F7F7F7", "#EE9A5B", "#C04E00"])
AMOUNT = LinearSegmentedColormap.from_list("amount", ["#F7F7F7", SKY, BLUE, "#00304D"])

# Sizes are in inches, for print at one to one: a journal's column, and its page.
COLUMN, PAGE, ROW = 3.5, 7.2, 0.15
SMALL = 7  # points
PRINT_DPI = 300
MOST_VECTOR_MARKS = 5000  # more are embedded as a picture, so that an SVG or PDF stays quick to open

_GROUPS = ("axes.", "boxplot.", "figure.", "font.", "grid.", "legend.", "lines.", "patch.", "text.", "xtick.", "ytick.")
_USERS = ("font.family", "font.serif", "font.sans-serif", "figure.hooks", "figure.max_open_warning")
_STYLE: dict[str, Any] = {
    name: value for name, value in mpl.rcParamsDefault.items() if name.startswith(_GROUPS) and name not in _USERS
} | {
    "text.parse_math": False,  # a name with dollar signs is a name
    "font.size": 8,
    "figure.dpi": 120,
    "figure.titlesize": 10,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 12),
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "legend.handlelength": 1.4,
    "legend.columnspacing": 1.2,
    "legend.borderaxespad": 0.3,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    **dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize", "legend.title_fontsize"), SMALL),
    **dict.fromkeys(("axes.linewidth", "xtick.major.width", "ytick.major.width"), 0.6),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size", "xtick.major.pad", "ytick.major.pad"), 2.5),
    **dict.fromkeys(("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
}
_detached: ContextVar[bool] = ContextVar("detached", default=False)


@contextmanager
def styled() -> Iterator[None]:
    """Apply the style inside a block, or as a decorator. The typeface stays the user's."""
    # `rc_context` would also undo what a notebook's back end sets when the first figure starts it.
    settings: Any = mpl.rcParams
    own = _STYLE | {"font.family": list(dict.fromkeys([*settings["font.family"], "DejaVu Sans"]))}
    before = {name: settings[name] for name in own}
    settings.update(own)
    try:
        yield
    finally:
        settings.update(before)


@contextmanager
def detached() -> Iterator[None]:
    """Make figures that are only to be saved: pyplot never sees them, so no window opens and none needs closing."""
    token = _detached.set(True)
    try:
        yield
    finally:
        _detached.reset(token)


class PrintFigure(Figure):
    """A figure that saves as journals ask: at print resolution, and with text that can still be edited."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        if mpl.rcParams["savefig.dpi"] == "figure":
            options.setdefault("dpi", PRINT_DPI)
        with mpl.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none"}):
            super().savefig(*arguments, **options)

    def draw(self, renderer: Any) -> None:
        with styled():  # matplotlib makes ticks as it draws
            super().draw(renderer)


def new_figure(width: float, height: float) -> Figure:
    if _detached.get():
        return PrintFigure((width, height), layout="constrained")
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained", FigureClass=PrintFigure)


def panel(ax: Axes | None, width: float = COLUMN, height: float = 2.6) -> Axes:
    """The caller's axes, or those of a new figure."""
    return new_figure(width, height).add_subplot() if ax is None else ax


def grid(count: int, columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels of this size, in rows of `columns`."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = new_figure(columns * width, rows * height)
    cells = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(cells[position]) for position in range(count)]


def series_style(position: int) -> Look:
    return {"color": COLOURS[position % len(COLOURS)], "marker": MARKERS[position % len(MARKERS)]}


def legend_above(ax: Axes, *arguments: Any, columns: int = 4, **options: Any) -> None:
    """A legend where it covers no data, across from the title."""
    ax.legend(*arguments, loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, borderpad=0, **options)


def legend_beside(ax: Axes, *arguments: Any, **options: Any) -> None:
    ax.legend(*arguments, loc="upper left", bbox_to_anchor=(1.01, 1), **options)


def nothing(ax: Axes, reason: str) -> Axes:
    """Say in the panel why it is empty, since finding nothing is a result too."""
    ax.set_axis_off()
    ax.text(0.5, 0.5, reason, ha="center", va="center", color=GREY, transform=ax.transAxes)
    return ax
