import os
import tempfile
from pathlib import Path
from unittest.mock import patch

import pytest
from threadpoolctl import ThreadpoolController

import bayesfactor as bf

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_configure(config):
    """Many tests, and the commands that they start, compile the same code."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        cache = tempfile.TemporaryDirectory()
        config.add_cleanup(cache.cleanup)
        os.environ.update(JAX_COMPILATION_CACHE_DIR=cache.name, JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0.2")


@pytest.fixture
def local_cluster():
    """Dask's class. A cluster changes this process's BLAS threads, which would alter the last bits of later fits."""
    with patch.dict(os.environ), ThreadpoolController().limit():
        yield pytest.importorskip("distributed").LocalCluster


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data."""
    if not (SHARED / "data").is_dir():
        pytest.skip("the reference data in ../shared is absent")
    return SHARED / "data"


@pytest.fixture(scope="session")
def cohort():
    """150 individuals x 500 genes x 3 tissues, with 5 networks and a confounder."""
    return bf.datasets.simulate_cohort(
        150, 500, networks=5, confounders=1, network_sizes=(15, 40), effect=0.7, missing=0.1, seed=1
    )


@pytest.fixture(scope="session")
def sda_fit(cohort):
    """Shared by many tests, since each new shape of data costs a compilation. Do not change it."""
    with bf.quiet():
        return bf.fit_sda(cohort.expression)


@pytest.fixture(scope="session")
def cohort_files(cohort, tmp_path_factory):
    """The `cohort` as NAME=FILE arguments."""
    folder = tmp_path_factory.mktemp("cohort")
    for name, table in cohort.tables().items():
        table.to_csv(folder / f"{name}.tsv", sep="\t")
    return [f"{name}={folder / name}.tsv" for name in cohort.tables()]
