"""Small charts as SVG paths that stretch to the page's width.

A matplotlib figure for each of hundreds of components would take minutes and fill the file. What these charts show
is chosen by the functions behind the figures in `plots`; only the marks are made here.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib import cbook
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from bayesfactor.plots import labels
from bayesfactor.plots.associations import Peaks
from bayesfactor.plots.genome import Genome, thinned

WIDTH, HEIGHT = 999, 200  # of the drawing, in its own units; the height is also in pixels
CELLS = (300, 60)
NARROW, WIDE = 250, 560  # the least widths of a chart on a phone and on a desk, in pixels
LETTER, LINE = 7, 14  # pixels
NAMED = 12
MOST_DOTS, MOST_GENES = 300, 2500  # of a boxplot, and of loadings before they are thinned


class Text(NamedTuple):
    x: float  # percentages, from the left and from the top
    y: float
    text: str
    wide: bool = False  # whether there is room for it only on a wide screen


@dataclass
class Chart:
    title: str
    xlabel: str
    ylabel: str
    xlim: tuple[float, float]
    ylim: tuple[float, float]
    paths: list[tuple[str, str]] = field(default_factory=list)  # CSS class, and path data
    xticks: list[Text] = field(default_factory=list)
    names: list[Text] = field(default_factory=list)

    def _shares(self, x: ArrayLike, y: ArrayLike) -> tuple:
        across, up = np.broadcast_arrays(np.atleast_1d(np.asarray(x, float)), np.asarray(y, float))
        return np.interp(across, self.xlim, (0, 1)), np.interp(up, self.ylim, (1, 0))

    def _points(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        return np.round(np.column_stack(self._shares(x, y)) * (WIDTH, HEIGHT)).astype(int)

    def dots(self, kind: str, x: ArrayLike, y: ArrayLike) -> None:
        """Strokes of no length with round ends, which stay round when the chart is stretched."""
        points = self._points(x, y)
        steps = np.diff(points[np.lexsort(points.T[::-1])], axis=0, prepend=0)  # shorter to write than places
        self.paths.append((f"dots {kind}", "".join(f"m{a} {b}h0" for a, b in steps.tolist()).replace(" -", "-")))

    def line(self, kind: str, x: ArrayLike, y: ArrayLike) -> None:
        self.paths.append((kind, "M" + "L".join(f"{a} {b}" for a, b in self._points(x, y).tolist())))

    def name(self, x: ArrayLike, y: ArrayLike, names: pd.Series) -> None:
        """Name points, the most important first, where no earlier name is in the way."""
        for point, across, down, name in zip(np.c_[x, y], *self._shares(x, y), names, strict=True):
            new = Text(100 * across, 100 * down, labels.shorten(name, 20))
            if not _clashes(new, self.names, WIDE):
                self.names.append(new._replace(wide=_clashes(new, [n for n in self.names if not n.wide], NARROW)))
                self.dots("named wide" if self.names[-1].wide else "named", *point)

    def tick(self, positions: ArrayLike, names: list[str]) -> None:
        across = self._shares(positions, 0)[0]
        room = np.array([LETTER * max(map(len, name.split("\n"))) + 3 for name in names])
        wide = labels.spaced(WIDE * across, room)
        narrow = [wide[index] for index in labels.spaced(NARROW * across[wide], room[wide])]
        self.xticks = [Text(100 * across[index], 100, names[index], index not in narrow) for index in wide]

    @property
    def yticks(self) -> list[Text]:
        values = np.asarray(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(*self.ylim)).round(12) + 0.0
        values = values[(values >= self.ylim[0]) & (values <= self.ylim[1])]
        return [Text(0, 100 * y, f"{value:g}") for y, value in zip(self._shares(0, values)[1], values, strict=True)]


def _clashes(new: Text, others: list[Text], width: int) -> bool:
    def span(name: Text) -> tuple[float, float]:  # a name slides as it nears an edge, and so never crosses it
        size = LETTER * len(name.text) + 4
        return (left := name.x / 100 * (width - size)), left + size

    left, right = span(new)
    return any(
        abs(new.y - other.y) * HEIGHT / 100 < LINE and left < span(other)[1] and span(other)[0] < right
        for other in others
    )


def _genome_chart(title: str, ylabel: str, genome: Genome, ylim: tuple[float, float]) -> Chart:
    chart = Chart(title, genome.axis_name, ylabel, genome.limits, ylim)
    chart.tick(genome.centres, genome.names)
    return chart


def manhattan(found: Peaks) -> Chart:
    x, y, layers = found.points["x"].to_numpy(), found.points["y"].to_numpy(), found.layers
    chart = _genome_chart("Association", labels.MINUS_LOG_P, found.genome, (0, 1.15 * y.max(initial=found.threshold)))
    for layer, kind in enumerate(("odd", "even", "hit")):
        chart.dots(kind, x[layers == layer], y[layers == layer])
    chart.line("guide", chart.xlim, found.threshold)
    leads = found.leads.head(NAMED)
    chart.name(leads["x"], leads["y"], leads["variant"])
    return chart


def loadings(title: str, genes: pd.DataFrame, genome: Genome) -> Chart:
    genes = genes.dropna(subset="x")
    x, y = genes["x"].to_numpy(float), genes["loading"].to_numpy(float)
    low, high = y.min(initial=0), y.max(initial=0)
    span = high - low or 1
    chart = _genome_chart(title, "Loading", genome, (low - 0.05 * span, high + 0.15 * span))
    for left, right in zip(genome.edges[1::2], genome.edges[2::2], strict=False):
        chart.line("band", [left, right, right, left], np.repeat(chart.ylim, 2))
    chart.line("guide", chart.xlim, 0)
    kept = thinned(x, y, CELLS[0] // 2, CELLS[1] // 2) if len(x) > MOST_GENES else slice(None)
    chart.dots("gene", x[kept], y[kept])
    chart.name(x[:NAMED], y[:NAMED], genes["label"].head(NAMED))
    return chart


def boxes(title: str, groups: dict[str, np.ndarray]) -> Chart:
    values, rng = np.concatenate(list(groups.values())), np.random.default_rng(0)
    margin = 0.05 * np.ptp(values)
    limits = (values.min() - margin, values.max() + margin)
    chart = Chart(title, "Genotype (n)", "Score", (-0.5, len(groups) - 0.5), limits)
    for x, own in enumerate(groups.values()):
        some = rng.permutation(own)[: MOST_DOTS // len(groups)]
        chart.dots("person", x + rng.uniform(-0.22, 0.22, len(some)), some)
        box, left, right = cbook.boxplot_stats(own)[0], x - 0.3, x + 0.3
        chart.line("box", [left, right, right, left, left], [box[key] for key in ("q1", "q1", "q3", "q3", "q1")])
        chart.line("box", x, [box["whislo"], box["q1"]])
        chart.line("box", x, [box["q3"], box["whishi"]])
        chart.line("median", [left, right], box["med"])
    chart.tick(range(len(groups)), [f"{name}\n({len(own):,})" for name, own in groups.items()])
    return chart
