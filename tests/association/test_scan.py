import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import bayesfactor as bf
from bayesfactor.association import kinship, stream
from bayesfactor.io.genotypes import base


def by_pair(scan):
    return scan.associations.set_index(["component", "variant"]).sort_index()


def least_squares(y, design):
    """Beta, se and p of the last column."""
    beta, squares = np.linalg.lstsq(design, y)[:2]
    df = len(y) - design.shape[1]
    se = np.sqrt(squares[0] / df * np.linalg.inv(design.T @ design)[-1, -1])
    return beta[-1], se, 2 * stats.t.sf(abs(beta[-1] / se), df)


def dense_mixed_model(y, design, relatedness):
    """The textbook restricted likelihood, with no rotation and no grid."""

    def whitened(log_ratio):
        root = np.linalg.cholesky(np.exp(log_ratio) * relatedness + np.eye(len(y)))
        return np.linalg.solve(root, y), np.linalg.solve(root, design), 2 * np.log(root.diagonal()).sum()

    def loss(log_ratio):
        v, z, determinant = whitened(log_ratio)
        return determinant + np.linalg.slogdet(z.T @ z)[1] + (len(y) - z.shape[1]) * np.log(np.linalg.lstsq(z, v)[1][0])

    return least_squares(*whitened(optimize.minimize_scalar(loss, bounds=(-10, 10)).x)[:2])


@pytest.fixture(scope="module")
def covariates(twins):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"age": rng.normal(50, 9, 160), "site": rng.choice(list("abc"), 160)}, twins.scores.index)


def design_of(covariates, *columns):
    return np.column_stack([pd.get_dummies(covariates, dtype=float), *columns])


def test_linear_is_least_squares_with_covariates_and_missing_phenotypes(twins, covariates):
    scores = twins.scores.copy()
    scores.iloc[:30, 1] = np.nan
    found = bf.scan(scores, twins.genotypes, covariates=covariates, kinship="none", normalize="none", max_p=1)
    for (component, variant), row in by_pair(found).iloc[::97].iterrows():
        own, dosage = scores[component].notna(), twins.panel.dosages.loc[variant]
        expected = least_squares(scores[component][own], design_of(covariates[own], dosage[own]))
        np.testing.assert_allclose(row[["beta", "se", "p"]].astype(float), expected, 1e-3, 1e-6)
        assert row["frequency"] == pytest.approx(dosage[own].mean() / 2, abs=1e-5)


def test_hits_match_a_dense_mixed_model(twins, covariates):
    found = bf.scan(twins.scores, twins.genotypes, covariates=covariates, kinship="genome", normalize="none")
    centred = twins.panel.dosages.sub(twins.panel.dosages.mean(axis=1), axis=0).to_numpy(float)
    relatedness = centred.T @ centred / len(centred)
    np.testing.assert_allclose(found.kinship, relatedness, atol=1e-5)
    for _, row in found.associations.iloc[:6:2].iterrows():
        design = design_of(covariates, twins.panel.dosages.loc[row["variant"]])
        beta, se, p = dense_mixed_model(twins.scores[row["component"]].to_numpy(), design, relatedness)
        np.testing.assert_allclose([row["beta"], row["se"], np.log(row["p"])], [beta, se, np.log(p)], 2e-3)


def test_spearman_is_scipys(twins):
    found = by_pair(bf.scan(np.exp(twins.scores).round(1), twins.genotypes, test="spearman", max_p=1))
    for (component, variant), row in found.iloc[::101].iterrows():
        expected = stats.spearmanr(np.exp(twins.scores[component]).round(1), twins.panel.dosages.loc[variant])
        np.testing.assert_allclose([row["beta"], row["p"]], expected, 1e-3, 1e-6)


def test_summaries_match_those_of_all_the_tests(twins, monkeypatch):
    everything = bf.scan(twins.scores, twins.genotypes, kinship="none", max_p=1).associations
    np.testing.assert_allclose(everything["fdr"], stats.false_discovery_control(everything["p"]), 1e-4)
    monkeypatch.setattr(base, "MAX_CHUNK_VARIANTS", 70)
    found = bf.scan(twins.scores, twins.genotypes, kinship="none")
    expected = everything[(everything["fdr"] <= 0.05) | (everything["p"] <= 1e-4)]
    assert expected["p"].max() > 1e-4  # which takes a second pass
    np.testing.assert_allclose(found.associations[["p", "fdr"]], expected[["p", "fdr"]], 0.02)
    assert found.thresholds["bonferroni"] == 0.05 / 3000
    medians = everything.groupby("component")["p"].median()
    np.testing.assert_allclose(found.inflation, stats.chi2.isf(medians, 1) / stats.chi2.median(1), 0.02)

    own, points = np.sort(everything.query("component == 'network1'")["p"]), found.qq("network1")
    np.testing.assert_allclose(points["observed"], -np.log10(own[points["rank"] - 1]), 1e-3, 0.01)
    tops = everything.query("component == 'network1'").groupby("chrom")["p"].min()
    np.testing.assert_allclose(found.manhattan("network1").groupby("chrom")["p"].min(), tops, 1e-3)


