from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesfactor as bf
from bayesfactor.results import folder
from bayesfactor.results.sda import SdaFit

FORMATS = Path(__file__).with_name("formats")
AWKWARD = ["007", "1e5", "20_4_c", "NA", "Ünï 遺伝子", "x" * 200, "=1+1", "a/b"]
IDS = st.lists(st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1), min_size=8, max_size=8, unique=True)


@settings(max_examples=5, deadline=None, derandomize=True)
@given(IDS | st.just(AWKWARD))
def test_a_fit_survives_saving_whole(sda_fit, tmp_path_factory, ids):
    def renamed(group):
        names = {axis: [*ids, *group.indexes[axis][8:]] for axis in ("gene", "individual") if axis in group.indexes}
        return group.assign_coords({axis: np.array(own, object) for axis, own in names.items()})

    fit, path = (
        SdaFit({key: renamed(group) for key, group in sda_fit.groups.items()}, sda_fit.metadata),
        tmp_path_factory.mktemp("fit"),
    )
    fit.save(path)
    loaded = bf.load(path)
    assert loaded.metadata == fit.metadata
    assert loaded.groups.keys() == fit.groups.keys()
    for key, group in fit.groups.items():
        xr.testing.assert_identical(loaded.groups[key], group)


def test_a_result_is_replaced_only_when_asked_and_leaves_nothing_stale(sda_fit, tmp_path):
    groups = {key.replace("expression", "rna"): group for key, group in sda_fit.groups.items()}
    SdaFit(groups, sda_fit.metadata | {"views": ["rna"]}).save(tmp_path)
    for name in ("report.html", "associations.tsv", "loadings.mine.tsv"):
        (tmp_path / name).write_text("old")
    with pytest.raises(bf.InputError, match="already holds a result"):
        sda_fit.save(tmp_path)
    sda_fit.save(tmp_path, overwrite=True)
    assert {path.name for path in tmp_path.iterdir()} == {"fit.nc", "loadings.mine.tsv", *sda_fit.tables()}


def test_a_failed_write_leaves_the_old_result(sda_fit, tmp_path, monkeypatch):
    def full_disk(path, *_):
        path.write_text("half")
        raise OSError("No space left on device")

    sda_fit.save(tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(folder, "write_groups", full_disk)
    with pytest.raises(OSError, match="No space"):
        sda_fit.save(tmp_path, overwrite=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_missing_newer_and_truncated_files_are_named(sda_fit, tmp_path):
    with pytest.raises(bf.InputError, match=r"no fit\.nc"):
        bf.load(tmp_path)
    sda_fit.save(tmp_path)
    with h5py.File(tmp_path / "fit.nc", "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(bf.InputError, match="format version 99"):
        bf.load(tmp_path)
    (tmp_path / "fit.nc").write_bytes((tmp_path / "fit.nc").read_bytes()[:50_000])
    with pytest.raises(bf.InputError, match="truncated"):
        bf.load(tmp_path)


@pytest.mark.parametrize("model", ["sda", "plier"])
def test_format_version_1_opens_whole(model):
    """These files were saved by the first release, and must never be regenerated."""
    saved, fit = FORMATS / "1" / model, bf.load(FORMATS / "1" / model)
    tables = fit.tables()
    for path in saved.glob("*.tsv"):
        expected = pd.read_csv(path, sep="\t", index_col=0).select_dtypes("number").dropna(axis=1, how="all")
        np.testing.assert_allclose(tables[path.name][expected.columns], expected, rtol=1e-4, atol=1e-6)
    new = pd.read_csv(FORMATS / "1/expression.tsv", sep="\t", index_col=0)
    assert fit.project({"a": new} if model == "sda" else new).corrwith(fit.scores).min() > 0.9
