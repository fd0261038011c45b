"""A labelled PLIER fit."""

import pandas as pd

from bayesfactor.results import links
from bayesfactor.results.fit import TOP_GENES, Fit

NETWORK_GENES = 50


class PlierFit(Fit):
    model = "plier"

    def network(self, component: str, *, top: int = NETWORK_GENES) -> pd.DataFrame:
        """The `top` genes of a latent variable, by loading."""
        self.check_component(component)
        loadings = self.parameters["loadings"].sel(component=component).to_series().nlargest(top)
        return loadings[loadings > 0].to_frame("loading")

    def summary(self) -> pd.DataFrame:
        main, best = self.groups["components"], links.best_links(self.gene_sets, self.components)
        names = [f"{lv} {name}" if isinstance(name, str) else lv for lv, name in best["best_gene_set"].items()]
        table = {
            "name": names,
            "variance_explained": main["variance_explained"].to_numpy(),
            "size": (self.loadings > 0).sum(),
            "top_genes": [", ".join(self.network(lv, top=TOP_GENES).index) for lv in self.components],
            "stability": main["stability"].to_numpy(),
        }
        return pd.DataFrame(table, self.components).join(best)

    def headline(self) -> str:
        confident = links.best_links(self.gene_sets, self.components)["confident"].sum()
        return (
            f"PLIER fitted {len(self.components)} latent variables to {len(self.scores):,} samples; "
            f"{confident} have a confident gene set. {self.stop_reason.message}"
        )
