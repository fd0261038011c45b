import numpy as np
import pandas as pd
import pytest

import bayesfactor as bf
from tests.truth import match


def test_four_way_from_a_sample_sheet():
    cohort = bf.datasets.simulate_cohort(60, 200, 3, times=[0, 2, 10], networks=3, confounders=0, effect=1, missing=0.4)
    data = cohort.expression.isel(sample=np.random.default_rng(0).permutation(cohort.expression.sizes["sample"]))
    sheet = pd.DataFrame(
        {"donor": data["individual"], "organ": data["context1"], "hours": data["context2"]}, data["sample"].to_numpy()
    )
    read = bf.read_expression(data.to_pandas().T, samples=sheet, individual="donor", context=["organ", "hours"])
    fit = bf.fit_sda(read, normalize="standardize", runs=2)
    matched = match(cohort.scores, fit.scores)
    assert list(fit.parameters.indexes["context2"]) == ["0", "2", "10"]
    assert len(fit.components) == 3
    assert matched["r"].min() > 0.9
    assert match(cohort.context_scores, fit.context_scores)["r"].min() > 0.98
    assert fit.project(read).corrwith(fit.scores).min() > 0.999


def test_linked_views_share_scores_and_predict_each_other(tmp_path):
    options = {"confounders": 0, "effect": 1, "network_sizes": (15, 25)}
    rna = bf.datasets.simulate_cohort(100, 200, 2, networks=3, **options)
    protein = bf.datasets.simulate_cohort(
        100, 80, 1, networks=3, scores=rna.scores.iloc[:, :2], gene_prefix="p", seed=1, **options
    )
    table = protein.tables()["tissue1"]
    bf.fit_sda(views={"rna": rna.expression, "protein": table.iloc[:, :19:-1]}, normalize="standardize", out=tmp_path)
    fit = bf.load(tmp_path)
    matched = match(rna.scores, fit.scores)["component"]
    assert list(fit.summary().loc[matched, "active_views"]) == ["rna, protein", "rna, protein", "rna"]
    assert sorted(fit.summary()["active_views"].drop(matched)) == ["protein"]
    assert {"loadings.rna.tsv", "pip.protein.tsv"} <= {path.name for path in tmp_path.iterdir()}
    imputed = fit.view("protein").impute()["value"].to_pandas().T
    assert ((imputed - table[imputed.columns]) ** 2).mean(axis=None) < 0.85 * table.var(axis=1).mean()
    assert fit.project(views={"rna": rna.expression}).corrwith(fit.scores)[matched].min() > 0.9
    with pytest.raises(bf.InputError, match="Choose one"):
        _ = fit.pip
    with pytest.raises(bf.InputError, match="shares no individual"):
        bf.fit_sda(views={"rna": rna.expression, "protein": table.add_prefix("X")})


def test_gene_sets_raise_recall_and_are_validated():
    cohort = bf.datasets.simulate_cohort(
        150, 1000, networks=4, confounders=0, network_sizes=(60, 90), effect=0.3, seed=5
    )
    sets = cohort.gene_sets()

    def recall(fit):
        called = fit.pip[match(cohort.scores, fit.scores)["component"]].to_numpy() > 0.5
        return called[cohort.loadings.to_numpy() != 0].mean()

    guided = bf.fit_sda(cohort.expression, gene_sets=sets, runs=2)
    assert recall(guided) > 1.05 * recall(bf.fit_sda(cohort.expression))
    matched = match(cohort.scores, guided.scores)["component"]
    assert list(guided.summary().loc[matched, "best_gene_set"]) == [f"{name}_set" for name in matched.index]
    assert guided.gene_sets["p"].median() < 0.05

    genes = cohort.loadings.index
    rename = dict(zip(genes, np.random.default_rng(0).permutation(genes), strict=True))
    shuffled = bf.fit_sda(cohort.expression, gene_sets={name: map(rename.get, own) for name, own in sets.items()})
    assert not shuffled.summary()["confident"].any()


def test_a_covariate_takes_its_component_away(cohort):
    known = pd.DataFrame({"batch": np.arange(150) % 3, "age": cohort.scores["network1"]}).astype({"batch": "category"})
    fit = bf.fit_sda(cohort.expression, covariates=known)
    assert len(fit.components) == 5
    assert fit.scores.corrwith(cohort.scores["network1"]).abs().max() < 0.2


@pytest.mark.parametrize("shape", [(1, 40, 3), (20, 1, 3), (2, 3, 1)])
def test_tiny_axes_give_a_result(shape):
    fit = bf.fit_sda(bf.datasets.simulate_cohort(*shape, networks=1, confounders=0).expression, components=30)
    assert fit.converged
    assert fit.scores.shape[0] == shape[0]
    assert np.isfinite(fit.loadings).all(axis=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"component": 3}, "Did you mean components"),
        ({"components": 0}, "at least 1"),
        ({"components": 2.5}, "type int"),
        ({"normalize": "rank"}, "one of quantile"),
        ({"runs": 2, "min_runs": 3}, "cannot exceed"),
        ({"components": 10**7}, "GB more memory"),
        ({"devices": 99}, "not 99"),
        ({"views": {"../up": None}}, "file names"),
    ],
)
def test_bad_options_are_named(cohort, options, message):
    with pytest.raises(bf.InputError, match=message):
        bf.fit_sda(cohort.expression, **options)
