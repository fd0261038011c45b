"""The result of a check: its verdicts, its tables and its draws."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.errors import InputError, examples
from bayesfactor.io.writing import atomically, write_table
from bayesfactor.results import folder
from bayesfactor.results.fit import Fit
from bayesfactor.results.loading import load

CHECK_FILE, CHECK_TABLE = "check.nc", "check.tsv"
DRAWS = "draws"
NOT_SAMPLED = "not sampled"
SIDE = 0.5  # a gene is in a network when its PIP is above this


class Findings(NamedTuple):
    tables: dict[str, pd.DataFrame]
    draws: dict[str, xr.Dataset]


def as_fit(source: Any, *, with_data: bool = True) -> Any:
    """A fit, from itself or its result folder."""
    if not isinstance(source, Fit | str | PathLike):
        raise InputError(f"Give a fit or its result folder, not a {type(source).__name__}.")
    fit = source if isinstance(source, Fit) else load(source)
    if fit.metadata.get("imported"):
        raise InputError("This fit was imported without its data, and a check needs them.")
    if with_data and "expression" not in fit.groups[f"data.{fit.views[0]}"]:
        raise InputError("This fit streamed its data and did not keep them. To check it, fit with --no-stream.")
    return fit


def claim(path: str | PathLike[str], overwrite: bool) -> Path:
    """Make sure, before any long work, that a check can be written here and would replace nothing unasked."""
    for name in (CHECK_FILE, CHECK_TABLE):
        if (Path(path) / name).exists() and not overwrite:
            raise InputError(f"{path} already holds a check ({name}). Pass --overwrite to replace it.")
    return folder.claim(path, overwrite=True)


@dataclass(repr=False, eq=False)
class Check:
    """What `check` found. `tables` are plain tables by name; the properties below describe them."""

    tables: dict[str, pd.DataFrame]
    metadata: dict[str, Any]
    read_draws: Callable[[], dict[str, xr.Dataset]]
    read_fit: Callable[[], Any]

    @property
    def model(self) -> str:
        return self.metadata["model"]

    @property
    def notes(self) -> list[str]:
        """What was sampled, and what was held fixed."""
        return self.metadata["notes"]

    @cached_property
    def fit(self) -> Any:
        return self.read_fit()

    @cached_property
    def draws(self) -> dict[str, xr.Dataset]:
        """By chain and draw, in the fit's order, signs and scale: `draws` has the scores, and `draws.VIEW` the rest."""
        return self.read_draws()

    @property
    def table(self) -> pd.DataFrame:
        """A row for each component: its `verdict`, the `reason` in words, and the figures behind it."""
        return self.tables["components"].set_index("component")

    @property
    def pips(self) -> pd.DataFrame:
        """`component, view, gene`, its `variational` and `sampled` PIP, and whether it `changed` sides. SDA only."""
        table = self.tables.get("pips", pd.DataFrame(columns=["component", "view", "gene", "variational", "sampled"]))
        return table.assign(changed=(table["variational"] > SIDE) != (table["sampled"] > SIDE))

    @property
    def links(self) -> pd.DataFrame:
        """`component, gene_set`, the fit's `coefficient`, and the `frequency` of selection in refits. PLIER only."""
        return self.tables.get("links", pd.DataFrame(columns=["component", "gene_set", "coefficient", "frequency"]))

    @property
    def predictive(self) -> pd.DataFrame:
        """A row for each view: statistics of its residuals, each beside the value `expected` under the model."""
        return self.tables["predictive"].set_index("view")

    @property
    def residuals(self) -> pd.DataFrame:
        """A histogram of standardised residuals: `view`, the bin's `value`, its `observed` and `expected` density."""
        return self.tables["residuals"]

    @property
    def correlations(self) -> pd.DataFrame:
        """As `residuals`, for the correlations between genes that are left, and with their density `before` the fit."""
        return self.tables["correlations"]

    def _sampled(self, group: str, name: str, component: str | None = None) -> xr.DataArray:
        if name not in self.draws.get(group, {}):
            raise InputError(f"This check has no draws of {name}.")
        draws = self.draws[group][name]
        if component is not None and component not in draws.indexes["component"]:
            raise InputError(f"{component!r} was not sampled. The check has {examples(draws.indexes['component'])}.")
        return draws if component is None else draws.sel(component=[component])

    def _view(self, view: str | None) -> str:
        views = self.metadata["views"]
        if view not in views and (view is not None or len(views) > 1):
            raise InputError(f"Choose a view from {', '.join(views)}, as in view={views[0]!r}.")
        return f"{DRAWS}.{view or views[0]}"

    def score_draws(self, component: str) -> pd.DataFrame:
        """Individuals x draws."""
        draws = self._sampled(DRAWS, "scores", component)
        return pd.DataFrame(draws.to_numpy().reshape(-1, draws.sizes["individual"]).T, draws.indexes["individual"])

    def score_intervals(self, level: float = 0.9) -> pd.DataFrame:
        """Mean, sd, lower and upper of the draws, by component and individual."""
        return intervals(self._sampled(DRAWS, "scores"), level)

    def context_intervals(self, level: float = 0.9, *, view: str | None = None) -> pd.DataFrame:
        """The same, by component and context. SDA only."""
        return intervals(self._sampled(self._view(view), "context_scores"), level)

    def loading_intervals(self, component: str, level: float = 0.9, *, view: str | None = None) -> pd.DataFrame:
        """The same, by gene, strongest first."""
        table = intervals(self._sampled(self._view(view), "loadings", component), level).loc[component]
        return table.sort_values("mean", key=np.abs, ascending=False, kind="stable")

    def headline(self) -> str:
        counts = self.table["verdict"].value_counts()
        if counts.empty:
            return "The fit has no component to check."
        return "Components by verdict: " + ", ".join(f"{count} {verdict}" for verdict, count in counts.items()) + "."

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write check.nc and check.tsv, normally into the fit's result folder."""
        target = claim(path, overwrite)
        groups = {
            name: xr.Dataset({column: ("row", own.to_numpy()) for column, own in table.items()})
            for name, table in self.tables.items()
        }
        with atomically(target / CHECK_FILE) as temporary:
            folder.write_groups(temporary, groups, self.metadata)
            for name, draws in self.draws.items():
                packed = {"loadings": {"zlib": True, "complevel": 1}} if "loadings" in draws else {}  # mostly zeros
                draws.to_netcdf(temporary, mode="a", group=name, engine="h5netcdf", encoding=packed)
        write_table(self.table, target / CHECK_TABLE)

    def __repr__(self) -> str:
        checked = self.table[self.table["verdict"] != NOT_SAMPLED]
        rows = (f"{name:<6}{row.verdict:<15}{row.reason}" for name, row in checked.iterrows())
        return "\n".join([self.headline(), *rows, *self.predictive["reason"]])

    def _repr_html_(self) -> str:
        text = "".join(f"<p>{escape(line)}</p>" for line in (self.headline(), *self.predictive["reason"]))
        return text + self.table.to_html(max_rows=40, float_format="{:.3g}".format)


