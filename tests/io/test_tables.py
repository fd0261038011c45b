"""Tables as people save them give the clean table's values, or a message that names the cause."""

import bz2
import gzip
import lzma
import unicodedata
import zipfile

import numpy as np
import pandas as pd
import pytest

from bayesfactor.errors import InputError
from bayesfactor.io.tables import read_matrix, read_table, read_variables

MATRIX = "gene\t007\t1e5\tNA\nTP53\t1.5\t-2.25\t3\nNA\t4\t\t6.125\nJosé\t7.5\t8\t-9\n20_4_c\t0\t0.5\t12\n"
VALUES = [[1.5, -2.25, 3], [4, np.nan, 6.125], [7.5, 8, -9], [0, 0.5, 12]]
SHEET = "id\tdonor\tage\tsex\n007\t01\t31.5\tF\n1e5\t02\tNA\tM\nNA\t01\t-4\tF\nJosé\t03\t60.25\tM\n"


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def quoted(separator):
    return each_line(lambda line: separator.join(f'"{cell}"' for cell in line.split("\t")))


FORMS = {
    "plain": lambda text: text,
    "commas": lambda text: text.replace("\t", ","),
    "spaces after commas": lambda text: text.replace("\t", ", "),
    "padded cells": lambda text: text.replace("\t", " \t "),
    "semicolons": lambda text: text.replace("\t", ";"),
    "decimal commas": lambda text: text.replace("\t", ";").replace(".", ","),
    "decimal commas between tabs": lambda text: text.replace(".", ","),
    "quoted decimal commas": lambda text: quoted(",")(text.replace(".", ",")),
    "quotes": quoted("\t"),
    "short header": lambda text: text.split("\t", 1)[1],
    "R's defaults": lambda text: quoted(" ")(text.split("\t", 1)[1]),
    "empty corner": lambda text: "\t" + text.split("\t", 1)[1],
    "byte order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no final newline": str.rstrip,
    "title": lambda text: "Study 12, second batch\n" + text,
    "padded title": lambda text: "Study 12\t\t\t\n\t\t\t\n" + text,
    "title above a short header": lambda text: "Study 12\n" + text.split("\t", 1)[1],
    "export details": lambda text: "Exported\t2024-01-31\nBy\tpipeline\n\n" + text,
    "comments": lambda text: '# made with "a", b\n## v2\n' + text,
    "many comments": lambda text: "# a comment\n" * 300 + text,
    "GEO series matrix": lambda text: (
        f'!Sample_title\t"a b"\tc\td\n!series_matrix_table_begin\n{text}!series_matrix_table_end\n'
    ),
    "declared separator": lambda text: "sep=;\n" + text.replace("\t", ";"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n  \n\t\t\t\n"),
    "trailing separators": each_line(lambda line: line + "\t"),
    "trailing separators below the header": lambda text: text.replace("\n", "\t\n").replace("\t\n", "\n", 1),
    "empty first column": each_line(lambda line: "\t" + line),
    "code fence": lambda text: f"```\n{text}```\n",
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
    "typographic minus": lambda text: text.replace("-", "\u2212"),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def assert_is_the_matrix(table):
    assert list(table.index) == ["TP53", "NA", "José", "20_4_c"]
    assert list(table.columns) == ["007", "1e5", "NA"]
    np.testing.assert_array_equal(table.to_numpy(), np.float32(VALUES), strict=True)


@pytest.mark.parametrize("form", FORMS)
def test_matrix_forms(saved, form):
    assert_is_the_matrix(read_matrix(saved(FORMS[form](MATRIX))))


@pytest.mark.parametrize("form", FORMS)
def test_variable_forms(saved, form):
    table = read_variables(saved(FORMS[form](SHEET)))
    assert list(table.index) == ["007", "1e5", "NA", "José"]
    assert list(table.columns) == ["donor", "age", "sex"]
    assert list(table["donor"]) == ["01", "02", "01", "03"]
    assert list(table["sex"]) == list("FMFM")
    np.testing.assert_array_equal(table["age"], [31.5, np.nan, -4, 60.25])


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("GZ", gzip), ("bgz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed(saved, ending, module):
    assert_is_the_matrix(read_matrix(saved(module.compress(MATRIX.encode()), f"table.tsv.{ending}")))


def test_zip_workbook_and_parquet(saved, tmp_path):
    table = read_matrix(saved(MATRIX))
    with zipfile.ZipFile(tmp_path / "table.zip", "w") as archive:
        archive.writestr("table.tsv", MATRIX)
    with pd.ExcelWriter(tmp_path / "table.xlsx") as book:
        pd.DataFrame({"Notes": ["Read me first"]}).to_excel(book, sheet_name="notes", index=False)
        table.to_excel(book, sheet_name="data", startrow=2, startcol=1)
    table.to_parquet(tmp_path / "indexed.parquet")
    table.reset_index().to_parquet(tmp_path / "flat.parquet", index=False)
    for name in ("table.zip", "table.xlsx", "indexed.parquet", "flat.parquet"):
        assert_is_the_matrix(read_matrix(tmp_path / name))
        np.testing.assert_array_equal(read_variables(tmp_path / name).loc["José"], VALUES[2])


def test_two_tables_in_a_workbook_are_ambiguous(saved, tmp_path):
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        for name in ("liver", "skin"):
            read_matrix(saved(MATRIX)).to_excel(book, sheet_name=name)
    with pytest.raises(InputError, match="liver, skin"):
        read_matrix(tmp_path / "two.xlsx")


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text + "Total\t13\t6.25\t12.125\n",
        lambda text: text.replace("\n", "\tsome words\n"),
        lambda text: "".join(f"{row or ''}\t{line}\n" for row, line in enumerate(text.splitlines())),
        lambda text: text.replace("\t\t", "\tn/a \t"),
    ],
    ids=["totals", "notes", "row numbers", "padded missing value"],
)
def test_what_surrounds_the_numbers_is_left_out(saved, change):
    assert_is_the_matrix(read_matrix(saved(change(MATRIX))))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (MATRIX.replace("-9", "low"), r"table.txt, row José \(line 4\), column NA: 'low'"),
        (MATRIX.replace("-2.25", "-Inf"), "row TP53 .* column 1e5: '-Inf' is not a finite"),
        (MATRIX.replace("-2.25", "1e60"), "column 1e5: '1e60'"),
        (MATRIX.replace("7.5", "#DIV/0!"), "column 007: '#DIV/0!'"),
        (MATRIX.replace("7.5", "7,5"), "'7,5'.*plain number"),
        (MATRIX.replace("-9", "(9)"), "plain number"),
        ("gene\ta\tb\nx\t1,234\t12\ny\t5\t45,678\n", "1,234 could have a decimal mark or a thousands"),
        ("gene;a;b\nx;1.234;12\ny;5;45.678\n", "1.234 could have"),
        (MATRIX[:-7], "Line 5 .* has 3 fields"),
        (MATRIX.replace("-9", "-9\t1"), "Line 4|no name"),
        (MATRIX.replace("José", ""), "Line 4 .* has no id"),
        (MATRIX.replace("José", '"José'), "Line 4 .* quotation mark"),
        (MATRIX.replace("1e5", "007"), "repeats these column names: 007"),
        (MATRIX.replace("José", "TP53"), "repeats these row ids: TP53"),
        (MATRIX.replace("1e5", ""), "Column 3 .* no name"),
        (MATRIX.split("\n", 1)[1], "no header"),
        ("g1\t5\t7\ng2\t1\t0\ng3\t4\t4\n", "no header"),
        (MATRIX.split("\n")[0], "no rows"),
        ("", "is empty"),
        ("S1\tS2\n5\t7\n1\t0\n", "no column of ids"),
        (MATRIX.encode("latin-1"), "not UTF-8"),
        (MATRIX.encode("utf-16"), "not UTF-8"),
        (MATRIX.replace("7.5", "7\0"), "NUL"),
    ],
)
def test_faults_are_named(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_matrix(saved(content))


@pytest.mark.parametrize("name", ["cut.tsv.gz", "cut.xlsx", "cut.parquet", "cut.tsv.xz", "cut.tsv.zst"])
def test_damaged_files_are_named(saved, name):
    with pytest.raises(InputError, match=name):
        read_matrix(saved(gzip.compress(MATRIX.encode())[:-20], name))


def test_absent_file(tmp_path):
    with pytest.raises(InputError, match=r"absent\.tsv: No such file"):
        read_table(tmp_path / "absent.tsv")


def test_a_fault_deep_in_a_large_file_is_located(saved):
    rows = [f"gene{row}" + "\t1.25" * 300 for row in range(1500)]
    rows[1400] = rows[1400][:-4] + "oops"
    with pytest.raises(InputError, match=r"row gene1400 \(line 1402\), column s299"):
        read_matrix(saved("\n".join(["\t".join(["gene", *(f"s{own}" for own in range(300))]), *rows])))


def test_frames_are_checked_too():
    table = pd.DataFrame({"a": [1, 2, 3], "b": ["4", "x", "6"]}, ["g", "h", "i"])
    with pytest.raises(InputError, match="row h, column b: 'x'"):
        read_matrix(table)
    with pytest.raises(InputError, match="row i, column b: 'inf'"):
        read_matrix(table.assign(b=[4, 5, np.inf]))
    assert read_matrix(table.assign(b=["4", None, "6"])).loc["i", "b"] == 6


@pytest.mark.parametrize(
    "content",
    [
        "ID\ta\tb\tc\nPC1\t0.5\t1.5\t2.5\nsex\t1\t2\t1\n",
        "id a b c\nPC1 0.5 1.5 2.5\nsex 1 2 1\n",
        "FID IID PC1 sex\nf a 0.5 1\nf b 1.5 2\ng c 2.5 1\n",
        "PC1,sex,name\n0.5,1,a\n1.5,2,b\n2.5,1,c\n",
        ",name,PC1,sex\n0,a,0.5,1\n1,b,1.5,2\n2,c,2.5,1\n",
    ],
    ids=["tensorQTL", "QTLtools", "PLINK", "ids last", "row numbers"],
)
def test_known_samples_locate_the_ids(saved, content):
    table = read_variables(saved(content), known_samples=["c", "b", "a", "z"])
    assert table.to_dict("index") == {
        "a": {"PC1": 0.5, "sex": 1},
        "b": {"PC1": 1.5, "sex": 2},
        "c": {"PC1": 2.5, "sex": 1},
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("60.25", "old"), "row José, column age: 'old'"),
        (("60.25", "inf"), "row José, column age"),
        (("60.25", "1,060.25"), "plain number"),
        (("José", "007"), "repeats these sample ids: 007"),
        (("José", ""), "row without an id"),
        (("25\tM", "25\tm"), "both 'M' and 'm'"),
    ],
)
def test_faults_in_variables(saved, change, message):
    with pytest.raises(InputError, match=message):
        read_variables(saved(SHEET.replace(*change)))


