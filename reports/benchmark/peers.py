"""SDA on the planted cohort of the recovery study, beside what else can be installed."""

import sys
import warnings

import numpy as np
import pandas as pd

import bayesfactor as bf
from reports import planted
from reports.common import BAYESFACTOR, clock, timed

SEED, COMPONENTS = 1001, 40


def _written(folder, size, missing):
    generator = planted.generator()
    cohort = generator.plant(generator.SIZES[size], SEED, missing)
    generator.write(cohort, folder)
    return cohort, sorted(folder.glob("*.tsv"))


def _cp(by_tissue, components):
    from tensorly.decomposition import parafac

    joined = planted.side_by_side(by_tissue)
    array = joined.to_numpy().reshape(len(joined), len(by_tissue), -1)
    with warnings.catch_warnings(action="ignore"):
        return pd.DataFrame(parafac(array, components, random_state=0).factors[0], joined.index)


def fits(folder):
    cohort, files = _written(folder, "small", 0)
    tables = planted.tables(cohort)
    bf.fit_sda(tables, components=COMPONENTS, seed=1)  # compiles
    methods = {
        "SDA": lambda data, count: bf.fit_sda(data, components=count).scores,
        "mofapy2": planted.mofa_scores,
        "tensorly CP": _cp,
        "scikit-learn FastICA": planted.fast_ica,
    }
    commands = {
        "SDA": [*BAYESFACTOR, "sda", *files, "--components", COMPONENTS, "--out", folder / "fit"],
        "mofapy2": [sys.executable, "-m", "reports.planted", COMPONENTS, *files],
    }
    for name, method in methods.items():
        cost = timed(commands[name])[:2] if name in commands else (np.nan, np.nan)
        scores, seconds = clock(method, tables, COMPONENTS)
        yield {"method": name, "command": cost[0], "GB": cost[1], "warm": seconds, **planted.judge(cohort, scores)[0]}


def twins(folder):
    """The SDA paper's size."""
    _, files = _written(folder, "twins", 0)
    cost = timed([*BAYESFACTOR, "sda", *files, "--components", 1000, "--out", folder / "fit"])
    yield {"command": cost.seconds, "GB": cost.gigabytes, **planted.generator().score(folder, folder / "fit")}
