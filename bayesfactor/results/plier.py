"""A labelled PLIER fit."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError
from bayesfactor.fitting.holdout import benjamini_hochberg, rank_sets
from bayesfactor.io.gene_sets import read_gene_sets
from bayesfactor.io.tables import TableSource
from bayesfactor.messages import say
from bayesfactor.preprocessing.gene_sets import Membership, match_gene_sets, membership_of
from bayesfactor.preprocessing.streamed import prepare_blocks, transform_blocks
from bayesfactor.results import links
from bayesfactor.results.fit import MAIN_VIEW, TOP_GENES, Fit, frame
from bayesfactor.results.plier_projection import MIN_COVERAGE, project_blocks

if TYPE_CHECKING:
    from bayesfactor.plier.model import Program

NETWORK_GENES = 50
MARKER_GENES = 20
SMALL_COHORT = 10


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """For each row, the positions of its largest values, in order."""
    if count < 1:
        raise InputError(f"top must be at least 1, not {count}.")
    best = np.sort(np.argpartition(-values, min(count, values.shape[1]) - 1, axis=1)[:, :count])
    return np.take_along_axis(best, np.argsort(-np.take_along_axis(values, best, 1), axis=1, kind="stable"), 1)


class PlierFit(Fit):
    model = "plier"

    @property
    def fitted_genes(self) -> pd.Index:
        """The genes that the scores come from. The loadings of the others were solved for afterwards."""
        return self.parameters.indexes["gene"][self.parameters["fitted"].to_numpy()]

    @property
    def dense_loadings(self) -> pd.DataFrame:
        """The loadings that the scores come from: `loadings`, before any `sparsity` set the small ones to zero."""
        return frame(self.parameters["unclipped"].clip(min=0)) if self.settings["sparsity"] else self.loadings

    @property
    def set_weights(self) -> pd.DataFrame:
        """Gene sets x components: the paper's U."""
        names = self._sets().names
        return pd.DataFrame(links.weights_of(self.gene_sets, self.components, names).T, names, self.components)

    @property
    def overlap(self) -> pd.DataFrame:
        """For every supplied gene set: how many genes it `listed`, how many were `measured`, and if it was `used`."""
        if "overlap" not in self.groups:
            return pd.DataFrame(columns=["listed", "measured", "share", "used"]).rename_axis("gene_set")
        table = self.groups["overlap"].to_pandas()
        return table.assign(share=table["measured"] / table["listed"], used=table.index.isin(self._sets().names))

    def _sets(self, *, training: bool = False) -> Membership:
        return self.membership(training=training) or membership_of({}, self.parameters.indexes["gene"])

    def _in_own_sets(self, *, training: bool = False) -> np.ndarray:
        """Components x genes: whether a gene is in a set that the component uses."""
        return (self.set_weights.to_numpy().T > 0) @ self._sets(training=training).matrix > 0

    def _gene_lists(self, strength: np.ndarray, top: int) -> pd.DataFrame:
        """The `top` genes by components x genes `strength`, where it is positive."""
        best = _largest(strength, top)
        component, rank = np.nonzero(np.take_along_axis(strength, best, 1) > 0)
        gene = best[component, rank]
        columns = {
            "loading": self.parameters["loadings"].to_numpy()[gene, component],
            "in_sets": self._in_own_sets()[component, gene],
        }
        index = pd.MultiIndex.from_arrays([self.components[component], self.parameters.indexes["gene"][gene]])
        return pd.DataFrame(columns, index)

    def networks(self, *, top: int = NETWORK_GENES) -> pd.DataFrame:
        """Every latent variable's `network`, by component and gene."""
        return self._gene_lists(self.parameters["loadings"].to_numpy().T, top)

    def network(self, component: str, *, top: int = NETWORK_GENES) -> pd.DataFrame:
        """The `top` genes of a latent variable, with their `loading` and whether each is `in_sets` that it uses."""
        self.check_component(component)
        loadings = self.parameters["loadings"].to_numpy()[:, self.components.get_loc(component)]
        genes = _largest(loadings[None], top)[0]
        weights = links.weights_of(self.gene_sets, self.components, (sets := self._sets()).names)
        inside = weights[self.components.get_loc(component)] @ sets.matrix > 0
        table = pd.DataFrame({"loading": loadings, "in_sets": inside}, self.parameters.indexes["gene"])
        return table.iloc[genes[loadings[genes] > 0]]

    def markers(self, *, top: int = MARKER_GENES) -> pd.DataFrame:
        """Genes that follow one latent variable and little else, by component and gene. No gene is listed twice.

        They are ranked by how far their largest effect, a loading times its scores' spread, exceeds their second.
        """
        spread = self.scores.std().fillna(1).to_numpy()
        effects = self.parameters["loadings"].to_numpy().T * spread[:, None]
        second = np.partition(effects, -2, axis=0)[-2] if len(effects) > 1 else 0
        return self._gene_lists(effects - np.maximum(second, 0), top)

    def test_gene_sets(
        self, gene_sets: Any, components: str | Sequence[str] | None = None, *, min_size: int = 5
    ) -> pd.DataFrame:
        """Whether each set's genes outrank the others in each latent variable: `genes`, `auc`, `p` and `fdr`.

        The genes that a latent variable was pulled towards are left out of its tests, so any set may be tested,
        even one that the fit used. `gene_sets` is what `read_gene_sets` accepts.
        """
        chosen = self.components if components is None else [components] if isinstance(components, str) else components
        for component in chosen:
            self.check_component(component)
        names, matrix = match_gene_sets(read_gene_sets(gene_sets), self.parameters.indexes["gene"], min_size)
        loadings, pulled, tests = self.parameters["unclipped"].to_numpy(), self._in_own_sets(training=True), {}
        for component in chosen:
            free = ~pulled[position := self.components.get_loc(component)]
            sizes, auc, p = rank_sets(loadings[free, position], matrix[:, free])
            tests[component] = pd.DataFrame({"genes": sizes.astype(int), "auc": auc, "p": p}, names).sort_values("p")
        table = pd.concat(tests, names=["component"]).reset_index()
        return table.assign(fdr=benjamini_hochberg(table["p"].to_numpy()))

    def summary(self) -> pd.DataFrame:
        main, best = self.groups["components"], links.best_links(self.gene_sets, self.components)
        top = self.networks(top=TOP_GENES).reset_index()

        def listed(table: pd.DataFrame, column: str) -> pd.Series:
            return table.groupby("component")[column].agg(", ".join).reindex(self.components, fill_value="")

        table = {
            "name": [f"{lv} {name}" if isinstance(name, str) else lv for lv, name in best["best_gene_set"].items()],
            "variance_explained": main["variance_explained"].to_numpy(),
            "size": np.count_nonzero(self.parameters["loadings"].to_numpy(), axis=0),
            "top_genes": listed(top, "gene"),
            "stability": main["stability"].to_numpy(),
        }
        sets = {"gene_sets": listed(self.gene_sets, "gene_set"), "top_genes_in_sets": listed(top[top.in_sets], "gene")}
        return pd.DataFrame(table, self.components).join(best).assign(**sets)

    def _brief(self) -> pd.DataFrame:
        return super()._brief().drop(columns=["best_gene_set", "gene_sets", "top_genes_in_sets"], errors="ignore")

    def headline(self) -> str:
        found = f"{len(self.components)} latent variable{'s' * (len(self.components) != 1)}"
        if self.metadata.get("imported"):
            return f"Imported the loadings of {found} on {self.parameters.sizes['gene']:,} genes."
        confident = links.best_links(self.gene_sets, self.components)["confident"].sum()
        if "sets" not in self.groups:
            verdict = ", with no gene sets"
        elif not self.settings["holdout"]:
            verdict = "; no genes were held out, so the links are untested"
        else:
            verdict = f"; {confident or 'none'} {'have' if confident > 1 else 'has'} a confident gene set"
        return f"PLIER fitted {found} to {len(self.scores):,} samples{verdict}. {self.stop_reason.message}"

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = super().tables() | {"networks.tsv": self.networks(), "markers.tsv": self.markers()}
        return tables | ({"gene_set_overlap.tsv": self.overlap} if "overlap" in self.groups else {})

    def project(
        self,
        data: Any,
        *,
        covariates: TableSource | None = None,
        reading: Mapping[str, Any] | None = None,
        within_cohort: bool = False,
        min_coverage: float = MIN_COVERAGE,
    ) -> pd.DataFrame:
        """Samples x components: the scores of new samples, from the fitted genes that each of them has.

        data           what `read_expression` returns or accepts
        within_cohort  centre and scale genes within the new samples, as another platform needs. By default the
                       fit's own centring and scaling are used, so one sample is enough and cohorts are comparable.
        min_coverage   refuse a sample that has less than this share of the fitted genes
        """
        if not 0 <= min_coverage <= 1:
            raise InputError(f"min_coverage must be from 0 to 1, not {min_coverage}.")
        if f"data.{MAIN_VIEW}" in self.groups and not within_cohort:
            new = transform_blocks(self.prepared, data, covariates=covariates, reading=reading)
        else:
            new = prepare_blocks(
                data,
                normalize=self.settings["normalize"],
                scale="auto",
                covariates=covariates,
                reading=reading,
                known_genes=self.parameters.indexes["gene"],
            )
            few = " So few give rough means and spreads." * (new.prepared.sizes["sample"] < SMALL_COHORT)
            say(f"Genes were standardised within the new samples, so scores compare those with each other only.{few}")
        axes = self._smoothing_axes()
        return project_blocks(self.dense_loadings.loc[self.fitted_genes], axes, self.settings["l2"], new, min_coverage)

    def fitted_values(self) -> np.ndarray:
        """Samples x `fitted_genes`: the paper's Y, as the solver saw it."""
        if "expression" not in self.groups.get(f"data.{MAIN_VIEW}", ()):
            raise InputError("This fit was streamed or imported, so it holds no expression. Fit with --no-stream.")
        fitted = self.parameters["fitted"].to_numpy()
        values = np.nan_to_num(self.prepared["expression"].to_numpy().compress(fitted, axis=1), copy=False)
        axes = self._smoothing_axes()
        return values if axes is None else values @ axes.T @ axes

    def _smoothing_axes(self) -> np.ndarray | None:
        if "smoothing_axes" not in self.parameters:
            return None
        return self.parameters["smoothing_axes"].to_numpy()[:, self.parameters["fitted"].to_numpy()]

    def numpyro(self) -> Program:
        """`model, guide, loss`, bound to the fitted genes and the sets as the fit saw them, starting at the fit."""
        from bayesfactor.plier.model import Penalties, Point, program

        values, fitted = self.fitted_values(), self.parameters["fitted"].to_numpy()
        start = Point(self.dense_loadings.to_numpy()[fitted], self.scores.to_numpy().T, self.set_weights.to_numpy())
        penalties = Penalties(*(self.settings[name] for name in Penalties._fields))
        costs = self.groups["sets"]["penalty"].to_numpy() if "sets" in self.groups else np.ones(0)
        membership = self._sets(training=True).matrix[:, fitted].toarray().T
        return program(values.T, membership, start, penalties, costs)
