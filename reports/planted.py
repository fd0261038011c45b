"""The planted cohort of `../shared/cohort.py`, and the peers that are run on it."""

import contextlib
import importlib.util
import io
import sys
import warnings

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from reports.common import SHARED


def generator():
    specification = importlib.util.spec_from_file_location("cohort", SHARED / "cohort.py")
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def tables(cohort):
    pairs = enumerate(zip(cohort.expression, cohort.measured, strict=True))
    return {
        f"tissue{t}": pd.DataFrame(values.T).rename(index=str, columns=str).loc[:, present]
        for t, (values, present) in pairs
    }


def judge(cohort, scores, pip=None):
    """The figures of `cohort.py score`, for any method's scores, and the matched networks' PIPs and true members."""
    count = cohort.scores.shape[1]
    if count == 0 or scores.shape[1] == 0:
        return {"found": 0.0, "spurious": scores.shape[1]}, None
    r = np.abs(np.corrcoef(cohort.scores[scores.index.astype(int)].T, scores.T)[:count, count:])
    rows, columns = linear_sum_assignment(-np.nan_to_num(r))
    matched = r[rows, columns] > 0.6
    network = matched & (rows < cohort.networks)
    figures = {"found": network.sum() / cohort.networks, "spurious": float(scores.shape[1] - matched.sum())}
    if pip is None:
        return figures, None
    chance, real = pip.to_numpy().T[columns[network]], cohort.loadings[rows[network]] != 0
    called = chance > 0.5
    figures["gene recall"] = (called & real).sum() / np.count_nonzero(cohort.loadings[: cohort.networks])
    figures["gene FDR"], figures["claimed FDR"] = (called & ~real).sum() / called.sum(), (1 - chance[called]).mean()
    return figures, (chance.ravel(), real.ravel())


def side_by_side(by_tissue):
    """Individuals x (tissues' genes), standardised, with each missing sample at the mean."""
    joined = pd.concat([table.T for table in by_tissue.values()], axis=1)
    return ((joined - joined.mean()) / joined.std()).fillna(0)


def pca(by_tissue, components):
    from sklearn.decomposition import PCA

    joined = side_by_side(by_tissue)
    return pd.DataFrame(PCA(components, random_state=0).fit_transform(joined.to_numpy()), joined.index)


def fast_ica(by_tissue, components):
    """Independent gene loadings, as in the SDA paper's comparison. The scores are the mixing matrix."""
    from sklearn.decomposition import FastICA

    joined = side_by_side(by_tissue)
    with warnings.catch_warnings(action="ignore"):
        return pd.DataFrame(FastICA(components, random_state=0).fit(joined.to_numpy().T).mixing_, joined.index)


def mofa(by_view, components):
    """mofapy2 with spike-and-slab weights and its "fast" stopping rule: the scores, and each view's weights."""
    from mofapy2.run.entry_point import entry_point

    individuals = pd.concat([table.iloc[:0] for table in by_view.values()]).columns
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        run = entry_point()
        run.set_data_options(scale_views=False)
        run.set_data_matrix([[table.reindex(columns=individuals).to_numpy(float).T] for table in by_view.values()])
        run.set_model_options(factors=components, spikeslab_weights=True, ard_weights=True)
        run.set_train_options(convergence_mode="fast", seed=0, quiet=True)
        run.build()
        run.run()
    expectations = run.model.getExpectations()
    weights = {
        name: pd.DataFrame(own["E"], by_view[name].index) for name, own in zip(by_view, expectations["W"], strict=True)
    }
    return pd.DataFrame(expectations["Z"]["E"], individuals), weights


def mofa_scores(by_view, components):
    return mofa(by_view, components)[0]


if __name__ == "__main__":  # mofapy2 as a whole command: FACTORS FILE...
    mofa({path: pd.read_csv(path, sep="\t", index_col=0) for path in sys.argv[2:]}, int(sys.argv[1]))
