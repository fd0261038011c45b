import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from bayesfactor.errors import InputError
from bayesfactor.io.expression import read_expression
from bayesfactor.messages import recording

IDS = [f"ENSG0000000000{own}" for own in range(4)]
SYMBOLS = ["AAA", "BBB", "CCC", "DDD"]
TABLE = pd.DataFrame(np.arange(1.0, 13).reshape(4, 3), SYMBOLS, ["x", "y", "z"])
VERSIONED = TABLE.set_axis([f"{gene}.7" for gene in IDS])


def assert_holds(data, table):
    assert (list(data["gene"].values), list(data["sample"].values)) == (list(table.index), list(table.columns))
    np.testing.assert_array_equal(data.values.T, table.to_numpy(np.float32), strict=True)


def with_columns(table, **columns):
    return pd.concat([pd.DataFrame(columns, table.index), table], axis=1)


def test_gct(tmp_path):
    body = with_columns(VERSIONED, Description=SYMBOLS).to_csv(sep="\t", index_label="Name")
    (tmp_path / "a.gct").write_text("#1.2\n4\t3\n" + body)
    (tmp_path / "b.gct").write_text("#1.3\n4\t3\t1\t1\n" + body.replace("\n", "\nsex\tna\tF\tM\tF\n", 1))
    for path in tmp_path.iterdir():
        assert_holds(read_expression(path), VERSIONED)
        assert_holds(read_expression(path, gene_map="description"), TABLE)
        assert_holds(read_expression(path, known_genes=SYMBOLS[:2]), TABLE)
        assert_holds(read_expression(path, known_genes=IDS[:2]), TABLE.set_axis(IDS))


@pytest.mark.parametrize("extra", [{}, {"gid": [1, 1, 2, 2], "strand": "+"}], ids=["tensorQTL", "QTLtools"])
def test_phenotype_bed(tmp_path, extra):
    columns = {"#chr": [1, 1, 2, "X"], "start": 10, "end": 11, "phenotype_id": SYMBOLS, **extra}
    with_columns(TABLE, **columns).to_csv(tmp_path / "a.bed.gz", sep="\t", index=False)
    assert_holds(read_expression(tmp_path / "a.bed.gz"), TABLE)


def test_feature_counts(tmp_path):
    table = TABLE.rename(columns="bams/{}.bam".format)
    table = with_columns(table, Chr="1;1", Start=["1;5", 7, 8, 9], End="3;9", Strand="+;+", Length=700)
    text = '# Program:featureCounts v2.0.1; Command:"featureCounts" "-a" "a.gtf"\n'
    (tmp_path / "counts.txt").write_text(text + table.to_csv(sep="\t", index_label="Geneid"))
    assert_holds(read_expression(tmp_path / "counts.txt"), TABLE)
    for ids in (TABLE.columns, table.columns[5:]):
        sheet = pd.DataFrame({"donor": list("abc")}, ids)
        data = read_expression(tmp_path / "counts.txt", samples=sheet, individual="donor")
        assert list(data["individual"].values) == list("abc")


def test_numeric_annotation_is_no_sample():
    assert_holds(read_expression(with_columns(TABLE, entrez_id=7).assign(Length=900, note="a b")), TABLE)


def test_unassigned_reads_are_not_genes():
    assert_holds(read_expression(pd.concat([TABLE, TABLE[:2].set_axis(["__no_feature", "N_unmapped"])])), TABLE)


@pytest.mark.parametrize(
    "hint",
    [
        {"known_genes": ["AAA", "CCC", "other"]},
        {"known_samples": ["x", "y"]},
        {"samples": pd.DataFrame({"age": 1}, ["z", "y", "x"])},
    ],
)
def test_known_ids_tell_the_orientation(hint):
    assert_holds(read_expression(TABLE.T, **hint), TABLE)
    assert_holds(read_expression(TABLE, **hint), TABLE)


def test_other_signs_of_the_orientation():
    assert_holds(read_expression(TABLE.T, orientation="samples-in-rows"), TABLE)
    assert_holds(read_expression(TABLE.T.rename_axis("Sample ID")), TABLE)
    assert_holds(read_expression(VERSIONED.T), VERSIONED)
    both = read_expression({"a": TABLE.T, "b": TABLE})
    np.testing.assert_array_equal(both[:3], both[3:])
    wide = pd.DataFrame(np.ones((5, 600))).add_prefix("q")
    with pytest.raises(InputError, match="--orientation"):
        read_expression(wide)
    assert read_expression(wide, orientation="genes-in-rows").shape == (600, 5)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.permutations(SYMBOLS), st.permutations("xyz"), st.integers(3, 4)), min_size=2, max_size=3))