def test_order_of_samples_and_variants_does_not_matter(twins):
    rng = np.random.default_rng(1)
    shuffled = twins.panel.dosages.iloc[rng.permutation(600), rng.permutation(160)]
    first = bf.scan(twins.scores, twins.genotypes, kinship="genome")
    second = bf.scan(twins.scores[::-1], shuffled, variants=twins.panel.variants, kinship="genome")
    pd.testing.assert_frame_equal(by_pair(first), by_pair(second), rtol=1e-3)
    assert len(first.manhattan("network3")) == len(second.manhattan("network3"))


def test_each_planted_variant_is_one_locus_with_its_dosages(twins):
    found = bf.scan(twins.scores, twins.genotypes)
    assert found.loci.set_index("component")["variant"].to_dict() == twins.causal.to_dict()
    assert (found.loci["beta"] > 0).all() and found.ploidy.tolist() == [2, 2]
    np.testing.assert_array_equal(found.dosages.T, twins.panel.dosages.loc[found.loci["variant"]])


def test_heritable_null_scores_of_twins_are_calibrated(monkeypatch):
    monkeypatch.setattr(kinship, "SAMPLED_VARIANTS", 3000)
    panel = bf.datasets.simulate_genotypes(300, 6000, 20, family_size=2, identical=0.5)
    scores = bf.datasets.simulate_scores(panel, 40, causal=0, heritability=0.8).scores
    assert 0.95 < bf.scan(scores, panel.genotypes()).inflation.mean() < 1.05
    assert bf.scan(scores, panel.genotypes(), kinship="none").inflation.mean() > 1.3


@pytest.mark.parametrize("placed", [True, False])
def test_a_cross_keeps_its_large_locus(placed):
    rng = np.random.default_rng(0)
    strands = [(rng.integers(2, size=100) + (rng.random((60, 100)) < 0.02).cumsum(0)) % 2 for _ in range(10)]
    table = pd.DataFrame(np.concatenate(strands)).rename(index=str, columns=str)
    places = pd.DataFrame({"chrom": np.arange(600) // 60, "pos": np.arange(600)}, table.index) if placed else None
    trait = (1.5 * table.iloc[150] + rng.normal(size=100)).to_frame("trait")
    auto, genome, plain = (bf.scan(trait, table, variants=places, kinship=k) for k in ("auto", "genome", "none"))
    strength = {scan: -np.log10(scan.associations["p"].min()) for scan in (auto, genome, plain)}
    assert strength[auto] > 0.9 * strength[plain] and len(auto.associations) > len(genome.associations)
    assert auto.loci["frequency"][0] == pytest.approx(table.loc[auto.loci["variant"][0]].mean())


def test_conditioning_and_a_list_of_variants(twins):
    scores = twins.scores.assign(echo=twins.scores["network1"] + twins.scores["network5"] / 2)
    options = {
        "only": [twins.causal["network1"], "absent"],
        "components": "echo",
        "kinship": "none",
        "normalize": "none",
    }
    assert bf.scan(scores, twins.genotypes, **options).associations["p"].item() < 1e-8
    adjusted = bf.scan(scores, twins.genotypes, condition="network1", **options)
    design = np.column_stack([np.ones(160), scores["network1"], twins.panel.dosages.loc[twins.causal["network1"]]])
    assert adjusted.associations["p"].item() == pytest.approx(least_squares(scores["echo"], design)[2], 1e-3)
    assert "absent" in adjusted.notes[-1]


def test_what_is_left_out_is_named(twins, covariates):
    dosages = twins.panel.dosages.iloc[:50, 1:].copy()
    dosages.iloc[0], dosages.iloc[1, :40], dosages.iloc[2] = 2, np.nan, 1 + dosages.iloc[2] / 20
    known = covariates.assign(months=12 * covariates["age"], one=1, snp=dosages.iloc[3])
    found = bf.scan(twins.scores.assign(flat=3.0, old=covariates["age"]), dosages, covariates=known, kinship="none")
    notes = " ".join(found.notes)
    for words in (
        "without genotypes: person1.",
        "months, one",
        "flat, old",
        "1 for missing",
        "1 for a rare",
        "1 for low",
    ):
        assert words in notes
    assert found.tests == 5 * 46


def test_a_supplied_kinship_is_matched_by_id(twins, tmp_path):
    computed = bf.scan(twins.scores, twins.genotypes, kinship="genome")
    computed.kinship.iloc[::-1].to_csv(tmp_path / "k.tsv", sep="\t")
    np.savetxt(tmp_path / "k.cXX.txt", computed.kinship)
    for name in ("k.tsv", "k.cXX.txt"):
        supplied = bf.scan(twins.scores, twins.genotypes, kinship=tmp_path / name)
        pd.testing.assert_frame_equal(by_pair(supplied), by_pair(computed), rtol=1e-3)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"max_p": 0}, "max_p"),
        ({"kinship": "loco"}, "no file loco"),
        ({"test": "spearman", "kinship": "genome"}, "no kinship"),
        ({"components": "C9"}, "no component C9"),
        ({"only": ["rs1"]}, "none of rs1"),
        ({"min_maf": 0.7}, "min_maf"),
        ({"covariates": pd.DataFrame({"age": [1.0]}, ["x"])}, "No individual"),
        ({"genes": pd.DataFrame({"chrom": ["IV"], "start": [1]}, ["g"])}, "same way"),
    ],
)
def test_bad_options(twins, options, words):
    with pytest.raises(bf.InputError, match=words):
        bf.scan(twins.scores, twins.genotypes, **options)


