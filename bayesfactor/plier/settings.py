"""The settings of a PLIER fit."""

from dataclasses import dataclass

from bayesfactor.settings import Settings, option

METHODS = ("elbow", "permutation", "sweep")  # of choosing k


@dataclass(frozen=True)
class PlierSettings(Settings):
    components: int | None = option(None, int, "the number of latent variables, k (default: twice the elbow)", low=1)
    normalize: str = option("standardize", str, "none only centres", choices=("quantile", "standardize", "none"))
    l1: float | None = option(None, float, "pull of the loadings to the gene sets (default: d_k / 2)", low=1e-12)
    l2: float | None = option(None, float, "ridge penalty on the scores (default: d_k)", low=1e-12)
    l3: float | None = option(None, float, "lasso penalty on the gene-set weights (default: adapted)", low=0)
    fraction: float = option(0.7, float, "the share of latent variables that should use gene sets", low=0, high=1)
    sparsity: float = option(0.0, float, "report loadings below X robust standard deviations as zero; try 3", low=0)
    smooth: int | None = option(None, int, "fit the data's first N principal components, as for single cells", low=1)
    all_genes: bool = option(False, bool, "let genes that are in no set shape the latent variables too")
    stream: bool | None = option(None, bool, "read an h5ad, HDF5 or Zarr file in blocks (default: above 1 GB)")
    holdout: bool = option(True, bool, "hold out a fifth of each gene set, to test the links")
    min_set_size: int = option(10, int, "drop gene sets with fewer measured genes", low=1)
    max_iterations: int = option(350, int, "stop a run after this many iterations", low=1)
    tolerance: float = option(5e-6, float, "converged when the squared relative change of the scores is smaller", low=0)
