"""What the fits of both models have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from html import escape
from os import PathLike
from typing import Any, ClassVar, Self

import pandas as pd
import xarray as xr

from bayesfactor.errors import InputError, examples
from bayesfactor.fitting.loop import Stop
from bayesfactor.io.writing import atomically, write_table
from bayesfactor.preprocessing.gene_sets import Membership
from bayesfactor.results import folder, links

MAIN_VIEW = "expression"
TOP_GENES = 10


@dataclass(repr=False, eq=False)
class Fit(ABC):
    """A labelled fit. `groups` are the groups of `fit.nc`, and `metadata` holds its attributes.

    components      scores, each component's statistics, and the objective at each iteration
    view.NAME       a view's loadings and other parameters
    data.NAME       its normalised `expression`, and the transform that made it
    sets, links     the gene sets that were supplied, and their links to components
    """

    model: ClassVar[str]
    groups: dict[str, xr.Dataset]
    metadata: dict[str, Any]

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting, with the values that defaults resolved to."""
        return self.metadata["settings"]

    @property
    def notes(self) -> list[str]:
        """What the run said: what was read, matched and dropped, and what needs care."""
        return self.metadata["notes"]

    @property
    def stop_reason(self) -> Stop:
        return Stop(self.metadata["stop"])

    @property
    def converged(self) -> bool:
        return self.stop_reason is Stop.CONVERGED

    @property
    def history(self) -> pd.Series:
        """The objective at each iteration: the ELBO for SDA, and the penalised loss for PLIER."""
        return self.groups["components"]["objective"].to_series()

    @property
    def components(self) -> pd.Index:
        return self.groups["components"].indexes["component"].infer_objects()

    @property
    def scores(self) -> pd.DataFrame:
        """Individuals x components."""
        return frame(self.groups["components"]["scores"])

    @property
    def views(self) -> list[str]:
        return self.metadata["views"]

    def view(self, name: str) -> Self:
        """This fit as seen from one linked view, whose `loadings`, `pip` and `network` it then gives."""
        if name not in self.views:
            raise InputError(f"There is no view {name!r}. The views are {', '.join(self.views)}.")
        groups = {
            key: group for key, group in self.groups.items() if name == self.views[0] or key not in ("sets", "links")
        }
        return type(self)(groups, {**self.metadata, "views": [name]})

    def _of_view(self, kind: str) -> xr.Dataset:
        if len(self.views) > 1:
            raise InputError(f"This fit links {', '.join(self.views)}. Choose one with fit.view({self.views[0]!r}).")
        if (key := f"{kind}.{self.views[0]}") not in self.groups:
            raise InputError("This fit was imported without its expression data, which this needs.")
        return self.groups[key]

    @property
    def parameters(self) -> xr.Dataset:
        return self._of_view("view")

    @property
    def prepared(self) -> xr.Dataset:
        """The normalised `expression` that was fitted, and the transform that made it."""
        return self._of_view("data")

    @property
    def loadings(self) -> pd.DataFrame:
        """Genes x components."""
        return frame(self.parameters["loadings"])

    @property
    def gene_sets(self) -> pd.DataFrame:
        """Links between components and gene sets, each component's best first. Empty where none were supplied."""
        if "links" not in self.groups:
            return pd.DataFrame(columns=links.COLUMNS)
        return pd.DataFrame({name: self.groups["links"][name].to_numpy() for name in links.COLUMNS})

    def membership(self, *, training: bool = False) -> Membership | None:
        """The supplied gene sets over the fit's genes; with `training`, less the genes that were held out."""
        if "sets" not in self.groups:
            return None
        genes = self.groups[f"view.{self.views[0]}"].sizes["gene"]
        return links.stored_membership(self.groups["sets"], genes, training=training)

    def check_component(self, component: str) -> None:
        if component not in self.components:
            raise InputError(
                f"There is no component {component!r}. This fit has {examples(self.components) or 'none'}."
            )

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """A row for each component, largest first."""

    @abstractmethod
    def network(self, component: str) -> pd.DataFrame:
        """A component's genes, strongest first, with at least the column `loading`."""

    @abstractmethod
    def headline(self) -> str:
        """What was found, in a sentence."""

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables of the result folder, by file name."""
        tables = {"scores.tsv": self.scores, "components.tsv": self.summary()}
        tables |= {self._table_name("loadings", name): self.view(name).loadings for name in self.views}
        for name in self.views:
            dropped = self.groups.get(f"data.{name}", xr.Dataset()).get("dropped_reason")
            if dropped is not None and len(dropped):
                tables[self._table_name("dropped_genes", name)] = dropped.to_dataframe()
        if "links" in self.groups:
            tables["gene_sets.tsv"] = self.gene_sets.set_index("component")
        return tables

    def _table_name(self, kind: str, view: str) -> str:
        return f"{kind}.tsv" if self.views == [MAIN_VIEW] else f"{kind}.{view}.tsv"

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the result folder. `fit.nc` goes first and holds everything, so the tables can always be made again."""
        target = folder.claim(path, overwrite)
        kinds = ("loadings", "pip", "context_scores", "networks", "dropped_genes")
        own = [self._table_name(kind, view) for kind in kinds for view in self.views]
        with atomically(target / folder.FIT_FILE) as temporary:
            folder.write_groups(temporary, self.groups, {**self.metadata, "model": self.model, "tables": own})
            folder.clear(target)
        for name, table in self.tables().items():
            write_table(table, target / name)

    def _brief(self) -> pd.DataFrame:
        summary = self.summary().dropna(axis=1, how="all")
        return summary.loc[:, ~summary.columns.str.startswith("variance_explained.")]

    def __repr__(self) -> str:
        table = self._brief().drop(columns="top_genes", errors="ignore").head(10)
        return (
            f"{self.headline()}\n{table.to_string(float_format='{:.3g}'.format, max_colwidth=30) if len(table) else ''}"
        )

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.headline())}</p>{self._brief().to_html(max_rows=20, float_format='{:.3g}'.format)}"


def frame(array: xr.DataArray) -> pd.DataFrame:
    """A two-dimensional array as a table. It is a copy, so editing it leaves the fit alone."""
    rows, columns = (array.indexes[dimension].infer_objects() for dimension in array.dims)
    return pd.DataFrame(array.to_numpy(), rows, columns, copy=True)
