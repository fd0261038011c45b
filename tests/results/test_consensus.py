import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayesfactor as bf
from bayesfactor.results.sda import SdaFit
from bayesfactor.results.sda_groups import with_signs
from tests.truth import match


def test_runs_differ_and_agree_on_what_is_real(cohort, tmp_path):
    bf.fit_sda(cohort.expression, runs=3, out=tmp_path)
    fit = bf.load(tmp_path)
    assert match(cohort.scores, fit.scores)["r"].min() > 0.8
    assert list(fit.summary()["stability"]) == [1] * 6
    assert fit.groups["runs"]["elbo"].to_series().is_unique
    assert fit.best_run.history.iloc[-1] == fit.groups["runs"]["elbo"].max()
    np.testing.assert_allclose(fit.run_scores("C3").mean(axis=1), fit.scores["C3"], atol=1e-5)


def disguised(fit, order, seed):
    """The same fit with fewer components, in another order and with other signs."""
    rng = np.random.default_rng(seed)
    main, view = (fit.groups[key].isel(component=order) for key in ("components", "view.expression"))
    scores, tissues = (xr.DataArray(rng.choice([-1, 1], len(order)).astype("f4"), dims="component") for _ in range(2))
    changed = {
        "components": main.assign(scores=main["scores"] * scores),
        "view.expression": with_signs(view, scores, {"context1": tissues}),
    }
    return SdaFit(fit.groups | changed, fit.metadata)


def test_averaging_keeps_the_product_and_drops_rare_components(sda_fit):
    runs = [
        disguised(sda_fit, order, seed)
        for seed, order in enumerate([[5, 3, 1, 0, 2, 4], [2, 0, 1, 3], [4, 0, 3, 1, 2]])
    ]
    robust = bf.combine(runs)
    for name in ("scores", "loadings", "context_scores", "pip"):
        pd.testing.assert_frame_equal(getattr(robust, name), getattr(sda_fit, name).iloc[:, :5], atol=1e-5)
    assert list(robust.cluster_sizes) == [3, 3, 3, 3, 2, 1]
    assert list(robust.summary()["stability"]) == [1, 1, 1, 1, 2 / 3]
    assert len(bf.combine(runs, min_runs=3).components) == 4


def test_only_different_runs_on_the_same_data_combine(cohort, sda_fit, tmp_path):
    sda_fit.save(tmp_path)
    with pytest.raises(bf.InputError, match="repeats the seed"):
        bf.combine([tmp_path, tmp_path])
    with pytest.raises(bf.InputError, match="other data"):
        bf.combine([sda_fit, bf.fit_sda(-cohort.expression, max_iterations=1)])
