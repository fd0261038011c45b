import warnings

import arviz as az
import matplotlib
import numpy as np
import pytest
from scipy import stats

import bayesfactor as bf

EVERYTHING = {"log_likelihood": True, "posterior_predictive": True, "prior": True}


def test_log_likelihood_is_the_models(sda_check):
    data = bf.to_arviz(sda_check, genes=["gene7", "gene3"], draws=5, log_likelihood=True)
    assert data.log_likelihood["expression"].dims == ("chain", "draw", "sample", "gene")
    point, observed = {"chain": 1, "draw": 2}, sda_check.fit.prepared["expression"].sel(gene="gene3").isel(sample=200)
    where = {"individual": observed["individual"].item(), "context": observed["context1"].item(), "gene": "gene3"}
    drawn = data.posterior.sel(point | where)
    mean = (drawn["scores"] * drawn["context_scores"] * drawn["loadings"]).sum()
    expected = stats.norm(mean, drawn["noise_precision"] ** -0.5).logpdf(observed)
    found = data.log_likelihood["expression"].sel(point).sel(gene="gene3").isel(sample=200)
    assert float(found) == pytest.approx(expected, rel=1e-4)


def test_variational_draws_have_the_fits_moments(sda_fit):
    data = bf.to_arviz(sda_fit, genes=sda_fit.network("C2").index[:8], **EVERYTHING)
    scores, loadings = data.posterior["scores"], data.posterior["loadings"]
    np.testing.assert_allclose(scores.mean(("chain", "draw")).T, sda_fit.scores, atol=0.15)
    np.testing.assert_allclose(scores.std(("chain", "draw")).T, sda_fit.groups["components"]["score_sd"], rtol=0.2)
    np.testing.assert_allclose((loadings != 0).mean(("chain", "draw")).T, sda_fit.pip.loc[loadings.gene], atol=0.07)
    assert float(data.posterior_predictive["expression"].std()) == pytest.approx(1, abs=0.05)
    assert float(data.prior["scores"].std()) == pytest.approx(1, abs=0.02)
    assert float((data.prior["loadings"] != 0).mean()) == pytest.approx(0.05, abs=0.01)
    assert np.isfinite(data.prior_predictive["expression"]).all()


def test_arviz_summarises_compares_and_draws(sda_check):
    matplotlib.use("agg")
    data = bf.to_arviz(sda_check, genes=["gene1"], draws=50, log_likelihood=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        summary, loo = az.summary(data, var_names=["rho"]), az.loo(data)
        az.plot_forest(data, var_names=["rho"], coords={"component": ["C1"]})
        az.plot_trace(data, var_names=["rho"], coords={"component": ["C1"]})
    assert summary.index[0] == "rho[C1]"
    in_sample = float(data.log_likelihood["expression"].mean(("chain", "draw")).sum())
    assert (getattr(loo, "elpd_loo", None) or loo.elpd) == pytest.approx(in_sample, rel=0.02)
    assert len(matplotlib.pyplot.get_fignums()) >= 2
    matplotlib.pyplot.close("all")


def test_plier_converts_with_every_group(plier_check):
    for source in (plier_check, plier_check.fit):
        data = bf.to_arviz(source, genes=plier_check.fit.network("LV1").index[:3], draws=4, **EVERYTHING)
        assert data.posterior.attrs["method"] == "bootstrap"
        assert data.log_likelihood["expression"].shape == data.prior_predictive["expression"].shape == (1, 4, 60, 3)
        assert -1.4 < float(data.log_likelihood["expression"].mean()) < 0
        assert float(data.prior["loadings"].min()) >= 0


@pytest.mark.parametrize(
    ("options", "message"), [({"genes": ["nobody"]}, "nobody"), ({"draws": 10**6, "log_likelihood": True}, "genes=")]
)
def test_bad_requests_are_refused(sda_fit, options, message):
    with pytest.raises(bf.InputError, match=message):
        bf.to_arviz(sda_fit, **options)
