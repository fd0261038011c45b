"""The check of an SDA fit."""

import re
import subprocess
import sys

import jax
import numpy as np
import pandas as pd
import pytest

import bayesfactor as bf
from bayesfactor.cli import main
from bayesfactor.diagnostics import alignment, comparison, scope
from bayesfactor.diagnostics.mixing import mixing
from bayesfactor.diagnostics.variational import draw_guide
from bayesfactor.results.sda import SdaFit
from bayesfactor.sda import components
from bayesfactor.sda.moments import residual_moments, sample_moments


def edited(fit):
    return SdaFit({name: group.copy(deep=True) for name, group in fit.groups.items()}, fit.metadata)


def judged(fit, check):
    """The verdicts on `fit` from the draws of `check`."""
    mixed = check.table[["rhat", "ess"]].assign(mixed=True)
    return comparison.verdicts(fit, check.draws, mixed, comparison.pip_table(fit, check.draws))["verdict"]


def test_a_good_fit_agrees(sda_check):
    assert set(sda_check.table["verdict"]) == {"agrees"}
    assert sda_check.table["rhat"].max() < 1.05
    assert (sda_check.pips["sampled"] - sda_check.pips["variational"]).abs().mean() < 0.01
    assert "Nothing is held fixed" in sda_check.notes[0]
    assert not sda_check.predictive[["heavy_tails", "structure_left"]].any(axis=None)


def test_printed_intervals_are_close_to_the_sampled_ones(sda_check):
    widths = sda_check.table[["score_width", "loading_width"]].to_numpy()
    assert ((widths > 0.9) & (widths < 1.15)).all()


def test_a_network_with_the_wrong_genes_is_flagged(sda_fit):
    spoiled = edited(sda_fit)
    for name in ("pip", "loadings", "slab_mean"):
        values = spoiled.parameters[name].to_numpy()
        values[:, 2] = np.roll(values[:, 2], 1)
    table = bf.check(spoiled, chains=2, draws=150, sweeps=3).table
    assert table.index[table["verdict"] == "disagrees"].tolist() == ["C3"]
    assert table.loc["C3", "joining"].split(", ")[0] in sda_fit.network("C3").index


def test_narrow_intervals_and_moved_scores_are_flagged(sda_fit, sda_check):
    spoiled = edited(sda_fit)
    spoiled.groups["components"]["score_sd"][:, 0] /= 2
    spoiled.groups["components"]["scores"][:40, 1] *= -1
    assert judged(spoiled, sda_check).tolist()[:3] == ["overconfident", "disagrees", "agrees"]


def test_chains_that_differ_are_inconclusive(sda_fit, sda_check):
    draws = {name: group.copy(deep=True) for name, group in sda_check.draws.items()}
    draws["draws"]["scores"][0, :, 1] += 0.3
    table = comparison.verdicts(sda_fit, draws, mixing(draws), sda_check.pips)
    assert table["verdict"].tolist()[:3] == ["agrees", "inconclusive", "agrees"]


def test_alignment_undoes_order_sign_and_scale(sda_fit):
    rng, posterior = np.random.default_rng(0), sda_fit.arrays()[1]
    whole = scope.choose(sda_fit, None, rng)
    plain = draw_guide(posterior, whole.genes.values(), (1, 3), rng)
    plain = jax.tree.map(np.array, plain)
    order = rng.permutation(len(whole.components))
    first, second = rng.choice([-3, -0.5, 2], (2, len(order), 1)).astype(np.float32)
    own = plain.views[0]
    own = own._replace(
        loadings=own.loadings[:, :, order] / first / second,
        contexts=(own.contexts[0][:, :, order] * second,),
        slab=own.slab[:, :, order] * (first * second)[:, 0] ** 2,
        rho=own.rho[:, :, order],
        noise=own.noise.copy(),
    )
    moved = plain._replace(scores=plain.scores[:, :, order] * first, views=(own,))
    for draws in (plain, moved):
        alignment.align(draws, posterior, whole)
    jax.tree.map(lambda found, wanted: np.testing.assert_allclose(found, wanted, rtol=1e-4), moved, plain)


def test_held_components_leave_the_same_residuals(sda_fit):
    views, posterior = sda_fit.arrays()
    genes, chosen = np.arange(0, 500, 3), np.array([1, 3])
    (target,) = scope.targets(views, posterior, scope.Scope(chosen, {"expression": genes}, "")).values()

    @jax.jit
    def squares(view, scores, own):
        return residual_moments(view, sample_moments(view, scores, own.contexts), own.loadings)[1]

    part = components.take(posterior, chosen)
    own = part.views[0]._replace(loadings=jax.tree.map(lambda array: array[:, genes], part.views[0].loadings))
    whole = squares(views["expression"], posterior.scores, posterior.views[0])
    np.testing.assert_allclose(squares(target.view, part.scores, own), np.asarray(whole)[:, genes], rtol=1e-3)
    np.testing.assert_allclose(target.outside + own.loadings.pip.sum(1), sda_fit.pip.sum().iloc[chosen], rtol=1e-4)