def test_contexts_are_matched_by_id(shuffles):
    tables = {
        f"t{own}": TABLE.loc[genes[:size], people[: size - 1]] + own
        for own, (genes, people, size) in enumerate(shuffles)
    }
    data = read_expression(tables)
    for name, table in tables.items():
        own = data[data["context1"] == name].swap_dims(sample="individual").to_pandas().T.dropna()
        np.testing.assert_array_equal(own.loc[table.index, table.columns], table)
        assert own.shape == table.shape


def test_sample_sheet(tmp_path):
    (tmp_path / "s.csv").write_text("Donor,Tissue,hour,run\n007,skin,2,z\n007,liver,1,x\n8,liver,1,y\n9,skin,1,w\n")
    data = read_expression(TABLE, samples=tmp_path / "s.csv", individual="donor", context=["tissue", "hour"])
    assert_holds(data, TABLE)
    assert list(data["individual"].values) == ["007", "8", "007"]
    assert (list(data["context2"].values), data["context2"].attrs) == (["1", "1", "2"], {"axis": "hour"})


def test_a_sheet_links_files_whose_samples_have_their_own_ids():
    sheet = pd.DataFrame({"donor": list("abccba")}, list("xyzXYZ"))
    data = read_expression({"a": TABLE, "b": TABLE.rename(columns=str.upper)}, samples=sheet, individual="donor")
    assert data["individual"].to_series().to_dict() == sheet["donor"].to_dict()


@pytest.mark.parametrize(
    ("donors", "tissues", "ids", "message"),
    [
        ("abc", "sss", "xyw", "lacks these samples of The table: z"),
        ("abc", "sss", "xyy", "repeats these sample ids: y"),
        ("aac", "sss", "xyz", "The samples x, y are all a in s"),
        (["a", None, "c"], "sss", "xyz", "have no donor: y"),
        ("abc", ["skin", "Skin", "skin"], "xyz", "both 'skin' and 'Skin'"),
    ],
)
def test_faults_in_a_sheet(donors, tissues, ids, message):
    sheet = pd.DataFrame({"donor": list(donors), "tissue": list(tissues)}, list(ids))
    with pytest.raises(InputError, match=message):
        read_expression(TABLE, samples=sheet, individual="donor", context="tissue")


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (TABLE.set_axis(["x", "y", "x"], axis=1), {}, "repeats these sample ids: x"),
        (TABLE, {"context": "tissue"}, "--samples"),
        (TABLE, {"samples": TABLE.T.add_prefix("_"), "context": "tissue"}, "no column 'tissue'. Its columns are _AAA"),
        ({"a": TABLE, "b": VERSIONED}, {}, "a shares no gene .* AAA.* ENSG"),
        (TABLE, {"gene_map": {"p": "q"}}, "The data have AAA.* the map has p"),
        (TABLE, {"gene_map": "symbol"}, "neither a file nor a column"),
        (TABLE, {"layer": "counts"}, "Only AnnData"),
        (np.array([[1, np.inf]]), {}, "row gene1, column sample2"),
        (np.ones(3), {}, "genes x samples"),
        ({}, {}, "at least one"),
        (TABLE.melt(var_name="sample", ignore_index=False), {}, "Pivot"),
    ],
)
def test_faults(source, options, message):
    with pytest.raises(InputError, match=message):
        read_expression(source, **options)


def test_gene_maps(tmp_path):
    pairs = list(zip(IDS, SYMBOLS, strict=True))
    record = 'chr1\tx\t{}\t1\t2\t.\t+\t.\tgene_id "{}.2"; gene_name "{}";\n'
    (tmp_path / "a.gtf").write_text("".join(record.format(kind, *pair) for pair in pairs for kind in ("gene", "exon")))
    (tmp_path / "bare.tsv").write_text("".join(f"{old}\t{new}\n" for old, new in pairs))
    (tmp_path / "reversed.csv").write_text("symbol,id\n" + "".join(f"{new},{old}\n" for old, new in pairs))
    for gene_map in (*tmp_path.iterdir(), dict(pairs), pd.Series(dict(pairs)), pd.DataFrame(pairs)):
        assert_holds(read_expression(VERSIONED, gene_map=gene_map), TABLE)
    assert_holds(read_expression(read_expression(VERSIONED), gene_map=dict(pairs)), TABLE)


