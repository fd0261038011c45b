import pytest

import bayesfactor as bf


@pytest.fixture(autouse=True)
def _quiet():
    with bf.quiet():
        yield


@pytest.fixture(scope="session")
def sda_check(sda_fit):
    with bf.quiet():
        return bf.check(sda_fit, draws=150, sweeps=3)


@pytest.fixture(scope="session")
def pathways():
    return bf.datasets.simulate_pathways(60, 300, 20, planted=3, confounders=0, effect=1.5, seed=1)


@pytest.fixture(scope="session")
def plier_check(pathways):
    with bf.quiet():
        return bf.check(bf.fit_plier(pathways.expression, pathways.gene_sets, components=5), refits=20)