@pytest.fixture(scope="module")
def linked_fit():
    """Every variant at once: tissue x time, guided by gene sets, and linked to a matrix that lacks some individuals."""
    shared = {"networks": 3, "confounders": 0, "effect": 1, "network_sizes": (15, 25)}
    first = bf.datasets.simulate_cohort(60, 200, 2, times=(0, 1), missing=0.1, **shared)
    second = bf.datasets.simulate_cohort(60, 80, 1, scores=first.scores, gene_prefix="protein", seed=1, **shared)
    views = {"protein": second.tables()["tissue1"].iloc[:, 5:]}
    with bf.quiet():
        return bf.fit_sda(first.expression, views=views, gene_sets=first.gene_sets(decoys=5))


def test_a_large_fit_is_sampled_in_part_and_says_so(linked_fit, monkeypatch):
    for name, value in {"WHOLE_LOADINGS": 100, "OTHER_GENES": 20, "DEFAULT_COMPONENTS": 2}.items():
        monkeypatch.setattr(scope, name, value)
    check = bf.check(linked_fit, chains=2, draws=200, sweeps=8)
    assert check.table["verdict"].tolist() == ["agrees", "agrees", "not sampled"]
    assert "takes the other 1 component" in check.table.loc["C1", "reason"]
    assert re.search(
        r"Held fixed at the fit: the other 1 component, the other \d+ genes and the gene-set", check.notes[0]
    )
    assert set(linked_fit.view("protein").network("C1").index) <= set(check.pips["gene"])
    assert len(check.context_intervals(view="expression")) == 2 * 4
    with pytest.raises(bf.InputError, match="was not sampled"):
        check.score_draws("C3")
    partial, whole = (
        bf.to_arviz(source, genes=check.pips["gene"].unique(), draws=20, log_likelihood=True).log_likelihood
        for source in (check, linked_fit)
    )
    for name in ("expression", "expression_protein"):
        assert float(partial[name].mean()) == pytest.approx(float(whole[name].mean()), abs=0.01)
    with pytest.raises(bf.InputError, match="whole fit"):
        bf.check(linked_fit.view("protein"))


def test_a_saved_check_reads_back_without_jax_or_arviz(sda_check, tmp_path):
    sda_check.fit.save(tmp_path)
    sda_check.save(tmp_path)
    loaded = bf.diagnostics.load_check(tmp_path)
    assert repr(loaded) == repr(sda_check)
    pd.testing.assert_frame_equal(loaded.pips, sda_check.pips, check_dtype=False)
    np.testing.assert_array_equal(loaded.loading_intervals("C2"), sda_check.loading_intervals("C2"))
    assert loaded.fit.components.equals(sda_check.fit.components)
    code = (
        "import sys, bayesfactor as bf; bf.diagnostics.load_check(sys.argv[1]).score_intervals();"
        "assert not {'jax', 'arviz'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)


def test_the_command_writes_once_and_a_short_run_is_inconclusive(sda_fit, tmp_path, capsys):
    sda_fit.save(tmp_path)
    command = ["check", str(tmp_path), "--draws", "10", "--sweeps", "1"]
    assert main(command) == 0
    assert "6 inconclusive" in capsys.readouterr().out
    assert set(pd.read_csv(tmp_path / "check.tsv", sep="\t")["verdict"]) == {"inconclusive"}
    assert main(command) == 1
    assert "--overwrite" in capsys.readouterr().err


def test_a_fit_with_no_component_gets_the_predictive_check(sda_fit, tmp_path):
    groups = {name: own.isel(component=slice(0), missing_dims="ignore") for name, own in sda_fit.groups.items()}
    bf.check(SdaFit(groups, sda_fit.metadata), out=tmp_path)
    check = bf.diagnostics.load_check(tmp_path)
    assert "no component" in repr(check)
    assert check.predictive["structure_left"].all()  # the planted components are all still there


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"components": ["C99"]}, "no component 'C99'"),
        ({"components": []}, "at least one"),
        ({"chains": 1}, "chains must be"),
        ({"draws": 2.5}, "draws must be"),
        ({"draws": 10**9}, "memory"),
    ],
)
def test_bad_options_are_refused(sda_fit, options, message):
    with pytest.raises(bf.InputError, match=message):
        bf.check(sda_fit, **options)
