from types import SimpleNamespace

import pytest

import bayesfactor as bf


@pytest.fixture(scope="session")
def twins():
    panel = bf.datasets.simulate_genotypes(160, 600, 6, family_size=2, identical=0.5, seed=2)
    scores, causal = bf.datasets.simulate_scores(panel, 5, causal=2, explained=0.4, heritability=0.2, seed=2)
    return SimpleNamespace(panel=panel, scores=scores, causal=causal, genotypes=panel.genotypes())


@pytest.fixture(scope="session")
def study():
    """A PLIER fit with two genetically driven networks, and a second cohort with the same ones."""
    panel = bf.datasets.simulate_genotypes(400, 500, 5, seed=3)
    scores, causal = bf.datasets.simulate_scores(panel, 4, causal=2, explained=0.4, seed=3)
    cohort = bf.datasets.simulate_cohort(
        400, 300, 1, networks=4, confounders=0, network_sizes=(25, 40), effect=0.9, scores=scores, seed=3
    )
    (table,) = cohort.tables().values()
    genes = bf.datasets.simulate_gene_positions(table.index, 5)
    with bf.quiet():
        fit = bf.fit_plier(table.iloc[:, :200], cohort.gene_sets(decoys=20), components=6)
        scan = bf.scan(fit, panel.genotypes(), genes=genes)
    return SimpleNamespace(
        panel=panel, causal=causal, cohort=cohort, second=table.iloc[:, 200:], genes=genes, fit=fit, scan=scan
    )