def intervals(draws: xr.DataArray, level: float) -> pd.DataFrame:
    """Summaries of chain x draw x component x something."""
    if not 0 < level < 1:
        raise InputError(f"An interval's level must be between 0 and 1, not {level}.")
    values = draws.to_numpy().reshape(draws.shape[0] * draws.shape[1], -1)
    # These plotting positions cover `level` on average even where the draws are few.
    lower, upper = np.quantile(values, [0.5 - level / 2, 0.5 + level / 2], axis=0, method="weibull")
    index = pd.MultiIndex.from_product([draws.indexes[name] for name in draws.dims[2:]])
    return pd.DataFrame({"mean": values.mean(0), "sd": values.std(0), "lower": lower, "upper": upper}, index)


def load_check(path: str | PathLike[str]) -> Check:
    """The check in a result folder. Its draws and its fit are read when they are first needed."""
    file = Path(path) / CHECK_FILE
    if not file.is_file():
        raise InputError(f"There is no {CHECK_FILE} in {path}. Run bayesfactor check on it first.")
    groups, metadata = folder.read_groups(file, skip=(DRAWS,))
    tables = {name: pd.DataFrame({key: own.to_numpy() for key, own in group.items()}) for name, group in groups.items()}
    file = file.resolve()
    return Check(tables, metadata, lambda: folder.read_groups(file, skip=tuple(tables))[0], lambda: load(file.parent))
