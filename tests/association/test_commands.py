import shlex
from pathlib import Path

import pandas as pd
import pytest

import bayesfactor as bf
from bayesfactor.cli import main

GENOTYPES = "--genotypes genotypes.tsv --variants variants.tsv"


def run(line):
    return main(shlex.split(line))


def read(path):
    return pd.read_csv(path, sep="\t")


@pytest.fixture(autouse=True)
def files(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study.fit.save("fit")
    tables = {"genotypes": study.panel.dosages, "variants": study.panel.variants, "genes": study.genes}
    for name, table in (tables | {"second": study.second}).items():
        table.to_csv(f"{name}.tsv", sep="\t")


def test_from_a_fit_to_every_table(study, capsys):
    Path("sets.gmt").write_text("".join("\t".join([k, "", *v]) + "\n" for k, v in study.cohort.gene_sets().items()))
    study.cohort.scores.rename(columns={"network1": "batch"}).to_csv("traits.tsv", sep="\t")
    for line in (
        f"scan fit {GENOTYPES} --genes genes.tsv",
        "followup fit",
        "traits fit traits.tsv",
        "enrich fit --gene-sets sets.gmt --random-sets 200",
        f"trans fit {GENOTYPES} --genes genes.tsv",
        f"replicate fit/gene_eqtls.tsv second.tsv {GENOTYPES} --out again.tsv",
        "export fit --format plink --out plink.txt",
    ):
        assert run(line) == 0
        assert run(line) == ("--out" in line)  # only a command's own file in the folder is replaced unasked
    columns = "component variant chrom pos effect_allele other_allele frequency beta se p fdr"
    assert " ".join(read("fit/associations.tsv")) == columns
    loci, causal = read("fit/loci.tsv"), study.panel.variants.loc[study.causal]
    assert set(loci.drop_duplicates("chrom")["variant"]) == set(study.causal)
    planted = loci["chrom"].astype(str).map(causal.set_index("chrom")["pos"])
    assert planted.between(loci["start"], loci["end"]).all()  # a weak locus may be led by a neighbour in LD
    assert set(read("fit/followup.tsv")["variant"]) == set(loci["variant"])
    assert read("fit/traits.tsv")["flagged"].any() and read("fit/enrichment.tsv")["significant"].any()
    assert capsys.readouterr().out == Path("again.pi1.tsv").read_text()


def test_a_new_scan_leaves_nothing_of_the_old_one(study):
    study.scan.save("fit")
    assert run("followup fit") == 0
    assert run(f"scan fit {GENOTYPES} --kinship none --max-p 1e-200 --locus-p 1e-200") == 0
    assert read("fit/associations.tsv").empty and read("fit/loci.tsv").empty and not Path("fit/followup.tsv").exists()
    assert bf.association.load_scan("fit").genes is None
    assert run("followup fit") == 0 and read("fit/followup.tsv").empty


def test_a_partial_scan_is_printed_and_replaces_nothing(study, capsys):
    study.scan.save("fit")
    before = Path("fit/associations.tsv").read_text()
    Path("list.txt").write_text("snp3\r\nsnp9\r\n")
    assert run(f"scan fit {GENOTYPES} --only list.txt --condition LV1") == 0
    assert len(capsys.readouterr().out.splitlines()) == 1 + 2 * 5
    assert Path("fit/associations.tsv").read_text() == before


def test_a_users_file_is_never_replaced_unasked(capsys):
    for name in ("fit/loci.tsv", "hits.tsv"):
        Path(name).write_text("mine")
    assert run(f"scan fit {GENOTYPES}") == run(f"scan fit/scores.tsv {GENOTYPES} --out hits.tsv") == 1
    assert Path("fit/loci.tsv").read_text() == Path("hits.tsv").read_text() == "mine"
    assert "--overwrite" in capsys.readouterr().err
    assert run(f"scan fit/scores.tsv {GENOTYPES} --out hits.tsv --overwrite") == 0
    assert len(bf.association.load_scan("hits.scan.nc").loci) == len(read("hits.loci.tsv")) > 0
