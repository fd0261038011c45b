"""The bootstrap check of a PLIER fit: warm-started refits on reweighted samples, and one without gene sets."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from tqdm import tqdm

from bayesfactor.diagnostics import loading_draws
from bayesfactor.diagnostics.residuals import noise_sd
from bayesfactor.diagnostics.result import DRAWS, Findings
from bayesfactor.diagnostics.settings import CheckSettings
from bayesfactor.fitting.consensus import unit_rows
from bayesfactor.fitting.executor import map_tasks
from bayesfactor.fitting.memory import ensure_fits
from bayesfactor.messages import is_quiet, quiet, say
from bayesfactor.plier.projection import project
from bayesfactor.results.plier import NETWORK_GENES, PlierFit
from bayesfactor.zoo.plier import fit_plier
from bayesfactor.zoo.plier_refit import refit

STABLE = 0.9  # a correlation of scores
KEPT = 0.5  # a share of the top genes


class Resampled(NamedTuple):
    scores: np.ndarray  # components x samples, on the fit's scale
    estimates: loading_draws.Estimates  # of the genes asked for
    links: pd.DataFrame
    agreement: pd.DataFrame


def _agreement(fit: PlierFit, other: PlierFit, partners: pd.Index) -> pd.DataFrame:
    """Each latent variable against its partner in `other`: the correlation of `scores`, and the top `genes` kept."""
    scores = (unit_rows(fit.scores.to_numpy().T) * unit_rows(other.scores[partners].to_numpy().T)).sum(1)
    ours, theirs = (
        _top(own.reindex(fit.fitted_genes, fill_value=0)) for own in (fit.loadings, other.loadings[partners])
    )
    kept = (ours & theirs).sum(1) / np.maximum(ours.sum(1), 1)
    return pd.DataFrame({"scores": scores, "genes": kept}, fit.components)


def _top(loadings: pd.DataFrame) -> np.ndarray:
    """Components x genes: whether a gene is among the top ones."""
    rows, count = loadings.to_numpy().T, min(NETWORK_GENES, len(loadings))
    return (rows >= np.partition(rows, -count, axis=1)[:, -count, None]) & (rows > 0)


def _resample(shared: tuple[PlierFit, np.ndarray, np.ndarray], seed: tuple[int, int]) -> Resampled:
    """One refit. Its weights are continuous, since a small cohort cannot spare the third that drawing samples omits.

    Reweighting leaves each sample's own noise as it was. So its scores also get the projection of its residuals,
    with their signs flipped at random.
    """
    (fit, genes, noise), rng = shared, np.random.default_rng(seed)
    with quiet():
        other = refit(fit, sample_weights=rng.exponential(size=len(fit.scores)))
    scores, loadings, fitted = other.scores.to_numpy(), other.loadings.to_numpy().T, fit.parameters["fitted"].to_numpy()
    residuals = fit.fitted_values() - scores @ loadings[:, fitted]
    flipped = residuals * (2 * rng.integers(2, size=residuals.shape, dtype=np.int8) - 1)
    noisy = scores + project(flipped, loadings[:, fitted], fit.settings["l2"])
    scale = np.linalg.norm(fit.scores, axis=0) / np.maximum(np.linalg.norm(scores, axis=0), 1e-12)
    values = np.nan_to_num(fit.prepared["expression"].to_numpy()[:, genes])
    estimates = loading_draws.unpenalised(values, scores * scale, loadings[:, genes] / scale[:, None], noise[genes])
    links = other.gene_sets[["component", "gene_set"]]
    return Resampled((noisy * scale).T, estimates, links, _agreement(fit, other, fit.components))


def resample(fit: PlierFit, genes: np.ndarray, refits: int, seed: int, scheduler: str | None) -> list[Resampled]:
    shared = fit, genes, noise_sd(fit)
    ensure_fits(4 * 4 * refits * len(fit.components) * (len(genes) + len(fit.scores)), "Ask for fewer refits.")
    results = map_tasks(_resample, shared, [(seed, index) for index in range(refits)], scheduler)
    return list(tqdm(results, "Refitting", refits, leave=False, disable=is_quiet() or None))


def label(fit: PlierFit, genes: np.ndarray, refits: list[Resampled], seed: int) -> dict[str, xr.Dataset]:
    """The refits as one chain of draws."""
    rng, loadings, seen = np.random.default_rng(seed), fit.loadings.to_numpy().T, fit.membership(training=True)
    in_sets = (fit.set_weights.to_numpy().T > 0) @ seen.matrix > 0 if seen else np.zeros(loadings.shape, bool)
    values = np.nan_to_num(fit.prepared["expression"].to_numpy())
    estimates = loading_draws.unpenalised(values, fit.scores.to_numpy(), loadings, noise_sd(fit))
    prior = loading_draws.learn_prior(estimates, in_sets)
    # The penalties set a latent variable's scale, so the draws take it from the fit's top loadings.
    means = loading_draws.expected(estimates, prior, in_sets) * _top(fit.loadings)
    scale = (means * loadings).sum(1, keepdims=True) / np.maximum((means**2).sum(1, keepdims=True), 1e-30)
    drawn = [loading_draws.draw(own.estimates, prior, in_sets[:, genes], rng) * scale for own in refits]
    return as_chain(fit, genes, [own.scores for own in refits], drawn)


def as_chain(fit: PlierFit, genes: np.ndarray, scores: ArrayLike, loadings: ArrayLike) -> dict[str, xr.Dataset]:
    """The groups of `Check.draws`, from draws x components x samples and draws x components x `genes`."""

    def group(name: str, draws: ArrayLike, labels: pd.Index) -> xr.Dataset:
        values = np.asarray(draws, np.float32)[None]
        axes = {"chain": [0], "draw": np.arange(values.shape[1]), "component": fit.components, labels.name: labels}
        return xr.Dataset({name: (tuple(axes), values)}, axes)

    return {
        DRAWS: group("scores", scores, fit.scores.index),
        f"{DRAWS}.{fit.views[0]}": group("loadings", loadings, fit.loadings.index[genes]),
    }


def _without_sets(fit: PlierFit) -> pd.DataFrame:
    """Agreement with the closest latent variable of a fresh fit that has no gene sets. A warm start would only show
    that the objective is too flat to move it."""
    if "sets" not in fit.groups:
        return pd.DataFrame(np.nan, fit.components, ["scores", "genes"])
    kept = {name: fit.settings[name] for name in ("components", "l1", "l2", "smooth")}
    table = pd.DataFrame(fit.fitted_values().T, fit.fitted_genes, fit.scores.index)
    with quiet():
        other = fit_plier(table, normalize="none", scale="log", **kept)
    closest = (unit_rows(fit.scores.to_numpy().T) @ unit_rows(other.scores.to_numpy().T).T).argmax(1)
    return _agreement(fit, other, other.components[closest])


def _link_frequencies(fit: PlierFit, refits: list[Resampled]) -> pd.DataFrame:
    """The fit's links, and those that only refits chose, which have a coefficient of zero."""
    keys = ["component", "gene_set"]
    frequency = (pd.concat(own.links for own in refits).value_counts(keys) / len(refits)).rename("frequency")
    table = fit.gene_sets[[*keys, "coefficient"]].merge(frequency.reset_index(), "outer", keys)
    table = table.astype({"coefficient": float, "frequency": float}).fillna({"coefficient": 0, "frequency": 0})
    order = np.lexsort((-table["coefficient"], -table["frequency"], fit.components.get_indexer(table["component"])))
    return table.iloc[order].reset_index(drop=True)


