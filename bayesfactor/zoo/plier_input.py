"""From a user's data and gene sets to what every PLIER run shares, whatever its k."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesfactor.errors import InputError, examples
from bayesfactor.fitting.memory import ensure_fits
from bayesfactor.io.gene_sets import GeneSets, read_gene_sets
from bayesfactor.io.tables import TableSource, read_matrix
from bayesfactor.messages import say
from bayesfactor.plier import covariance, rank
from bayesfactor.plier.settings import PlierSettings
from bayesfactor.preprocessing.gene_sets import Membership, match_gene_sets, membership_of
from bayesfactor.preprocessing.streamed import Blocks, prepare_blocks

type SetPenalties = Mapping[str, float] | pd.Series | TableSource
WORKING_COPIES = 20  # arrays the size of the loadings, during an iteration


class Inputs(NamedTuple):
    data: Blocks
    sets: GeneSets  # as supplied
    membership: Membership  # the sets that are large enough, over all of the data's genes
    costs: np.ndarray  # for each of those, its multiple of l3
    fitted: np.ndarray  # for each gene, whether it shapes the scores

    @property
    def shape(self) -> tuple[int, int]:
        """Samples, and fitted genes."""
        return self.data.prepared.sizes["sample"], int(self.fitted.sum())

    def blocks(self) -> Iterator[np.ndarray]:
        """Samples x all genes. A gene that a context lacks is at its mean there."""
        gaps = self.data.prepared["centre"].isnull().any()
        return (np.nan_to_num(block) if gaps else block for block in self.data.read())

    def fitted_blocks(self) -> Iterator[np.ndarray]:
        return (block.compress(self.fitted, axis=1) for block in self.blocks())


def _read_costs(source: SetPenalties | None, sets: GeneSets) -> pd.Series:
    if isinstance(source, Mapping | pd.Series) or source is None:
        costs = pd.to_numeric(pd.Series({} if source is None else source, dtype=object), errors="coerce")
    elif (table := read_matrix(source)).shape[1] == 1:
        costs = table.iloc[:, 0]
    else:
        raise InputError("The set penalties need a header and two columns: a gene set's name, and its penalty.")
    if len(unknown := costs.index.difference(list(sets))):
        raise InputError(f"These have a penalty, but are not among the gene sets: {examples(unknown)}.")
    if len(wrong := costs.index[~((costs > 0) & (costs < np.inf))]):
        raise InputError(f"A set's penalty must be a positive number, and it is not for {examples(wrong)}.")
    return costs


def gather(
    data: Any,
    gene_sets: Any,
    settings: PlierSettings,
    set_penalties: SetPenalties | None,
    covariates: TableSource | None,
    reading: Mapping[str, Any] | None,
) -> Inputs:
    sets = {} if gene_sets is None else read_gene_sets(gene_sets)
    costs = _read_costs(set_penalties, sets)
    blocks = prepare_blocks(
        data,
        normalize=settings.normalize,
        scale=settings.scale,
        covariates=covariates,
        reading=reading,
        known_genes={gene for members in sets.values() for gene in members},
        stream=settings.stream,
    )
    genes = blocks.prepared.indexes["gene"]
    if not sets:
        say("No gene sets were given, so this is the baseline: a factorisation with non-negative loadings.")
        return Inputs(blocks, sets, membership_of(sets, genes), np.ones(0), np.ones(len(genes), bool))
    membership = match_gene_sets(sets, genes, settings.min_set_size)
    fitted = membership.matrix.sum(0) > 0
    # A link is tested against fitted genes outside its sets. A few sets on their own would leave hardly any.
    if not settings.all_genes and not fitted.all() and np.median(membership.matrix.sum(1)) > fitted.sum() / 10:
        say("The sets are too few to be compared with each other's genes alone, so every gene was fitted.")
        fitted[:] = True
    fitted |= settings.all_genes
    return Inputs(blocks, sets, membership, costs.reindex(membership.names, fill_value=1).to_numpy(float), fitted)


class Decomposition(NamedTuple):
    factors: covariance.Factors
    spectrum: covariance.Spectrum
    smoothing_axes: np.ndarray | None


def decompose(inputs: Inputs, settings: PlierSettings, components: int | None) -> Decomposition:
    """YY', and enough of its spectrum for this many latent variables, or for choosing their number."""
    samples, genes = inputs.shape
    length = max(components or rank.spectrum_length(samples), settings.smooth or 0)
    ensure_fits(
        covariance.bytes_needed(samples, genes) + 4 * WORKING_COPIES * min(length, samples, genes) * genes,
        f"PLIER's memory grows with the {genes:,} fitted genes. Keep only the expressed ones, or use fewer gene sets.",
    )
    factors = covariance.accumulate(inputs.fitted_blocks(), samples, genes)
    spectrum = covariance.decompose(factors, length)
    if settings.smooth:
        spectrum = spectrum._replace(axes=spectrum.axes[: settings.smooth])
        factors = covariance.truncated(spectrum)
    if len(spectrum.axes) < (components or 1):
        kept = "smoothed " * bool(settings.smooth)
        raise InputError(
            f"The {kept}data vary in only {len(spectrum.axes)} directions ({samples:,} samples x {genes:,} fitted "
            f"genes), which is too few for {components or 1} latent variables. Lower --components."
        )
    return Decomposition(factors, spectrum, spectrum.axes if settings.smooth else None)


def by_elbow(spectrum: covariance.Spectrum, samples: int) -> int:
    significant = rank.elbow(spectrum.values[: rank.spectrum_length(samples)])
    components = rank.default_components(significant, samples, len(spectrum.axes))
    say(f"The spectrum's elbow is at {significant} principal components, which gives k = {components}.")
    return components
