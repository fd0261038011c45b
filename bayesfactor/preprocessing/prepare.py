"""Filter and normalise expression, and keep what is needed to treat new samples in the same way.

Beside `expression`, a prepared dataset holds, for each context:

    is_counts, profile          whether its values were counts, and each gene's mean as read
    typical, variation          each gene's mean and standard deviation on the log scale, before normalising
    reference, matched          quantile only: the samples' common distribution, and the genes that took it
    knots, knot_level           quantile only: some quantiles of each gene
    depth_slope                 counts only: a low-count gene's trend with the log size factor
    centre, spread              what was subtracted from a gene, NaN where the context lacks it, and what divided it
    coefficient, term_mean      covariates only: the regression on each `term`

`dropped_reason` lists every `dropped_gene`.
"""

from collections import deque

import numpy as np
import pandas as pd
import xarray as xr

from bayesfactor.errors import InputError, examples
from bayesfactor.io.samples import index_contexts, text
from bayesfactor.io.threads import blocks, in_threads
from bayesfactor.messages import say
from bayesfactor.preprocessing import counts, filters, quantiles
from bayesfactor.preprocessing.covariates import Regression, encode, regress_out, regression, rows_for, terms_of
from bayesfactor.preprocessing.new_samples import transform
from bayesfactor.preprocessing.ranks import normal_scores

__all__ = ["prepare", "transform"]

INSPECTED_SAMPLES = 64  # of a context, to tell its scale
EXPLAINED = 1e-5  # a gene whose residuals are this small a share of it holds only rounding error
DIMENSIONS = {
    "is_counts": (),
    "reference": ("rank",),
    "knots": ("gene", "knot"),
    "knot_level": ("knot",),
    "coefficient": ("gene", "term"),
    "term_mean": ("term",),
}


def prepare(
    data: xr.DataArray,
    *,
    normalize: str,
    scale: str = "auto",
    max_zeros: float = 1.0,
    covariates: pd.DataFrame | None = None,
) -> xr.Dataset:
    """`expression` as a model sees it, and the transform that made it.

    Every gene is centred in every context. NaN remains only where a whole context lacks a gene.
    Samples and genes without information are dropped, so take the labels from the result.
    """
    if normalize not in ("quantile", "standardize", "none") or scale not in ("auto", "counts", "log"):
        raise InputError("normalize must be quantile, standardize or none, and scale must be auto, counts or log.")
    source, samples = data.to_numpy(), np.flatnonzero(filters.informative_samples(data))
    labels = data.isel(gene=slice(0), sample=samples)
    contexts, context, _ = index_contexts(labels)
    # With one sample in each context, such as one individual's time course, genes vary only between contexts.
    pooled = len(contexts) == len(samples)
    groups = [np.arange(len(samples))] if pooled else [np.flatnonzero(context == own) for own in range(len(contexts))]
    places = [f" in {name}" for name in contexts] if len(groups) > 1 else [""]
    if pooled:
        say("Each context has one sample, so genes were centred across the contexts.")

    known = pd.DataFrame(index=samples) if covariates is None else rows_for(covariates, labels)
    terms = terms_of(known)
    design = encode(known, terms)
    models = [regression(design[rows], terms, place) for rows, place in zip(groups, places, strict=True)]
    surveys = [filters.survey(source, samples[rows]) for rows in groups]
    reasons = filters.reasons_to_drop(surveys, data["gene"].to_numpy(), max_zeros)
    genes = np.flatnonzero(reasons == "")

    values, stored = np.empty((len(samples), len(genes)), np.float32), []
    knots = min(quantiles.KNOTS, max(map(len, groups))) if normalize == "quantile" else 0
    for rows, survey, model, place in zip(groups, surveys, models, places, strict=True):
        profile = np.where(survey.usable, survey.mean, np.nan)[genes]
        own = _Context(source, samples[rows], genes, profile, _is_counts(source, samples[rows], scale, place))
        stored.append(own.normalise(values, rows, model, knots))
    table = {name: np.stack([own[name] for own in stored]) for name in stored[0]}
    spread = _pooled_spread(table) if normalize == "standardize" else np.ones(len(genes), np.float32)
    values /= spread
    _account(table, np.array([len(rows) for rows in groups]), contexts, list(known))

    variables: dict = {
        name: (("context", *DIMENSIONS.get(name, ("gene",))), own.repeat(len(contexts), 0) if pooled else own)
        for name, own in table.items()
        if own.size and name not in ("count", "squares")
    }
    variables["spread"] = ("gene", spread)
    variables["dropped_reason"] = ("dropped_gene", reasons[reasons != ""])
    if len(terms.names):
        variables |= {"term_name": ("term", terms.names), "term_level": ("term", terms.levels)}
    names = text(data["gene"].to_numpy())
    coordinates = {"context": text(contexts), "gene": names[genes], "dropped_gene": names[reasons != ""]}
    prepared = xr.Dataset({"expression": (("sample", "gene"), values), **variables}, coordinates)
    return prepared.assign_coords(labels["sample"].coords).assign_attrs(normalize=normalize)


