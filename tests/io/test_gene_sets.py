import gzip

import pandas as pd
import pytest

from bayesfactor.errors import InputError
from bayesfactor.io.gene_sets import read_gene_sets

GMT = "first set\thttp://a\tTP53\tNA\t007\nsecond\t\tMYC\tTP53\n"
SETS = {"first set": ["TP53", "NA", "007"], "second": ["MYC", "TP53"]}


@pytest.mark.parametrize(
    "content",
    [
        GMT,
        "\ufeff" + GMT.replace("\n", "\r\n"),
        GMT.replace("\n", "\r"),
        GMT.replace("\n", "\t\t \n\n\t\t\n"),
        GMT.replace("\t", " \t "),
        GMT.replace("first set", '"first\u00a0set"').replace("http://a", '"5 inch'),
        "# a comment\nMy collection\n" + GMT + "empty\tna\n",
        GMT.replace("MYC", "MYC,1.0\tMYC,1.0"),
        GMT + GMT,
    ],
)
def test_gmt_forms(tmp_path, content):
    (tmp_path / "sets.gmt.gz").write_bytes(gzip.compress(content.encode()))
    assert read_gene_sets(tmp_path / "sets.gmt.gz") == SETS


def test_tables(tmp_path):
    pairs = pd.DataFrame([(name, gene) for name, genes in SETS.items() for gene in genes], columns=["set", "gene"])
    matrix = pd.crosstab(pairs["gene"], pairs["set"])
    pairs.to_csv(tmp_path / "pairs.tsv", sep="\t", index=False)
    matrix.to_csv(tmp_path / "matrix.tsv", sep="\t")
    matrix.to_csv(tmp_path / "matrix.csv")
    for source in (pairs, matrix, *tmp_path.iterdir()):
        assert {name: set(genes) for name, genes in read_gene_sets(source).items()} == {
            name: set(genes) for name, genes in SETS.items()
        }


def test_sets_of_one_name_are_told_apart(tmp_path):
    (tmp_path / "kegg.gmt").write_text("death\t\tA\tB\nsame\t\tX\tY\ndeath\t\tD\n")
    (tmp_path / "go.gmt").write_text("death\t\tC\nsame\t\tY\tX\n")
    sets = read_gene_sets([tmp_path / "kegg.gmt", tmp_path / "go.gmt"])
    assert sets == {"death (kegg)": ["A", "B"], "same": ["X", "Y"], "death (kegg, 2)": ["D"], "death (go)": ["C"]}


@pytest.mark.parametrize("content", ["", GMT.replace("\t", ","), GMT.replace("\t", " "), GMT.replace("second", "")])
def test_faults_name_the_file(tmp_path, content):
    (tmp_path / "sets.gmt").write_text(content)
    with pytest.raises(InputError, match=r"sets\.gmt"):
        read_gene_sets(tmp_path / "sets.gmt")


def test_a_string_is_not_a_list_of_genes():
    with pytest.raises(InputError, match="list of genes"):
        read_gene_sets({"set": "TP53"})
