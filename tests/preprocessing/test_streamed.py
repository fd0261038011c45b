from types import SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import psutil
import pytest
from scipy import sparse

import bayesfactor as bf
from bayesfactor.io import stream
from bayesfactor.preprocessing import streamed

anndata, zarr = pytest.importorskip("anndata"), pytest.importorskip("zarr")
pytestmark = pytest.mark.filterwarnings("ignore:::anndata", "ignore:::zarr", "ignore:.*names are not unique")


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(stream, "BLOCK_VALUES", 9000)


@pytest.fixture(scope="module")
def truth():
    return bf.datasets.simulate_pathways(200, 300, 40, planted=3, confounders=1, seed=2)


def untidy(truth, counts):
    """A repeated gene, a constant one, an empty sample, and for log values a large mean and some gaps."""
    table = np.rint(2 ** (truth.expression / 2 + np.linspace(-1, 3, 200))) if counts else truth.expression + 1000
    table = pd.concat([table.iloc[[5]] * (2 if counts else 1.001), table]).astype(np.float32)
    table.iloc[20] = 1
    table.iloc[:, 31] = 0
    if not counts:
        table.iloc[40:50, 60:90] = np.nan
    return table


def write(table, path, form):
    if form in ("dense", "csr", "csc", "layer"):
        values = table.T.to_numpy()
        values = {"csr": sparse.csr_matrix, "csc": sparse.csc_matrix}.get(form, np.asarray)(values)
        axes = {"obs": pd.DataFrame(index=list(table.columns)), "var": pd.DataFrame(index=list(table.index))}
        data = anndata.AnnData(-values if form == "layer" else values, **axes)
        if form == "layer":
            data.layers["counts"] = values
        return data.write_zarr(path) if path.suffix == ".zarr" else data.write_h5ad(path)
    if form == "archs4":
        with h5py.File(path, "w") as root:
            root.create_dataset("data/expression", data=table.to_numpy(), chunks=(50, 70), compression="gzip")
            root["meta/genes/ensembl_gene"] = [f"ENSG{index:011d}" for index in range(len(table))]
            root["meta/genes/symbol"] = list(table.index)
            root["meta/samples/about"] = [f"title {index}" for index in range(table.shape[1])]
            root["meta/samples/geo_accession"] = list(table.columns)
        return None
    root = zarr.open_group(path, mode="w")
    root["values"], root["rows"], root["columns"] = table.T.to_numpy(), *(np.array(own, str) for own in table.T.axes)


def prepared(source, truth, **options):
    arguments = {"normalize": "standardize", "scale": "auto", "covariates": None, "reading": None} | options
    return streamed.prepare_blocks(source, known_genes=truth.expression.index, **arguments)


@pytest.mark.parametrize(
    ("name", "form", "counts"),
    [
        ("a.h5ad", "dense", False),
        ("a.h5ad", "csr", True),
        ("a.h5ad", "csc", True),
        ("a.h5ad", "layer", True),
        ("a.zarr", "csr", False),
        ("a.h5", "archs4", True),
        ("a.zarr", "plain", False),
    ],
)
def test_a_file_is_prepared_as_its_table_is(truth, tmp_path, name, form, counts):
    table = untidy(truth, counts)
    write(table, tmp_path / name, form)
    expected = prepared(table, truth).prepared
    assert bool(expected["depth_slope"].any()) == counts
    for streaming in (True, False):
        blocks = prepared(tmp_path / name, truth, stream=streaming)
        assert ("expression" in blocks.prepared) != streaming and bool(blocks.prepared["is_counts"]) == counts
        values = pd.DataFrame(
            np.concatenate(list(blocks.read())), *(blocks.prepared[own] for own in ("sample", "gene"))
        )
        assert values.shape == expected["expression"].shape == (199, 299)
        np.testing.assert_allclose(values.loc[expected["sample"], expected["gene"]], expected["expression"], atol=2e-3)


def test_a_large_file_streams_to_the_same_fit_and_projects(truth, tmp_path, monkeypatch):
    write(truth.expression, tmp_path / "a.h5ad", "dense")
    held = bf.fit_plier(tmp_path / "a.h5ad", truth.gene_sets, components=5)
    monkeypatch.setattr(streamed, "LARGE", 1000)
    bf.fit_plier(tmp_path / "a.h5ad", truth.gene_sets, components=5, out=tmp_path / "fit")
    fit = bf.load(tmp_path / "fit")
    assert "expression" in held.prepared and "expression" not in fit.prepared
    np.testing.assert_allclose(fit.loadings, held.loadings, atol=1e-3)
    assert list(fit.gene_sets["gene_set"]) == list(held.gene_sets["gene_set"])
    for source, within in ((truth.expression, False), (tmp_path / "a.h5ad", False), (tmp_path / "a.h5ad", True)):
        np.testing.assert_allclose(fit.project(source, within_cohort=within), held.scores, atol=1e-3)
    with pytest.raises(bf.InputError, match="holds no expression"):
        fit.numpyro()


def test_a_file_too_large_to_hold_is_refused_before_it_is_read(truth, tmp_path, monkeypatch):
    write(truth.expression, tmp_path / "huge.h5", "archs4")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1000))
    with pytest.raises(bf.InputError, match="Leave out --no-stream"):
        prepared(tmp_path / "huge.h5", truth, stream=False)


def test_what_cannot_be_streamed_is_explained(truth, tmp_path):
    with pytest.raises(bf.InputError, match="Only a file"):
        prepared(truth.expression, truth, stream=True)
    with pytest.raises(bf.InputError, match="--normalize quantile"):
        prepared(tmp_path / "a.h5ad", truth, stream=True, normalize="quantile")
    (tmp_path / "cut.h5").write_bytes(b"not HDF5")
    with pytest.raises(bf.InputError, match=r"cut\.h5"):
        prepared(tmp_path / "cut.h5", truth)
    with h5py.File(tmp_path / "bare.h5", "w") as root:
        root["first"], root["second"] = np.ones((2, 4, 3))
    with pytest.raises(bf.InputError, match="It has first, second"):
        prepared(tmp_path / "bare.h5", truth)
    with pytest.raises(bf.InputError, match="text ids for each axis"):
        prepared(tmp_path / "bare.h5", truth, reading={"layer": "first"})
    write(truth.expression.replace(truth.expression.iloc[3, 150], np.inf), tmp_path / "a.h5ad", "dense")
    with pytest.raises(bf.InputError, match="gene4 in sample151 is infinite"):
        prepared(tmp_path / "a.h5ad", truth, stream=True)