def test_orthologues_and_repeats():
    orthologues = pd.DataFrame([("AAA", "one"), ("BBB", "one"), ("CCC", "two"), ("CCC", "three")])
    with recording() as notes:
        assert_holds(read_expression(TABLE, gene_map=orthologues), TABLE[1:].rename({"BBB": "one"}))
    assert "Mapped 2 of 4" in notes[1]
    assert "highest on average: one" in notes[2]
    assert_holds(read_expression(pd.concat([TABLE - 1, TABLE, TABLE - 2])), TABLE)


def test_versions_are_reconciled():
    other = TABLE.set_axis([f"{gene}.12" for gene in IDS])
    assert list(read_expression({"a": VERSIONED, "b": other})["gene"].values) == IDS
    assert_holds(read_expression(VERSIONED, known_genes=other.index), other)
    clones = TABLE.set_axis(["AC0001.1", "AC0001.2", "CCC", "DDD"])
    assert_holds(read_expression(clones, known_genes=["AC0001", "CCC"]), clones)


def test_arrays_and_xarray():
    numbered = TABLE.set_axis([f"gene{own}" for own in "1234"]).set_axis([f"sample{own}" for own in "123"], axis=1)
    assert_holds(read_expression(TABLE.to_numpy()), numbered)
    assert_holds(read_expression(sparse.csr_array(TABLE.to_numpy().T), orientation="samples-in-rows"), numbered)
    assert_holds(read_expression(TABLE.rename_axis("name").reset_index()), TABLE)
    assert_holds(read_expression(xr.DataArray(TABLE.T, dims=("donor", "genes"))), TABLE)
    tensor = np.stack([TABLE.T, TABLE.T + 100], axis=2)
    tensor[0, :, 1] = np.nan
    coordinates = {"individual": TABLE.columns, "gene": SYMBOLS, "tissue": ["a", "b"]}
    labelled = read_expression(xr.DataArray(tensor, coordinates).transpose("gene", "tissue", "individual"))
    xr.testing.assert_identical(labelled, read_expression({"a": TABLE, "b": TABLE[["y", "z"]] + 100}))
    np.testing.assert_array_equal(read_expression(tensor), labelled)


def test_the_original_programs_input(tmp_path):
    values = np.random.default_rng(0).normal(size=(6, 4)).astype(np.float32)
    np.savetxt(tmp_path / "bare.txt", values)
    np.testing.assert_array_equal(read_expression(tmp_path / "bare.txt"), values)
    data = read_expression(tmp_path / "bare.txt", n_individuals=3)
    np.testing.assert_array_equal(data, values)
    assert data["sample"].values[4] == "individual2:tissue2"
    with pytest.raises(InputError, match="not blocks of 4"):
        read_expression(tmp_path / "bare.txt", n_individuals=4)


@pytest.fixture(scope="module")
def cells():
    anndata, rng = pytest.importorskip("anndata"), np.random.default_rng(0)
    obs = pd.DataFrame({"donor": rng.choice(["007", "8"], 200), "kind": rng.choice(["B", "T"], 200)}).rename(str)
    obs.loc["0", "kind"] = "rare"
    counts = sparse.csr_matrix(rng.poisson(1, (200, 4)))
    var = pd.DataFrame({"symbol": SYMBOLS}, IDS)
    return anndata.AnnData(counts.log1p(), obs.astype("category"), var, layers={"counts": counts})


@pytest.mark.parametrize(("layer", "pool"), [(None, "sum"), ("X", "mean")])
def test_pseudobulk(cells, tmp_path, layer, pool):
    cells.write_h5ad(tmp_path / "cells.h5ad")
    expected = (
        cells.to_df(None if layer else "counts")[1:].groupby(cells.obs[1:].astype(str).agg(":".join, axis=1)).agg(pool)
    )
    for source in (cells, tmp_path / "cells.h5ad"):
        data = read_expression(source, individual="donor", context="kind", layer=layer, known_genes=SYMBOLS)
        assert list(data["gene"].values) == SYMBOLS
        np.testing.assert_allclose(data.to_pandas().sort_index(), expected, rtol=1e-5)


def test_anndata_without_pooling(cells):
    assert_holds(read_expression(cells), cells.to_df("counts").T)
    with pytest.raises(InputError, match=r"no layer 'spliced'\. It has X, counts"):
        read_expression(cells, layer="spliced")
    with pytest.raises(InputError, match="--pseudobulk"):
        read_expression(cells, individual="donor", pseudobulk=False)
