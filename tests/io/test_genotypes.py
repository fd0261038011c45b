import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import bayesfactor as bf
from bayesfactor.io.genotypes import base

HEADER = """##fileformat=VCFv4.2
##contig=<ID=1>
##INFO=<ID=R2,Number=1,Type=Float,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="">
#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c
"""


def write_vcf(path, records):
    meta, columns = HEADER.split("#CHROM")
    path.write_text(meta + ("#CHROM" + columns + records).replace(" ", "\t"))
    return path


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(base, "MAX_CHUNK_VARIANTS", 150)


@pytest.fixture(scope="module")
def thousand(shared):
    folder = shared / "genotypes/plink_1kg_chr21"
    return folder, pd.read_csv(folder / "derived_biallelic.traw.gz", sep="\t", index_col="SNP")


@pytest.mark.parametrize(
    "name",
    ["derived_biallelic.bed", "derived_biallelic.bgen", "chr21_phase3_start.pgen", "1kg_phase3_chr21_start.vcf.gz"],
)
def test_each_format_gives_the_known_dosages_of_the_stated_allele(thousand, name):
    folder, truth = thousand
    genotypes, samples = bf.read_genotypes(folder / name), [own[2:] for own in truth.columns[:4:-7]]
    labels = genotypes.variants.drop_duplicates("variant", keep=False).set_index("variant")
    ids = truth.index[truth.index.isin(labels.index)]
    assert len(ids) > 0.95 * len(truth)
    counted = truth.loc[ids, [f"0_{own}" for own in samples]].to_numpy()
    same = (labels.loc[ids, "effect_allele"] == truth.loc[ids, "COUNTED"]).to_numpy()
    assert (np.where(same, truth.loc[ids, "ALT"], truth.loc[ids, "COUNTED"]) == labels.loc[ids, "other_allele"]).all()
    assert (labels.loc[ids, "pos"] == truth.loc[ids, "POS"]).all()
    np.testing.assert_allclose(genotypes.dosages(ids, samples).loc[ids], np.where(same[:, None], counted, 2 - counted))


def test_pgen_splits_multiallelic_sites_by_allele(thousand, tmp_path):
    import pgenlib

    for ending in ("pgen", "psam", "pvar.zst"):
        shutil.copy(thousand[0] / f"chr21_phase3_start.{ending}", tmp_path)
    dosages = bf.read_genotypes(tmp_path / "chr21_phase3_start").dosages()
    sites = pgenlib.PvarReader(bytes(thousand[0] / "chr21_phase3_start.pvar"))
    place = [sites.get_variant_id(index) for index in range(sites.get_variant_ct())].index(b"rs66525445")
    alleles = np.empty(2 * dosages.shape[1], np.int32)
    pgenlib.PgenReader(bytes(tmp_path / "chr21_phase3_start.pgen"), pvar=sites).read_alleles(place, alleles)
    for code, allele in enumerate("CG", start=1):
        np.testing.assert_array_equal(dosages.loc[f"rs66525445:{allele}"], (alleles == code).reshape(-1, 2).sum(1))
        assert (alleles == code).any()


@pytest.mark.parametrize(
    ("kind", "error"), [("16bits", 1e-3), ("16bits.zstd", 1e-3), ("8bits", 0.01), ("3bits", 0.2), ("v11", 1e-3)]
)
def test_bgen_matches_its_probabilities(shared, kind, error):
    folder = shared / "genotypes/bgen"
    truth = pd.read_csv(folder / "example.gen.gz", sep=" ", header=None, index_col=2).iloc[:, 5:].dropna(axis=1)
    chances = truth.to_numpy().reshape(len(truth), -1, 3)
    dosages = bf.read_genotypes(folder / f"example.{kind}.bgen", sample_file=folder / "example.sample").dosages()
    assert dosages.columns[0] == "sample_001"
    expected = np.where(chances.sum(2) > 0, chances @ [0, 1, 2], np.nan)
    np.testing.assert_allclose(dosages.loc[truth.index], expected, atol=error)


def test_bgen_with_any_ploidy_phase_and_alleles(shared):
    folder = shared / "genotypes/bgen"
    bgen, vcf = (bf.read_genotypes(folder / f"complex.{ending}").dosages() for ending in ("bgen", "vcf"))
    np.testing.assert_array_equal(bgen, vcf)
    assert bgen.loc["M10"].tolist() == [0, 1, 2, 3]
    haplotypes = np.loadtxt(folder / "haplotypes.haps", usecols=range(6, 14))
    np.testing.assert_array_equal(
        bf.read_genotypes(folder / "haplotypes.bgen").dosages(), haplotypes.reshape(4, 4, 2).sum(2)
    )


