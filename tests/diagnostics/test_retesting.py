import numpy as np
import pandas as pd
import pytest

import bayesfactor as bf
from bayesfactor.results.sda import SdaFit


@pytest.fixture(scope="module")
def genotypes(sda_fit):
    """Variants x individuals: the first follows C2 closely, and the rest follow nothing."""
    rng = np.random.default_rng(0)
    dosages = rng.binomial(2, 0.4, (60, len(sda_fit.scores)))
    dosages[0] = np.digitize(sda_fit.scores["C2"] + 0.5 * rng.standard_normal(dosages.shape[1]), [-0.5, 0.8])
    return bf.read_genotypes(pd.DataFrame(dosages, [f"rs{index}" for index in range(60)], sda_fit.scores.index))


@pytest.mark.parametrize("test", ["linear", "spearman"])
def test_a_strong_locus_survives_the_draws(sda_check, genotypes, test):
    scan = bf.scan(sda_check.fit, genotypes, kinship="none", test=test)
    row = bf.diagnostics.retest(sda_check, scan).loc["C2", "rs0"]
    assert np.log(row["p_scores"]) == pytest.approx(np.log(row["p"]), rel=1e-3)
    assert (row["draws"], row["share_significant"]) == ("MCMC", 1)
    assert row["p"] < row["p_median"] < row["p_high"]


def test_uncertain_scores_and_runs_weaken_a_locus(sda_fit, genotypes):
    main, scan = sda_fit.groups["components"], bf.scan(sda_fit, genotypes, kinship="none")
    runs = np.stack([main["scores"], main["scores"], main["scores"][::-1]], axis=2)
    runs = main[[]].assign_coords(main.coords).assign(run_scores=(("individual", "component", "run"), runs))
    groups = {"components": main.assign(score_sd=main["score_sd"] * 0 + 4), "runs": runs.assign_coords(run=[1, 2, 3])}
    row = bf.diagnostics.retest(SdaFit(sda_fit.groups | groups, sda_fit.metadata), scan).loc["C2", "rs0"]
    assert row["draws"] == "variational"
    assert row["share_significant"] < 0.3
    assert (row["runs"], row["runs_significant"]) == (3, 2)


def test_another_fits_scan_is_refused(sda_fit, genotypes):
    with pytest.raises(bf.InputError, match="not of this fit"):
        bf.diagnostics.retest(sda_fit, bf.scan(sda_fit.scores * -1, genotypes, kinship="none"))
