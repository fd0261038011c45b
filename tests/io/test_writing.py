import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bayesfactor.io.ids import as_ids
from bayesfactor.io.tables import read_matrix, read_table
from bayesfactor.io.writing import atomically, write_table

AWKWARD = [
    "007",
    "1e5",
    "20_4_c",
    "NA",
    "José",
    "基因",
    "x" * 200,
    "=1+1",
    "'=1",
    "@a",
    "-a",
    "a\tb",
    'a"b',
    "a,b",
    "#a",
]
WORDS = st.text(st.sampled_from([*"aZ09 _.,;'\"=+-@#|é基\t\n"]), min_size=1, max_size=8).map(str.strip).filter(bool)
IDS = st.lists(st.sampled_from(AWKWARD) | WORDS, min_size=1, max_size=6, unique=True)
NUMBERS = st.floats(width=32, allow_infinity=False, allow_subnormal=False, min_value=-(2.0**100), max_value=2.0**100)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(IDS, IDS, st.sampled_from(["t.tsv", "t.csv", "t.tsv.gz"]), st.data())
def test_written_tables_read_back(tmp_path_factory, rows, columns, name, data):
    values = data.draw(arrays(np.float32, (len(rows), len(columns)), elements=NUMBERS | st.just(np.nan)))
    path = tmp_path_factory.getbasetemp() / name
    write_table(pd.DataFrame(values, as_ids(rows, "gene"), columns), path)
    table = read_matrix(path)
    assert (list(table.index), list(table.columns)) == (rows, columns)
    np.testing.assert_allclose(table, values, rtol=6e-6)


def test_no_cell_is_a_formula(tmp_path):
    names = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "'=x", "\t=1"]
    table = pd.DataFrame({"=head": names, "value": -1.5, "strand": "-"}, pd.Index(names, name="@id"))
    write_table(table, tmp_path / "t.tsv")
    with (tmp_path / "t.tsv").open(newline="") as file:
        cells = {cell for row in csv.reader(file, delimiter="\t") for cell in row}
    assert {cell for cell in cells if cell.strip()[0] in "=+-@"} == {"-1.5", "-"}
    assert list(read_table(tmp_path / "t.tsv")["=head"])[:5] == names[:5]


def test_mixed_columns_match_pandas(tmp_path):
    index = pd.MultiIndex.from_arrays([["C1", "C2"], ["a", "b"]], names=["component", "gene"])
    columns = {"p": [1.23456789e-300, np.nan], "n": [1, 123456789], "ok": [True, False], "set": ["x y", None]}
    for keep, table in [(True, pd.DataFrame(columns, index)), (False, pd.DataFrame(columns).iloc[:0])]:
        write_table(table, tmp_path / "t.tsv", index=keep)
        expected = table.to_csv(sep="\t", index=keep, float_format="%.6g", lineterminator="\n")
        assert (tmp_path / "t.tsv").read_text() == expected


def test_positions_keep_every_digit(tmp_path):
    write_table(pd.DataFrame({"pos": [123456789, np.nan]}), tmp_path / "t.tsv")
    assert "123456789" in (tmp_path / "t.tsv").read_text()


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "t").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomically(tmp_path / "t") as temporary:
        temporary.write_text("new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
