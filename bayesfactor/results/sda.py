"""A labelled SDA fit."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from bayesfactor.errors import InputError
from bayesfactor.fitting.loop import Stop
from bayesfactor.results import links
from bayesfactor.results.fit import TOP_GENES, Fit, frame
from bayesfactor.results.sda_groups import to_posterior, to_samples
from bayesfactor.sda.state import Posterior, View
from bayesfactor.sda.uncertainty import loading_quantile

if TYPE_CHECKING:
    from bayesfactor.sda.guide import Program

ACTIVE_SHARE = 0.3  # of a component's largest context score
ACTIVE_SDS = 3
DENSE_SHARE = 0.1  # of the genes
DENSE_GENES = 50  # so that a small panel's networks are not all dense
BEST_RUN = "best."


def _half_width(level: float) -> float:
    if not 0 < level < 1:
        raise InputError(f"An interval's level must be between 0 and 1, not {level}.")
    return float(ndtri(0.5 + level / 2))


def _intervals(mean: pd.DataFrame, sd: pd.DataFrame, level: float) -> pd.DataFrame:
    reach = _half_width(level) * sd
    columns = {"mean": mean, "sd": sd, "lower": mean - reach, "upper": mean + reach}
    index = pd.MultiIndex.from_product([mean.columns, mean.index])
    return pd.DataFrame({name: table.to_numpy().T.ravel() for name, table in columns.items()}, index)


class SdaFit(Fit):
    model = "sda"

    @property
    def pip(self) -> pd.DataFrame:
        """Genes x components: the posterior probability that a gene is in a component."""
        return frame(self.parameters["pip"])

    @property
    def context_scores(self) -> pd.DataFrame:
        """Contexts x components. With two context axes, each context's score is the product of its two levels'."""
        return frame(self.parameters["context_scores"])

    @property
    def variance_explained(self) -> pd.DataFrame:
        """Contexts x components, or views x components for a linked fit: shares of each row's sum of squares."""
        if len(self.views) == 1:
            return frame(self.parameters["variance_explained"])
        return pd.DataFrame({name: self.view(name)._share_explained() for name in self.views}).T.rename_axis("view")

    def _share_explained(self) -> pd.Series:
        views = [self.groups[f"view.{name}"] for name in self.views]
        explained = sum(view["total_squares"].to_numpy() @ view["variance_explained"].to_numpy() for view in views)
        return pd.Series(explained / sum(float(view["total_squares"].sum()) for view in views), self.components)

    def score_intervals(self, level: float = 0.9) -> pd.DataFrame:
        """Mean, sd, lower and upper, by component and individual."""
        return _intervals(self.scores, frame(self.groups["components"]["score_sd"]), level)

    def context_intervals(self, level: float = 0.9) -> pd.DataFrame:
        """Mean, sd, lower and upper, by component and context."""
        return _intervals(self.context_scores, frame(self.parameters["context_sd"]), level)

    def activity(self, threshold: float = ACTIVE_SHARE) -> pd.DataFrame:
        """Contexts x components: whether a score is clearly not zero, and at least `threshold` of the largest."""
        size = self.context_scores.abs()
        return (size >= threshold * size.max()) & ~(size <= ACTIVE_SDS * frame(self.parameters["context_sd"]))

    def network(
        self, component: str, *, pip: float = 0.5, fdr: float | None = None, level: float = 0.9
    ) -> pd.DataFrame:
        """The genes with a PIP above `pip`, or the longest list whose Bayesian FDR is at most `fdr`.

        Columns: `pip`, the posterior mean `loading`, its `lower` and `upper` limits, and the `fdr` of the list so far.
        """
        self.check_component(component)
        _half_width(level)
        if not 0 <= pip <= 1 or not 0 <= (fdr or 0) <= 1:
            raise InputError("pip and fdr must be between 0 and 1.")
        position = self.components.get_loc(component)
        chance, loading, mean, sd = (
            self.parameters[name].to_numpy()[:, position] for name in ("pip", "loadings", "slab_mean", "slab_sd")
        )
        order = np.lexsort((-np.abs(loading), -chance))
        running = np.cumsum(1 - chance[order], dtype=float) / np.arange(1, len(order) + 1)
        genes = order[chance[order] > pip if fdr is None else running <= fdr]
        lower, upper = (
            loading_quantile(chance[genes], mean[genes], sd[genes] ** 2, 0.5 + side * level / 2) for side in (-1, 1)
        )
        columns = {
            "pip": chance[genes],
            "loading": loading[genes],
            "lower": lower,
            "upper": upper,
            "fdr": running[: len(genes)],
        }
        return pd.DataFrame(columns, self.parameters.indexes["gene"][genes])

    def networks(self, **options: Any) -> pd.DataFrame:
        """Every component's `network`, by component and gene."""
        tables = {component: self.network(component, **options) for component in self.components}
        if not tables:
            return pd.DataFrame(columns=["component", "gene", "pip", "loading", "lower", "upper", "fdr"]).set_index(
                ["component", "gene"]
            )
        return pd.concat(tables, names=["component"])

    def _is_dense(self) -> pd.Series:
        # The original program gives every excluded gene a sizeable PIP, so only its calls can be counted.
        included = self.pip > 0.5 if self.stop_reason is Stop.IMPORTED else self.pip
        return included.sum() > max(DENSE_SHARE * len(included), DENSE_GENES)

    def summary(self) -> pd.DataFrame:
        main, views = self.groups["components"], {name: self.view(name) for name in self.views}
        pip, loadings = (pd.concat([getattr(view, name) for view in views.values()]) for name in ("pip", "loadings"))
        strength = np.where(pip > 0.5, np.abs(loadings), 0).T
        top = np.argsort(-strength, axis=1, kind="stable")[:, :TOP_GENES]
        table = pd.DataFrame(
            {
                "variance_explained": self._share_explained(),
                "kind": np.where(np.any([view._is_dense() for view in views.values()], axis=0), "dense", "sparse"),
                "size": (pip > 0.5).sum(),
                "top_genes": [", ".join(pip.index[own[row[own] > 0]]) for own, row in zip(top, strength, strict=True)],
                "log_bayes_factor": main["log_bayes_factor"].to_numpy().astype(float),
                "tentative": main["log_bayes_factor"].to_numpy() <= 0,
            },
            self.components,
        )
        shares = self.variance_explained
        if len(views) > 1:
            active = pd.DataFrame({name: (view.pip > 0.5).any() for name, view in views.items()}).T
            table["active_views"] = [", ".join(active.index[own]) for own in active.to_numpy().T]
            table["shared"] = active.sum() > 1
        else:
            active = self.activity()
            table["active_contexts"] = [", ".join(active.index[own]) for own in active.to_numpy().T]
        table["stability"] = main["stability"].to_numpy()
        if "links" in self.groups:
            table = table.join(links.best_links(self.gene_sets, self.components))
        return table.join(shares.T.add_prefix("variance_explained.")) if len(shares) > 1 else table

    def headline(self) -> str:
        if len(self.components) == 0 and not self.converged:
            return f"SDA kept no component. {self.stop_reason.message}"
        if len(self.components) == 0 and "runs" in self.groups and len(self.cluster_sizes):
            return "SDA kept no component: none was found in enough of the runs."
        if len(self.components) == 0:
            return "SDA found no component: nothing in these data stands out from independent noise."
        kinds = self.summary()["kind"]
        return (
            f"SDA found {len(kinds)} component{'s' * (len(kinds) > 1)} ({(kinds == 'sparse').sum()} sparse, "
            f"{(kinds == 'dense').sum()} dense) in {len(self.scores):,} individuals. {self.stop_reason.message}"
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = super().tables()
        for name in self.views:
            view = self.view(name)
            own = {"pip": view.pip, "context_scores": view.context_scores, "networks": view.networks()}
            tables |= {self._table_name(kind, name): table for kind, table in own.items()}
        return tables

    @property
    def best_run(self) -> SdaFit:
        """The single run with the highest ELBO."""
        best = {key.removeprefix(BEST_RUN): group for key, group in self.groups.items() if key.startswith(BEST_RUN)}
        shared = {key: group for key, group in self.groups.items() if key.startswith(("data.", "sets"))}
        return SdaFit(shared | best, self.metadata) if best else self

    def _runs(self) -> xr.Dataset:
        if "runs" not in self.groups:
            raise InputError("This fit has a single run. Fit with --runs, or combine several fits.")
        return self.groups["runs"]

    @property
    def cluster_sizes(self) -> pd.Series:
        """How many runs found each cluster of components, whether or not it was kept."""
        return self._runs()["cluster_size"].to_series()

    def run_scores(self, component: str) -> pd.DataFrame:
        """Individuals x the runs that found this component, aligned in sign."""
        self.check_component(component)
        return frame(self._runs()["run_scores"].sel(component=component)).dropna(axis=1, how="all")

    def project(
        self,
        data: Any = None,
        *,
        views: Mapping[str, Any] | None = None,
        covariates: Any = None,
        reading: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """Score new individuals from whichever of the fit's contexts, views and genes they have."""
        from bayesfactor.results.sda_prediction import project

        sources = ({} if data is None else {self.views[0]: data}) | dict(views or {})
        return project(self, sources, covariates, reading or {})

    def impute(self, *, context: str | None = None, level: float = 0.9) -> xr.Dataset:
        """Predict the samples that were not measured, in every context or in one, as samples x genes.

        `mean` and `sd` are on the normalised scale, and include the noise. `value` is the prediction on the scale
        of the input (its logarithm, for counts) at average covariates, between the limits `lower` and `upper`.
        """
        from bayesfactor.results.sda_prediction import impute

        return impute(self, context, _half_width(level))

    def arrays(self) -> tuple[dict[str, View], Posterior]:
        """The data and the guide's parameters, as the kernels in `bayesfactor.sda` take them."""
        from bayesfactor.sda.tensor import lay_out

        individuals, posterior = self.scores.index, to_posterior(self.groups, self.views)
        views = {
            name: lay_out(
                to_samples(self.groups[f"data.{name}"], individuals), len(individuals), self.settings["inclusion_cap"]
            )
            for name in self.views
        }
        if membership := self.membership():
            table = self.gene_sets
            weights = np.zeros((len(self.components), len(membership.names)), np.float32)
            weights[
                self.components.get_indexer(table["component"]), membership.names.get_indexer(table["gene_set"])
            ] = table["coefficient"]
            first = posterior.views[0]._replace(set_weights=weights, set_odds=weights @ membership.matrix)
            posterior = posterior._replace(views=(first, *posterior.views[1:]))
        return views, posterior

    def numpyro(self) -> Program:
        """`model, guide, loss`, bound to this fit's data and starting at its parameters."""
        from bayesfactor.sda.guide import program

        membership = self.membership()
        return program(*self.arrays(), membership.matrix.toarray() if membership else None)