def _is_counts(source: np.ndarray, rows: np.ndarray, scale: str, place: str) -> bool:
    if scale == "log":
        return False
    if scale == "auto" and not counts.looks_like_counts(source[rows[:: -(-len(rows) // INSPECTED_SAMPLES)]]):
        return False
    negative = any((source[row] < 0).any() for row in rows)
    if negative and scale == "counts":
        raise InputError(f"Some values{place} are negative, so they are not counts. Use --scale log.")
    return not negative


class _Context:
    """One context's samples, which are read from `source` a block at a time and never copied whole."""

    def __init__(
        self, source: np.ndarray, samples: np.ndarray, genes: np.ndarray, profile: np.ndarray, is_counts: bool
    ) -> None:
        self.source, self.samples, self.genes, self.profile, self.is_counts = source, samples, genes, profile, is_counts
        self.by_sample, self.by_gene = blocks(len(samples), len(genes)), blocks(len(genes), len(samples))
        self.sizes, self.shallow = np.ones(len(samples), np.float32), np.zeros(len(genes), bool)
        if is_counts:
            self.sizes, totals = np.hstack(list(in_threads(self._depths, self.by_sample)))
            self.shallow = counts.follows_depth(profile, totals)

    def _depths(self, samples: slice) -> np.ndarray:
        block = self._read(samples, slice(None))
        return np.stack([counts.size_factors(block, self.profile), np.nansum(block, 1)])

    def _remove_depth(self, genes: np.ndarray, shallow: np.ndarray) -> np.ndarray:
        """Subtract the `shallow` genes' trend with depth in place, and return every gene's slope."""
        depth, slopes = np.log(self.sizes), np.zeros(len(genes), np.float32)
        if shallow.any():
            design = (depth - depth.mean())[:, None].astype(float)
            slopes[shallow] = regress_out(genes[shallow], Regression(np.zeros(1), design, np.linalg.pinv(design)))[2][
                :, 0
            ]
            genes -= slopes[:, None] * depth
        return slopes

    def _read(self, samples: slice, genes: slice) -> np.ndarray:
        columns = self.genes[genes]
        block = self.source[self.samples[samples], columns[0] : columns[-1] + 1].take(columns - columns[0], axis=1)
        block[:, np.isnan(self.profile[genes])] = np.nan
        return block

    def _logged(self, samples: slice = slice(None), genes: slice = slice(None)) -> np.ndarray:
        block = self._read(samples, genes)
        return counts.log_counts(block, self.sizes[samples]) if self.is_counts else block

    def _match_samples(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Write the quantile-normalised samples into `values`, and return their common distribution."""
        length = int(np.count_nonzero(~np.isnan(self.profile)))
        if length < quantiles.FEWEST_GENES:
            return np.empty(0, np.float32)
        sums = in_threads(lambda part: quantiles.sum_of_sorted(self._logged(part), length), self.by_sample)
        reference = (np.asarray(sum(sums)) / len(rows)).astype(np.float32)

        def match(part: slice) -> None:
            values[rows[part]] = quantiles.match_distribution(self._logged(part), reference, keep_zeros=self.is_counts)

        deque(in_threads(match, self.by_sample), 0)
        return reference

    def normalise(self, values: np.ndarray, rows: np.ndarray, model: Regression, knots: int) -> dict[str, np.ndarray]:
        """Fill these `rows` of `values`, by the quantile recipe if there are `knots`. Return the stored transform."""
        reference = self._match_samples(values, rows) if knots else np.empty(0)
        levels = quantiles.knot_levels(len(rows), knots)

        def finish(part: slice) -> dict[str, np.ndarray]:
            genes, absent = np.ascontiguousarray(self._logged(genes=part).T), np.isnan(self.profile[part])
            own = _moments(genes)
            if knots:
                own["matched"] = np.zeros(len(genes), np.int8)
                if len(reference):
                    # A gene that nearly always has the same rank, such as the highest, would lose its variation.
                    matched = np.ascontiguousarray(values[rows, part].T)
                    own["matched"][:] = ~quantiles.mostly_tied(matched)
                    genes = np.where(own["matched"][:, None], matched, genes)
                own["knots"] = quantiles.knots_of(genes, levels)
                genes = normal_scores(genes)
            own["depth_slope"] = self._remove_depth(genes, self.shallow[part])
            residuals, centre, own["coefficient"] = regress_out(genes, model)
            own["squares"] = np.einsum("gs,gs->g", residuals, residuals, dtype=float)
            residuals[absent] = centre[absent] = np.nan
            values[rows, part] = residuals.T
            return own | {"centre": centre.astype(np.float32)}

        parts = list(in_threads(finish, self.by_gene))
        stored = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        if knots:
            padded = np.pad(reference, (0, len(self.genes) - len(reference)), constant_values=np.nan)
            stored |= {"reference": padded, "knot_level": levels}
        return stored | {
            "is_counts": np.array(self.is_counts, np.int8),
            "profile": self.profile,
            "term_mean": model.means,
        }


def _moments(genes: np.ndarray) -> dict[str, np.ndarray]:
    measured = ~np.isnan(genes)
    count = np.maximum(np.count_nonzero(measured, axis=1), 1).astype(np.float32)
    mean = np.where(measured, genes, 0).sum(1) / count
    deviations = np.where(measured, genes - mean[:, None], 0)
    squares = np.einsum("gs,gs->g", deviations, deviations)
    return {"typical": mean, "variation": np.sqrt(squares / count), "count": count}


def _pooled_spread(table: dict[str, np.ndarray]) -> np.ndarray:
    """One standard deviation for each gene. One for each context too would undo the tensor's structure."""
    freedom = (table["count"] - 1).sum(0)
    before = np.sqrt((table["variation"].astype(float) ** 2 * table["count"]).sum(0) / freedom)
    after = np.sqrt(table["squares"].sum(0) / freedom)
    return np.where(after > EXPLAINED * before, after, np.where(before > 0, before, 1)).astype(np.float32)


def _account(table: dict[str, np.ndarray], sizes: np.ndarray, names: pd.Index, covariates: list[str]) -> None:
    """Say what was done to the values."""

    def where(chosen: np.ndarray) -> str:
        return "" if chosen.all() else f" in {examples(names[chosen])}"

    if (logged := table["is_counts"] > 0).any():
        corrected = ", corrected for library size" * (table["centre"].shape[1] >= counts.FEWEST_GENES)
        say(
            f"The values{where(logged)} are counts or TPM, so they were put on a log2 scale{corrected}. "
            "--scale log leaves them as they are."
        )
    if shallow := np.count_nonzero(table["depth_slope"].any(0)):
        say(f"{shallow:,} genes have low counts, so their remaining trend with library size was regressed out.")
    present = ~np.isnan(table["centre"])
    if not present.all():
        say(
            f"{(~present.all(0)).sum():,} genes are absent, constant or mostly missing in some contexts, "
            "and are fitted in the others."
        )
    if gaps := int(((sizes[:, None] - table["count"]) * present).sum()):
        say(f"{gaps:,} missing values ({gaps / (sizes @ present).sum():.2%}) were set to their gene's mean.")
    if "reference" in table and (few := np.isnan(table["reference"][:, 0])).any():
        say(
            f"With fewer than {quantiles.FEWEST_GENES} genes{where(few)}, samples were not quantile-normalised. "
            "Each gene was still made standard normal."
        )
    if covariates:
        say(f"Regressed out {examples(covariates)}.")
