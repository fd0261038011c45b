import pandas as pd
import pytest

import bayesfactor as bf
from bayesfactor.io.annotations import chromosome_key, locate_genes, read_gene_pairs, read_gene_positions

FILES = {
    "a.tsv": "gene\tchrom\tstart\tend\ng1\tchr1\t101\t150\ng1\tchr1\t120\t200\ng2\tchrX\t9\t5\n",
    "a.bed": "track name=genes\nchr1\t100\t200\tg1\t0\t+\nchrX\t4\t9\tg2\t0\t-\n",
    "a.gtf": '#!build\nchr1\t.\tgene\t101\t200\t.\t+\t.\tgene_id "g1"; gene_name "A";\n'
    'chr1\t.\texon\t1\t150\t.\t+\t.\tgene_id "g1";\nchrX\t.\tgene\t5\t9\t.\t-\t.\tgene_id "g2";\n',
    "a.gff3": "chr1\t.\tgene\t101\t200\t.\t+\t.\tID=g1;Name=A\nchrX\t.\tgene\t5\t9\t.\t-\t.\tID=g2\n",
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_positions(tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    table = read_gene_positions(tmp_path / name)[["chrom", "start", "end"]]
    assert table.T.to_dict("list") == {"g1": ["chr1", 101, 200], "g2": ["chrX", 5, 9]}


def test_genes_are_found_by_id_version_or_unambiguous_symbol():
    ids = ["ENSG00000000001.4", "b", "c", "d"]
    positions = read_gene_positions(pd.DataFrame({"chr": "1", "start": [1, 2, 3, 4], "symbol": list("ABXX")}, ids))
    found = locate_genes(positions, pd.Index(["B", "ENSG00000000001", "X", "d"]))
    assert found["start"].to_dict() == {"B": 2, "ENSG00000000001": 1, "d": 4}
    with pytest.raises(bf.InputError, match="genes such as"):
        locate_genes(positions, pd.Index(["other"]))


def test_chromosome_names_compare_across_styles():
    assert chromosome_key(["chr1", "01", 1, "chrM", "MT", "10"]).tolist() == ["1", "1", "1", "M", "M", "10"]


def test_a_list_of_pairs_keeps_its_first_line(tmp_path):
    (tmp_path / "pairs.txt").write_text("a\tb\t3.5\n")
    assert read_gene_pairs(tmp_path / "pairs.txt").to_numpy().tolist() == [["a", "b"], ["b", "a"]]
