"""Chromosomes laid end to end on one axis."""

import re
from typing import Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from bayesfactor.io.annotations import chromosome_key
from bayesfactor.io.genotypes.base import UNKNOWN
from bayesfactor.plots import labels

GAP = 0.004  # between chromosomes, as a share of the genome
_ROMAN = "I II III IV V VI VII VIII IX X XI XII XIII XIV XV XVI XVII XVIII XIX XX XXI XXII".split()  # noqa: SIM905


def _in_order(names: pd.Index) -> list[str]:
    """By number, be it Arabic or Roman; then the sex chromosomes; then the rest."""
    numerals = {numeral: str(value) for value, numeral in enumerate(_ROMAN, 1)} if "II" in names else {}

    def key(name: str) -> tuple:
        digits, rest = re.match(r"(\d*)(.*)", numerals.get(name, name), re.DOTALL).groups()  # type: ignore[union-attr]
        return not digits, int(digits or 0), rest not in ("X", "Y"), rest

    return sorted(names, key=key)


def thinned(x: np.ndarray, y: np.ndarray, columns: int, rows: int) -> np.ndarray:
    """The indices of one finite point in each occupied cell of a grid. The rest would be drawn on top of these."""
    cell = np.zeros(len(x), np.int32)
    for values, count in ((x, columns), (y, rows)):
        low, high = values.min(initial=np.inf), values.max(initial=-np.inf)
        cell *= count
        cell += ((values - low) * ((count - 1) / (high - low if high > low else 1))).astype(np.int32)
    kept = np.full(columns * rows, -1)
    kept[cell] = np.arange(len(x))
    if len(y):
        kept[cell[y.argmax()]] = y.argmax()
    return np.sort(kept[kept >= 0])


class Genome:
    """`spans` has each chromosome's `first` and `last` position. "chr1" and "1" are the same chromosome."""

    def __init__(self, spans: pd.DataFrame) -> None:
        spans = spans.groupby(chromosome_key(spans.index)).agg({"first": "min", "last": "max"})
        self.spans = spans.loc[_in_order(spans.index)].astype(float)
        sizes = (self.spans["last"] - self.spans["first"]).to_numpy()
        sizes = sizes + max(GAP * sizes.sum(), 1)
        self.edges = np.r_[0, np.cumsum(sizes)]
        self.centres = (self.edges[1:] + self.edges[:-1]) / 2
        self._shifts = self.centres - self.spans.mean(axis=1).to_numpy()

    @classmethod
    def covering(cls, *tables: pd.DataFrame) -> Self:
        """The genome that holds every `chrom` and `pos` of these tables."""
        spans = [table.groupby("chrom", observed=True)["pos"].agg(first="min", last="max") for table in tables]
        return cls(pd.concat(spans).dropna())

    def shares(self, chrom: pd.Series) -> bool:
        """Whether it has any of these chromosomes."""
        return bool(self.spans.index.isin(chromosome_key(chrom.unique())).any())

    def place(self, chrom: pd.Series, pos: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Each position's place on the axis, and its chromosome's number from 0. Unknown ones get NaN and -1."""
        codes, names = pd.factorize(chrom)
        numbers = np.r_[self.spans.index.get_indexer(chromosome_key(names)), -1][codes]
        return np.r_[self._shifts, np.nan][numbers] + np.asarray(pos, float), numbers

    @property
    def limits(self) -> tuple[float, float]:
        return -0.01 * self.edges[-1], 1.01 * self.edges[-1]

    @property
    def names(self) -> list[str]:
        return ["" if name == UNKNOWN else labels.shorten(name, 12) for name in self.spans.index]

    @property
    def axis_name(self) -> str:
        return "Chromosome" if any(self.names) else "Variants, in the file's order"

    def draw_axis(self, ax: Axes) -> None:
        ax.set(xlim=self.limits, xlabel=self.axis_name)
        ax.tick_params(axis="x", length=0, pad=3)
        labels.name_ticks(ax.xaxis, self.names, self.centres, turn=False)
