"""The settings of an SDA fit."""

from dataclasses import dataclass

from bayesfactor.settings import Settings, option


@dataclass(frozen=True)
class SdaSettings(Settings):
    components: int | None = option(
        None, int, "capacity: the most components to report (default: the number of samples, from 20 to 500)", low=1
    )
    normalize: str = option(
        "quantile",
        str,
        "quantile is the paper's recipe; none only centres",
        choices=("quantile", "standardize", "none"),
    )
    max_zeros: float = option(0.2, float, "drop genes with a larger share of zeros in every context", low=0, high=1)
    start: str = option(
        "search", str, "random is the paper's plain start, without births or merges", choices=("search", "random")
    )
    inclusion_cap: float = option(0.1, float, "the highest prior probability that a gene is included", low=1e-4, high=1)
    min_runs: int | None = option(None, int, "keep components found in this many runs (default: half)", low=1)
    min_set_size: int = option(10, int, "drop gene sets with fewer measured genes", low=1)
    max_iterations: int = option(3000, int, "stop a run after this many iterations", low=1)
    tolerance: float = option(0.01, float, "converged when an iteration gains less ELBO per component", low=0)
