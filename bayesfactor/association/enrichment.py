"""Which gene sets each network is enriched for, by Fisher's exact test against the measured genes."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from bayesfactor.association import design, output
from bayesfactor.errors import InputError
from bayesfactor.fitting.holdout import benjamini_hochberg
from bayesfactor.io.files import FilePath
from bayesfactor.io.gene_sets import read_gene_sets
from bayesfactor.io.ontology import read_go
from bayesfactor.io.threads import in_threads
from bayesfactor.messages import say
from bayesfactor.preprocessing.gene_sets import match_gene_sets, membership_of

RANDOM_LEVEL = 0.01  # the share of random networks that pass the threshold
BATCH = 500  # random networks at a time


def enrich(
    source: design.FitSource,
    gene_sets: Any = None,
    *,
    obo: FilePath | None = None,
    gaf: FilePath | None = None,
    view: str | None = None,
    min_set_size: int = 5,
    max_p: float = 0.05,
    random_sets: int = 10_000,
    seed: int = 0,
    out: FilePath | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Each network's gene sets with p up to `max_p`, best first.

    gene_sets     what `read_gene_sets` accepts; `obo` and `gaf` add the Gene Ontology
    view          of a linked fit; by default the first
    random_sets   how many random networks set the `threshold` that a `significant` p-value is below
    out           a result folder, or a file name

    `fdr` is Benjamini-Hochberg's over every network and set.
    """
    if (obo is None) != (gaf is None) or (gene_sets is None and obo is None):
        raise InputError("Give gene sets (--gene-sets), or the Gene Ontology's two files (--obo and --gaf), or both.")
    if random_sets < 1 / RANDOM_LEVEL or min_set_size < 1 or seed < 0 or not 0 < max_p <= 1:
        raise InputError("random_sets must be at least 100, min_set_size 1 and seed 0, and max_p from 0 to 1.")
    target, fit = output.target(out, "enrichment.tsv", overwrite), design.as_fit(source)
    fit = fit.view(view or fit.views[0])
    genes, names = fit.parameters.indexes["gene"], dict[str, str]()
    sets = {} if gene_sets is None else read_gene_sets(gene_sets)
    if obo is not None and gaf is not None:
        terms, names = read_go(obo, gaf, genes)
        sets |= terms
    labels, members = match_gene_sets(sets, genes, min_set_size)
    if (guides := fit.membership()) is not None and labels.isin(guides.names).any():
        say("Some of these sets guided the fit, so their enrichment is no evidence. See the held-out gene_sets.tsv.")

    networks = {component: list(fit.network(component).index) for component in fit.components}
    components, inside = membership_of({name: own for name, own in networks.items() if own}, genes)
    by_gene = sparse.csr_array(members.T, dtype=np.int32)
    sizes, set_sizes = (np.asarray(matrix.sum(1), int) for matrix in (inside, members))
    overlap = (inside @ by_gene).toarray().astype(int)
    kinds, kind_of = np.unique(set_sizes, return_inverse=True)
    p = np.array([upper_tails(len(genes), size, kinds)[kind_of, own] for size, own in zip(sizes, overlap, strict=True)])
    p = p.reshape(overlap.shape)
    threshold = _random_threshold(by_gene, sizes, kinds, kind_of, random_sets, seed) if len(sizes) else np.nan

    row, column = np.nonzero((p <= max_p) & (overlap > 0))
    order = np.lexsort((p[row, column], row))
    row, column = row[order], column[order]
    listed = {own: set(sets[labels[own]]) for own in np.unique(column)}
    components_of, labels_of = components.to_numpy()[row], labels.to_numpy()[column]
    table = {
        "component": components_of,
        "gene_set": labels_of,
        "name": [names.get(label, label) for label in labels_of],
        "overlap": overlap[row, column],
        "network_size": sizes[row],
        "set_size": set_sizes[column],
        "fold": overlap[row, column] * len(genes) / (sizes[row] * set_sizes[column]),
        "p": p[row, column],
        "fdr": benjamini_hochberg(p.ravel()).reshape(p.shape)[row, column],
        "threshold": threshold,
        "significant": p[row, column] < threshold,
        "genes": [
            ", ".join(filter(listed[own].__contains__, networks[name]))
            for name, own in zip(components_of, column, strict=True)
        ],
    }
    enriched = len(set(components_of[p[row, column] < threshold]))
    say(
        f"{enriched:,} of {len(components):,} networks have a gene set with p below {threshold:.2g}, "
        f"which {RANDOM_LEVEL:.0%} of random networks reach."
    )
    return output.deliver(pd.DataFrame(table), target)


def upper_tails(genes: int, drawn: int, set_sizes: np.ndarray) -> np.ndarray:
    """For sets of each size (rows), the chance that `drawn` random genes include at least 0, 1, 2... of theirs."""
    factorials = np.append(special.gammaln(np.arange(1, genes + 2)), np.inf)  # log n!, with infinity at -1

    def log_choose(n: np.ndarray | int, k: np.ndarray | int) -> np.ndarray:
        rest = np.maximum(n - k, -1)
        return factorials[n] - factorials[k] - factorials[rest]

    hits, sizes = np.arange(min(drawn, set_sizes.max()) + 1), set_sizes[:, None]
    chances = np.exp(log_choose(sizes, hits) + log_choose(genes - sizes, drawn - hits) - log_choose(genes, drawn))
    return np.clip(chances[:, ::-1].cumsum(1)[:, ::-1], 1e-300, 1)


def _random_threshold(
    by_gene: sparse.csr_array, sizes: np.ndarray, kinds: np.ndarray, kind_of: np.ndarray, count: int, seed: int
) -> float:
    """Hore et al.'s threshold: a low quantile of the best p-value of random networks, sized like the real ones."""
    genes = by_gene.shape[0]

    def best_p(task: tuple) -> np.ndarray:
        size, repeats = task
        rng, tails, best = np.random.default_rng([seed, size]), upper_tails(genes, size, kinds), []
        for start in range(0, repeats, BATCH):
            drawn = np.concatenate([rng.choice(genes, size, False) for _ in range(min(BATCH, repeats - start))])
            picks = sparse.csr_array(
                (np.ones_like(drawn, np.int32), drawn, np.arange(0, len(drawn) + 1, size)), (len(drawn) // size, genes)
            )
            best.append(tails.take((picks @ by_gene).toarray() + kind_of * tails.shape[1]).min(1))
        return np.concatenate(best)

    tasks = zip(*np.unique(np.resize(sizes, max(count, len(sizes))), return_counts=True), strict=True)
    return float(np.quantile(np.concatenate(list(in_threads(best_p, tasks))), RANDOM_LEVEL, method="lower"))
