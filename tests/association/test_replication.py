import numpy as np
import pandas as pd
import pytest
from scipy import interpolate, optimize, stats

import bayesfactor as bf
from bayesfactor.association import pi1, replicate, trans_eqtls


@pytest.fixture(scope="module")
def homologs(study):
    return pd.DataFrame({"gene": study.genes.index[:80], "like": study.genes.index[80:160]})


@pytest.fixture(scope="module")
def found(study, homologs):
    return trans_eqtls(study.fit, study.panel.genotypes(), study.genes, homologs=homologs)


def all_pairs(phenotypes, dosages):
    ranks = [stats.zscore(stats.rankdata(own, axis=1), axis=1) for own in (phenotypes.T, dosages[phenotypes.index])]
    r, df = ranks[0] @ ranks[1].T / len(phenotypes), len(phenotypes) - 2
    return pd.DataFrame(2 * stats.t.sf(np.abs(r) * np.sqrt(df / (1 - r**2)), df), phenotypes.columns, dosages.index)


def passing(p, level, others=0):
    rates = stats.false_discovery_control(np.append(p, np.ones(others)))[: len(p)]
    return set(p.index[rates < level])


def test_the_five_steps_match_a_direct_computation(study, homologs, found):
    chrom, dosages = study.panel.variants["chrom"].to_numpy(), study.panel.dosages
    near = pd.DataFrame(study.genes["chrom"].to_numpy()[:, None] == chrom, study.genes.index, dosages.index)
    blocked = near.copy()
    for first, second in homologs.to_numpy():
        blocked.loc[first] = blocked.loc[second] = near.loc[first] | near.loc[second]
    genes = all_pairs(study.fit.prepared["expression"].to_pandas(), dosages).mask(blocked).stack().dropna()
    components = all_pairs(study.fit.scores, dosages).stack()
    pathways, direct = passing(components, 0.05), passing(genes, 0.2)
    chosen = genes[genes.index.get_level_values(1).isin([variant for _, variant in pathways])]
    supported = {variant for _, variant in direct}
    through = {pair for pair in passing(chosen, 0.2, len(components)) if pair[1] in supported}

    def pairs(table):
        return set(map(tuple, table.iloc[:, :2].to_numpy()))

    assert pairs(found.pathways) == pathways
    assert pairs(found.pathways.query("supported")) == {pair for pair in pathways if pair[1] in supported}
    assert pairs(found.genes.query("gene_centric")) == direct
    assert pairs(found.genes.query("pathway_centric")) == through and len(through) > 50


def test_replication_is_spearman_and_follows_swapped_alleles(study, found):
    labels = study.panel.variants.rename(columns={"effect_allele": "other_allele", "other_allele": "effect_allele"})
    plain = replicate(found, study.second, study.panel.genotypes())
    swapped = replicate(found, study.second, 2 - study.panel.dosages, variants=labels)
    pd.testing.assert_frame_equal(plain.pairs, swapped.pairs, rtol=1e-3, atol=1e-5)
    row = plain.pairs.iloc[0]
    expected = stats.spearmanr(
        study.second.loc[row["gene"]], study.panel.dosages.loc[row["variant"], study.second.columns]
    )
    np.testing.assert_allclose([row["replication_r"], row["replication_p"]], expected, 1e-3)
    assert plain.pi1.query("max_p == 1e-6")["pi1_fixed"].min() > 0.8


def test_an_absent_variant_takes_its_best_proxy(study, found):
    variant, dosages = study.causal.iloc[0], study.panel.dosages
    linkage = dosages.drop(variant).T.corrwith(dosages.loc[variant]) ** 2
    discoveries = found.genes[found.genes["variant"] == variant].head(5)
    arguments, options = (study.second, dosages.drop(variant)), {"variants": study.panel.variants}
    with pytest.raises(bf.InputError, match="No discovery"):
        replicate(discoveries, *arguments, **options)
    dense = study.panel.variants.assign(pos=study.panel.variants["pos"] // 100)
    pairs = replicate(discoveries, *arguments, **options, reference=bf.read_genotypes(dosages, dense)).pairs
    assert set(pairs["tested_variant"]) == {linkage.idxmax()} and pairs["same_direction"].all()
    np.testing.assert_allclose(pairs["r2"], linkage.max(), 1e-3)


def test_loci_replicate_in_projected_scores(study):
    result = replicate(study.scan, study.fit.project(study.second), study.panel.genotypes())
    assert result.pairs["same_direction"].all() and result.pi1["pi1_fixed"][0] == 1


def test_pi1():
    rng = np.random.default_rng(0)
    p = np.concatenate([rng.random(7000), rng.beta(0.05, 20, 3000)])
    assert pi1(p) == pytest.approx(1 - (p > 0.05).mean() / 0.95) == pytest.approx(0.3, abs=0.02)
    lambdas = np.arange(1, 20) / 20

    def spline(values, penalty):
        return interpolate.make_smoothing_spline(lambdas, values, lam=penalty)(lambdas)

    penalty = optimize.brentq(lambda own: np.trace([spline(unit, own) for unit in np.eye(19)]) - 3, 1e-3, 1, rtol=1e-3)
    assert pi1(p, None) == pytest.approx(
        1 - spline([(p > own).mean() / (1 - own) for own in lambdas], penalty)[-1], abs=1e-3
    )
    assert np.isnan(pi1([]))