def test_vcf_prefers_dosages(shared):
    path = shared / "genotypes/vcf_ds/complexfile_passed_000.vcf"
    dosages = bf.read_genotypes(path).dosages()
    rows = [line.split("\t") for line in path.read_text().splitlines() if line[0] != "#"]
    for row in (row for row in rows if "," not in row[4] and row[4] != "."):
        np.testing.assert_allclose(dosages.loc[row[2]], [float(cell.split(":")[1]) for cell in row[9:]], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("bgen/example.gen.gz", "plink2 --gen"),
        ("bgen/haplotypes.haps", "not supported"),
        ("bgen/example.v11.bgen", "--sample-file"),
        ("bgen/example.8bits.bgen.bgi", "no genotypes"),
        ("plink_1kg_chr21/derived_biallelic.traw.gz", "not supported"),
        ("absent.bed", "no genotype file"),
    ],
)
def test_unsupported_files_say_so(shared, name, words):
    with pytest.raises(bf.InputError, match=words):
        bf.read_genotypes(shared / "genotypes" / name)


@pytest.mark.parametrize(
    "name",
    ["derived_biallelic.bed", "derived_biallelic.bgen", "chr21_phase3_start.pgen", "1kg_phase3_chr21_start.vcf.gz"],
)
def test_a_truncated_file_is_refused(thousand, tmp_path, name):
    for path in thousand[0].glob(name.split(".")[0] + ".*"):
        content = path.read_bytes()
        (tmp_path / path.name).write_bytes(content[: len(content) * 2 // 3] if path.name == name else content)
    with pytest.raises(bf.InputError, match=name):
        bf.read_genotypes(tmp_path / name).dosages()


def test_vcf_missing_haploid_multiallelic_and_anonymous(tmp_path):
    records = """1 10 . A G . . . GT 0/1 ./. 1|1
1 20 rs2 A C,T . . . GT 1/2 0/. 2/2
1 30 rs3 A G . . . GT 0 1 .
1 40 rs4 A G . . R2=0.2 DS 0.5 . 2
1 50 rs5 A . . . . GT 0/0 0/0 0/0
"""
    (chunk,) = bf.read_genotypes(write_vcf(tmp_path / "a.vcf", records)).chunks()
    assert chunk.variants["variant"].tolist() == ["1:10:A:G", "rs2:C", "rs2:T", "rs3", "rs4"]
    gap = np.nan
    np.testing.assert_array_equal(chunk.dosages, [[1, gap, 2], [1, gap, 0], [1, gap, 2], [0, 1, gap], [0.5, gap, 2]])
    np.testing.assert_array_equal(chunk.ploidy, [2, 2, 2, 1, 2])
    np.testing.assert_allclose(chunk.quality, [gap, gap, gap, gap, 0.2])


@pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")
def test_bcf(tmp_path):
    vcf = write_vcf(tmp_path / "a.vcf", "1 10 rs1 A G . . . GT 0/1 ./. 1/1\n")
    subprocess.run(["plink2", "--vcf", vcf, "--export", "bcf", "--memory", "640", "--out", tmp_path / "a"], check=True)
    np.testing.assert_array_equal(bf.read_genotypes(tmp_path / "a.bcf").dosages(), [[1, np.nan, 2]])


def test_files_are_joined_in_natural_order_and_by_sample_id(tmp_path):
    (tmp_path / "chr10.tsv").write_text("id\tb\ta\nlate\t2\t0\n")
    (tmp_path / "chr2.tsv").write_text("id\ta\tb\nearly\t1\t2\n")
    assert bf.read_genotypes(tmp_path / "chr*.tsv").dosages().to_dict("split")["data"] == [[1, 2], [0, 2]]
    (tmp_path / "chr3.tsv").write_text("id\ta\tc\nother\t1\t2\n")
    with pytest.raises(bf.InputError, match="different samples"):
        bf.read_genotypes(tmp_path / "chr*.tsv")


def test_a_table_takes_positions_by_id_and_refuses_other_codings():
    table = pd.DataFrame([[0, 1, 1], [1, 0, np.nan]], ["m1", "m2"], list("abc"))
    (chunk,) = bf.read_genotypes(table, pd.DataFrame({"Chr": ["X", "2"], "BP": [5, 7]}, ["m2", "m1"])).chunks()
    assert chunk.variants[["chrom", "pos"]].to_numpy().tolist() == [["2", 7], ["X", 5]]
    assert chunk.ploidy.tolist() == [1, 1]
    with pytest.raises(bf.InputError, match="allele counts"):
        bf.read_genotypes(table.fillna(-9))


def test_plink_ids_that_repeat_across_families(tmp_path):
    from bed_reader import to_bed

    to_bed(tmp_path / "a.bed", np.array([[0.0], [2.0]]), {"fid": ["f", "g"], "iid": ["1", "1"]})
    assert bf.read_genotypes(tmp_path / "a.bim").dosages().to_dict("list") == {"f_1": [0], "g_1": [2]}
