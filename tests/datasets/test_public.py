import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

import bayesfactor as bf
from bayesfactor.datasets import public


@pytest.fixture
def reference(shared, monkeypatch):
    monkeypatch.setenv("BAYESFACTOR_DATA", str(shared / "upstream"))
    return lambda name: pd.read_csv(shared / f"{name}.tsv.gz", sep="\t", index_col=0)


def assert_same(table, expected):
    assert list(table.index) == list(expected.index)
    assert list(table.columns) == list(expected.columns)
    np.testing.assert_allclose(table, expected, rtol=1e-5, atol=1e-5)


def test_yeast_matches_the_reference_tables(reference):
    data = bf.datasets.yeast()
    assert_same(data.expression["ethanol"], reference("yeast/expr_ethanol"))
    assert_same(data.genotypes, reference("yeast/genotypes"))
    assert_same(data.markers, reference("yeast/markers"))
    assert (data.genes["start"] <= data.genes["end"]).all()


def test_whole_blood_matches_the_reference_tables(reference, shared):
    data = bf.datasets.whole_blood()
    assert_same(data.expression, reference("whole_blood/expression"))
    assert_same(data.proportions, reference("whole_blood/cytof"))
    markers = bf.read_gene_sets(shared / "whole_blood/blood_markers.gmt")
    assert {name: set(genes) for name, genes in data.markers.items()} == {
        name: set(genes) for name, genes in markers.items()
    }


def test_breast_cancer_matches_the_reference_tables(reference):
    data = bf.datasets.breast_cancer()
    for view, table in data.views.items():
        assert_same(table, reference(f"breast_cancer/{view}"))
    assert data.samples.to_dict() == reference("breast_cancer/samples").to_dict()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server that holds one file, and an empty cache."""
    (tmp_path / "owner/data").mkdir(parents=True)
    (tmp_path / "owner/data/file.rda").write_bytes(b"content")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as host:
        threading.Thread(target=host.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(public, "HOST", f"http://127.0.0.1:{host.server_port}")
        monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("BAYESFACTOR_DATA", raising=False)
        yield tmp_path
        host.shutdown()


def test_a_download_is_cached(server, monkeypatch):
    monkeypatch.setitem(public.FILES, "file.rda", ("owner", hashlib.sha256(b"content").hexdigest()))
    assert public.fetch("file.rda").read_bytes() == b"content"
    (server / "owner/data/file.rda").unlink()
    assert public.fetch("file.rda").read_bytes() == b"content"


def test_a_changed_file_is_refused(server, monkeypatch):
    monkeypatch.setitem(public.FILES, "file.rda", ("owner", "0" * 64))
    with pytest.raises(bf.InputError, match="Cannot download"):
        public.fetch("file.rda")
    monkeypatch.setenv("BAYESFACTOR_DATA", str(server / "owner/data"))
    with pytest.raises(bf.InputError, match="checksum"):
        public.fetch("file.rda")
