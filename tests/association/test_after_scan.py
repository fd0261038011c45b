import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesfactor as bf
from bayesfactor.association import export_scores, follow_up, networks, test_traits
from bayesfactor.association.enrichment import upper_tails


def test_follow_up_finds_the_planted_genes_with_their_signs(study):
    table = follow_up(study.fit, study.scan)
    for network, variant in study.causal.items():
        own = table[table["variant"] == variant]
        truth = study.cohort.loadings.loc[own["gene"], network].to_numpy()
        strong = np.abs(truth) > 0.8
        assert strong.sum() > 3 and (own["fdr"][strong] < 0.05).mean() > 0.8
        assert (np.sign(own["beta"][strong]) == np.sign(truth[strong])).all()


def test_follow_up_without_factors_is_a_scan_of_the_genes(study):
    scan = bf.scan(study.fit, study.panel.genotypes(), kinship="none")
    row = follow_up(study.fit, scan, factors=0).iloc[3]
    gene = study.fit.prepared["expression"].sel(gene=row["gene"]).to_series()
    expected = stats.linregress(study.panel.dosages.loc[row["variant"], gene.index], gene)
    np.testing.assert_allclose(
        row[["beta", "se", "p"]].astype(float), [expected.slope, expected.stderr, expected.pvalue], 1e-3
    )
    assert row["relation"] == "unknown"


def test_follow_up_refuses_another_fits_scan(study):
    with pytest.raises(bf.InputError, match="not of this fit"):
        follow_up(study.fit, bf.scan(-study.fit.scores, study.panel.genotypes(), kinship="none"))


def test_a_network_beside_its_locus_is_cis(study):
    lead, genes = study.scan.loci.iloc[0], study.genes.copy()
    genes.loc[study.fit.network(lead["component"]).index] = f"chr{lead['chrom']}", lead["pos"] + 100, lead["pos"] + 900
    assert bf.scan(study.fit, study.panel.genotypes(), genes=genes).loci["kind"][0] == "cis"


def test_cis_is_narrower_in_a_compact_genome(study):
    assert networks.cis_window(study.genes) == 1_000_000
    assert networks.cis_window(pd.DataFrame({"chrom": "1", "end": np.arange(1, 501) * 2000})) == 50_000


@pytest.fixture(scope="module")
def traits(twins):
    rng, scores = np.random.default_rng(0), twins.scores
    plate = pd.qcut(scores["network3"] + rng.normal(size=160), 4, False)
    columns = {
        "bmi": 25 + scores["network4"] + rng.normal(size=160),
        "plate": plate,
        "sex": rng.choice(["f", "m"], 160),
    }
    table = pd.DataFrame(columns | {"name": scores.index, "flat": 1.0})
    return table.assign(bmi=table["bmi"].mask(np.arange(160) < 9))[::-1]


def test_traits_are_regression_and_analysis_of_variance(twins, traits):
    table = test_traits(twins.scores, traits).set_index(["component", "trait", "level"])
    normal = twins.scores.rank().sub(0.5).div(160).apply(stats.norm.ppf).join(traits)
    expected = stats.linregress(*normal[["bmi", "network4"]].dropna().to_numpy().T)
    row = table.loc["network4", "bmi", ""]
    np.testing.assert_allclose(
        row[["beta", "r", "p"]].astype(float), [expected.slope, expected.rvalue, expected.pvalue], 1e-3
    )
    anova = stats.f_oneway(*(own for _, own in normal.groupby("plate")["network3"]))
    assert table.loc[("network3", "plate", "(all)"), "p"] == pytest.approx(anova.pvalue, 1e-3)
    assert {key[:2] for key in table.index[table["flagged"]]} == {("network3", "plate")}
    assert set(table.index.get_level_values("trait")) == {"bmi", "plate", "sex"}


def test_a_kinship_stops_traits_that_run_in_families_from_associating(twins):
    scan = bf.scan(twins.scores, twins.genotypes)
    scores, others = (
        bf.datasets.simulate_scores(twins.panel, 30, causal=0, heritability=0.9, seed=s).scores for s in (7, 8)
    )
    others["group"] = pd.qcut(others["network1"], 3, list("abc"))
    mixed, plain = (test_traits(scores, others, kinship=choice) for choice in (scan, "none"))
    assert (mixed["p"] < 0.05).mean() < 0.08 < 0.11 < (plain["p"] < 0.05).mean()


@pytest.mark.parametrize("drawn", [1, 12, 39])
def test_tails_are_hypergeometric(drawn):
    sizes = np.array([1, 7, 35, 40])
    tails = upper_tails(40, drawn, sizes)
    expected = stats.hypergeom.sf(np.arange(tails.shape[1]) - 1, 40, sizes[:, None], drawn)
    np.testing.assert_allclose(tails, expected, 1e-9, 1e-200)


def test_enrichment_is_fishers_test(study):
    sets, loadings = study.cohort.gene_sets(decoys=60, seed=5), study.cohort.loadings
    # A latent variable takes the genes on one side of a network.
    sets |= {f"{name}:{side}": list(loadings.index[side * loadings[name] > 0]) for name in loadings for side in (1, -1)}
    table = bf.enrich(study.fit, sets, random_sets=2000)
    assert set(study.causal.index) <= {name.split(":")[0] for name in table.query("significant")["gene_set"]}
    assert not table.query("significant")["gene_set"].str.startswith("decoy").any()
    for _, row in table.iloc[::5].iterrows():
        network, members = set(study.fit.network(row["component"]).index), set(sets[row["gene_set"]])
        counts = [
            [len(network & members), len(network - members)],
            [len(members - network), 300 - len(network | members)],
        ]
        assert row["p"] == pytest.approx(stats.fisher_exact(counts, alternative="greater").pvalue)
        assert set(row["genes"].split(", ")) == network & members

    rng, genes = np.random.default_rng(1), study.genes.index
    inside = np.array([genes.isin(own) for own in sets.values()], int)
    size = table["network_size"].iloc[0]
    overlaps = rng.permuted(np.tile(np.arange(300) < size, (3000, 1)), axis=1) @ inside.T
    best = upper_tails(300, size, inside.sum(1))[np.arange(len(inside)), overlaps].min(1)
    assert 0.003 < (best < table["threshold"][0]).mean() < 0.02


def test_exports(twins, tmp_path):
    scores = twins.scores.iloc[:0:-1]
    export_scores(scores, tmp_path / "gemma.txt", "gemma", genotypes=twins.genotypes, normalize="none")
    rows = np.genfromtxt(tmp_path / "gemma.txt")
    assert np.isnan(rows[0]).all()
    np.testing.assert_allclose(rows[1:], twins.scores.iloc[1:], 1e-5)
    export_scores(scores, tmp_path / "a.bed.gz", "tensorqtl", normalize="none")
    bed = pd.read_csv(tmp_path / "a.bed.gz", sep="\t", index_col="phenotype_id")
    assert list(bed.columns[:3]) == ["#chr", "start", "end"]
    np.testing.assert_allclose(bed[scores.index].T, scores, 1e-5)
    with pytest.raises(bf.InputError, match="--genotypes"):
        export_scores(scores, tmp_path / "other.txt", "gemma")
    with pytest.raises(bf.InputError, match="already exists"):
        export_scores(scores, tmp_path / "gemma.txt", "plink")