def _judge(row: pd.Series) -> tuple[str, str]:
    reason = (
        f"Refits give scores that correlate at {row['agreement']:.2f} with the fit's, and keep "
        f"{row['genes_kept']:.0%} of its top {NETWORK_GENES} genes."
    )
    if row["gene_set"]:
        reason += f" {row['frequency']:.0%} choose {row['gene_set']}."
    if not np.isnan(row["without_sets"]):
        leaning = {"scores": row["without_sets"] < STABLE, "top genes": row["genes_without_sets"] < KEPT}
        parts = " and ".join(name for name, leans in leaning.items() if leans)
        reason += f" Its {parts} depend on the gene sets" if parts else " It is found without the gene sets too"
        reason += f" ({row['without_sets']:.2f} and {row['genes_without_sets']:.0%} in a fit with none)."
    return "stable" if row["agreement"] >= STABLE else "unstable", reason


def bootstrap(fit: PlierFit, settings: CheckSettings, scheduler: str | None) -> Findings:
    genes = np.flatnonzero(_top(fit.loadings).any(0))
    say(f"Refitting {settings.refits} times from this fit. Held fixed: l1, l2, and the number of latent variables.")
    refits = resample(fit, genes, settings.refits, settings.seed, scheduler)
    typical = pd.concat(own.agreement for own in refits).groupby(level=0).mean().reindex(fit.components)
    alone = _without_sets(fit)
    links, best = _link_frequencies(fit, refits), fit.summary()["best_gene_set"].fillna("").astype(str)
    chosen = links.set_index(["component", "gene_set"])["frequency"].to_dict()
    columns = {
        "agreement": typical["scores"],
        "genes_kept": typical["genes"],
        "gene_set": best,
        "frequency": [chosen.get(link, np.nan) for link in best.items()],
        "without_sets": alone["scores"],
        "genes_without_sets": alone["genes"],
    }
    table = pd.DataFrame(columns, fit.components)
    words = pd.DataFrame([_judge(row) for _, row in table.iterrows()], fit.components, ["verdict", "reason"])
    return Findings(
        {"components": words.join(table).reset_index(), "links": links}, label(fit, genes, refits, settings.seed)
    )