def test_too_many_rows_are_refused(twins, monkeypatch):
    monkeypatch.setattr(stream, "MAX_ROWS", 1000)
    with pytest.raises(bf.InputError, match="--max-p"):
        bf.scan(twins.scores, twins.genotypes, max_p=1)


def test_a_saved_scan_is_the_same_scan(study, tmp_path):
    study.scan.save(tmp_path)
    loaded = bf.association.load_scan(tmp_path)
    for name in ("associations", "loci", "dosages", "genes", "kinship"):
        first, second = getattr(loaded, name), getattr(study.scan, name)
        assert first.to_csv() == second.to_csv()
    assert set(loaded.loci["kind"]) == {"trans"} and repr(loaded) == repr(study.scan)


def test_a_cluster_gives_the_same_result(twins, monkeypatch, local_cluster):
    monkeypatch.setattr(base, "MAX_CHUNK_VARIANTS", 200)
    options = {"n_workers": 2, "processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with local_cluster(**options) as cluster:
        remote = bf.scan(twins.scores, twins.genotypes, scheduler=cluster.scheduler_address)
    pd.testing.assert_frame_equal(remote.associations, bf.scan(twins.scores, twins.genotypes).associations)


def test_mouse_agrees_with_gemma(shared):
    ours = bf.scan(shared / "mouse/cd8.tsv", shared / "mouse/mouse_hs1940.bed", kinship="genome", max_p=1).associations
    both = ours.merge(pd.read_csv(shared / "mouse/gemma_cd8.assoc.txt.gz", sep="\t"), left_on="variant", right_on="rs")
    assert len(both) == len(ours) == 10_768 and (both["effect_allele"] == both["allele1"]).all()
    assert np.corrcoef(np.log(both["p"]), np.log(both["p_wald"]))[0, 1] > 0.995
    np.testing.assert_allclose(np.log10(both["p"][:20]), np.log10(both["p_wald"][:20]), atol=0.1)
    np.testing.assert_allclose(both["beta_x"][:20], both["beta_y"][:20], 0.01)


@pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")
def test_plink_reads_the_export_and_agrees(twins, tmp_path):
    from bed_reader import to_bed

    labels = {"fid": twins.panel.families, "iid": twins.scores.index, "sid": twins.panel.dosages.index}
    to_bed(tmp_path / "a.bed", twins.panel.dosages.T.to_numpy(copy=True), labels | {"chromosome": ["1"] * 600})
    scores = twins.scores.iloc[:5:-1, :1]
    bf.association.export_scores(scores, tmp_path / "y.txt", "plink", genotypes=tmp_path / "a.bed")
    options = ["--glm", "allow-no-covars", "omit-ref", "--memory", "640", "--out", tmp_path / "a"]
    subprocess.run(["plink2", "--bfile", tmp_path / "a", "--pheno", tmp_path / "y.txt", *options], check=True)
    theirs = pd.read_csv(tmp_path / "a.network1.glm.linear", sep="\t", index_col="ID")
    ours = bf.scan(scores, tmp_path / "a.bed", kinship="none", max_p=1).associations.set_index("variant")
    np.testing.assert_allclose(ours[["beta", "se", "p"]], theirs.loc[ours.index, ["BETA", "SE", "P"]], 1e-3, 1e-5)
