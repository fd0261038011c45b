import numpy as np
import pytest

import bayesfactor as bf
from bayesfactor.cli import main

PEOPLE = ["007", "NA", *(f"p{own}" for own in range(28))]


@pytest.fixture
def run(tmp_path):
    """A tensor and a matrix, saved twice. The second of three components is dead."""
    rng, alive = np.random.default_rng(0), np.array([1, 1e-9, 1])
    for name in ("it5000", "it10000"):
        files = {"A": rng.normal(size=(30, 3)) * alive, "B1": rng.normal(size=(2, 3)), "free_energy": [[-9.0, -8.0]]}
        for number, genes in (("1", 6), ("2", 4)):
            files["S" + number] = rng.random((3, genes)) * alive[:, None]
            files["X" + number] = files["S" + number] * rng.normal(size=(3, genes))
        (tmp_path / "run" / name).mkdir(parents=True)
        for file, values in files.items():
            np.savetxt(tmp_path / "run" / name / file, values)
    return tmp_path / "run", files


def test_the_latest_iteration_is_labelled_and_saved(run, tmp_path):
    folder, files = run
    lists = {"people": PEOPLE, "genes": "abcdef", "proteins": "wxyz", "tissues": ["fat", "skin"]}
    for name, ids in lists.items():
        (tmp_path / name).write_text("\n".join(ids))
    people, genes, proteins, tissues, out = (str(tmp_path / name) for name in (*lists, "out"))
    labels = ["--individuals", people, "--genes", genes, proteins, "--contexts", tissues]
    assert main(["import-sda", str(folder), *labels, "--out", out]) == 0
    fit = bf.load(out)
    assert (list(fit.scores.index), list(fit.components)) == (PEOPLE, ["C1", "C3"])
    np.testing.assert_allclose(fit.scores, files["A"][:, ::2], rtol=1e-6)
    np.testing.assert_allclose(fit.view("data1").context_scores.loc["skin"], files["B1"][1, ::2], rtol=1e-6)
    np.testing.assert_allclose(fit.view("data2").loadings.loc["y"], files["X2"][::2, 2], rtol=1e-6)
    assert set(fit.view("data1").network("C3").index) == set(np.array(list("abcdef"))[files["S1"][2] > 0.5])
    assert fit.summary()[["variance_explained", "log_bayes_factor"]].isna().all(axis=None)
    assert not bf.import_sda(folder / "it5000").scores.equals(bf.import_sda(folder).scores)


def test_faults(run, tmp_path):
    folder, _ = run
    with pytest.raises(bf.InputError, match="29 ids, but the results have 30 individuals"):
        bf.import_sda(folder, individuals=PEOPLE[1:])
    with pytest.raises(bf.InputError, match="2 lists of genes"):
        bf.import_sda(folder, genes=list("abcdef"))
    with pytest.raises(bf.InputError, match="not the SDA program's output"):
        bf.import_sda(tmp_path)
    (folder / "it10000" / "S2").write_text("0.5 0.5\n")
    with pytest.raises(bf.InputError, match="X2"):
        bf.import_sda(folder)


def test_the_programs_own_output_rebuilds_its_input(shared):
    fit, data = bf.import_sda(shared / "sda_binary"), bf.read_expression(shared / "sda_binary" / "simulated.data")
    rebuilt = (fit.scores @ fit.loadings.T).loc[data["sample"].values, data["gene"].values]
    assert np.corrcoef(rebuilt.to_numpy().ravel(), data.values.ravel())[0, 1] > 0.5
    assert (fit.summary()["kind"] == np.where(fit.summary()["size"] > 50, "dense", "sparse")).all()