def test_labels_stay_labels(saved):
    rows = zip(
        "abcdef", ["1", "1", "2", "2", "2", "3b"], ["None", "drug", "NA"] * 2, ["AA", "Aa", "aa"] * 2, strict=True
    )
    table = read_variables(saved("id,batch,treatment,genotype\n" + "\n".join(map(",".join, rows))))
    assert table.nunique().tolist() == [3, 2, 3]
    assert table.loc["a"].tolist() == ["1", "None", "AA"]


def test_one_column_under_a_title_or_a_short_header(saved):
    for content in ("My study\nid\tage\na\t1\nb\t2\n", "age\n\na\t1\nb\t2\n", "id,age\na,1\nb,2\n"):
        assert read_variables(saved(content))["age"].to_dict() == {"a": 1, "b": 2}


def test_a_sheet_may_lose_its_trailing_tabs(saved):
    table = read_table(saved("id\tgroup\tnote\na\tx\nb\ty\tlate\nc\tx\nd\ty\n"))
    assert table.fillna("").to_numpy().tolist() == [["x", ""], ["y", "late"], ["x", ""], ["y", ""]]


def test_ids_in_the_last_column_and_a_sheets_totals(saved):
    assert read_matrix(saved("S1,S2,gene\n1,2,a\n3,4,b\n")).to_dict("list") == {"S1": [1, 3], "S2": [2, 4]}
    assert list(read_matrix(saved("entrez,S1,symbol\n1,2,a\n3,4,b\n")).index) == ["1", "3"]
    assert len(read_variables(saved(SHEET + "Total\t\t87.75\t\n"))) == 4
