from io import StringIO

import numpy as np
import pandas as pd
import pytest

import bayesfactor as bf
from bayesfactor.cli import main


def read(source):
    return pd.read_csv(source, sep="\t", index_col=0)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, truth = tmp_path_factory.mktemp("plier"), bf.datasets.simulate_pathways(seed=1)
    truth.expression.to_csv(folder / "data.tsv", sep="\t")
    (folder / "sets.gmt").write_text("".join("\t".join([k, "", *v]) + "\n" for k, v in truth.gene_sets.items()))
    (folder / "costs.tsv").write_text("gene_set\tpenalty\nset1\t2\n")
    inputs = [folder / "data.tsv", "--gene-sets", folder / "sets.gmt", "--set-penalties", folder / "costs.tsv"]
    assert main(["plier", *map(str, inputs), "--components", "10", "--out", str(folder / "fit")]) == 0
    return folder


@pytest.fixture
def run(files, monkeypatch, capsys):
    monkeypatch.chdir(files)

    def run(command, code=0):
        assert main(command.split()) == code
        return capsys.readouterr()

    return run


def test_the_folder_holds_every_table(files):
    tables = ["scores", "loadings", "components", "gene_sets", "networks", "markers", "gene_set_overlap"]
    assert all(len(read(files / "fit" / f"{name}.tsv")) for name in tables)
    assert read(files / "fit/components.tsv")["confident"].sum() == 6
    assert bf.load(files / "fit").groups["sets"]["penalty"].sel(gene_set="set1") == 2


def test_project_returns_the_scores_and_replaces_nothing_unasked(run):
    assert "100.0%" in run("project fit data.tsv --out new.tsv").err
    np.testing.assert_allclose(read("new.tsv"), read("fit/scores.tsv"), atol=1e-4)
    assert "exists already" in run("project fit data.tsv --out new.tsv", 1).err
    assert "within the new samples" in run("project fit data.tsv --out new.tsv --overwrite --within-cohort").err


def test_project_takes_an_sda_fit_and_refuses_the_other_models_options(run, sda_fit, cohort):
    sda_fit.save("sda")
    cohort.tables()["blood"].to_csv("blood.tsv", sep="\t")
    run("project sda blood=blood.tsv --out blood_scores.tsv")
    np.testing.assert_allclose(read("blood_scores.tsv"), sda_fit.project({"blood": "blood.tsv"}), atol=1e-4)
    assert "is for PLIER fits" in run("project sda blood=blood.tsv --out x.tsv --min-coverage 0", 1).err
    assert "is for SDA fits" in run("project fit --view protein=data.tsv --out x.tsv", 1).err


def test_choose_test_import_and_match(run):
    assert run("choose-k data.tsv --gene-sets sets.gmt --method sweep --candidates 3 10 --out k.tsv").out == "10\n"
    assert list(read("k.tsv").index) == [3, 10]
    component, row = next(read("fit/components.tsv").query("confident").iterrows())
    tests = read(StringIO(run(f"test-sets fit --gene-sets sets.gmt --components {component}").out))
    assert tests["gene_set"].iloc[0] == row["best_gene_set"]
    run("import-loadings fit/loadings.tsv --out published")
    pairs = read(StringIO(run("match fit published").out))
    assert list(pairs["match"]) == list(pairs.index)
