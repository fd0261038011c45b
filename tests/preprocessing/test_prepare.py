import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayesfactor.errors import InputError
from bayesfactor.io.samples import assemble
from bayesfactor.messages import recording
from bayesfactor.preprocessing.counts import looks_like_counts, size_factors
from bayesfactor.preprocessing.prepare import prepare, transform
from bayesfactor.results.folder import read_groups, write_groups

METHODS = ("quantile", "standardize", "none")


def labelled(values, tissues=None):
    """Samples x genes. Individuals are numbered within each tissue."""
    people = pd.Series(0, range(len(values))).groupby(np.zeros(len(values)) if tissues is None else list(tissues))
    samples, genes = [f"s{own}" for own in range(len(values))], [f"g{own}" for own in range(values.shape[1])]
    contexts = {} if tissues is None else {"tissue": list(tissues)}
    return assemble(values, samples, genes, [f"p{own}" for own in people.cumcount()], contexts)


def logs(samples=60, genes=200, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.normal(8, 2, genes) + rng.normal(0, 0.7, (samples, genes))).astype(np.float32)


def counts(samples=60, genes=400, level=5.0):
    """Counts in which only the depth differs between samples, and that depth."""
    rng = np.random.default_rng(1)
    depth = np.exp(rng.normal(0, 0.6, samples))
    return rng.poisson(depth[:, None] * np.exp(rng.normal(level, 1, genes))).astype(np.float32), depth


def covariates(people=30):
    rng = np.random.default_rng(2)
    return pd.DataFrame({"age": rng.normal(50, 9, people), "batch": rng.choice(list("abc"), people)}).rename(
        "p{}".format
    )


def test_quantile_is_the_papers_recipe():
    values, tissues = np.random.default_rng(0).normal(size=(60, 200)).round(1), np.array(list("ab" * 30))
    result = prepare(labelled(values, tissues), normalize="quantile")["expression"].values
    for own in (tissues == "a", tissues == "b"):
        reference = np.sort(values[own].astype(np.float32).astype(float)).mean(0).astype(np.float32)
        matched = np.interp(stats.rankdata(values[own], axis=1) - 1, np.arange(200), reference).astype(np.float32)
        scores = stats.norm.ppf((stats.rankdata(matched, axis=0) - 0.5) / 30)
        np.testing.assert_allclose(result[own], scores - scores.mean(0), atol=1e-5)


@pytest.mark.parametrize("normalize", METHODS)
def test_order_does_not_matter(normalize):
    data, rng = labelled(counts(level=1)[0], "ab" * 30), np.random.default_rng(0)
    shuffled = prepare(data[rng.permutation(60), rng.permutation(400)], normalize=normalize)["expression"]
    expected = prepare(data, normalize=normalize)["expression"]
    np.testing.assert_allclose(shuffled.reindex_like(expected), expected, atol=1e-4)


def test_standardize_has_one_spread_for_each_gene():
    values = logs()
    single = prepare(labelled(values), normalize="standardize")["expression"]
    np.testing.assert_allclose(single, stats.zscore(values, ddof=1), atol=1e-4)
    both = prepare(labelled(np.vstack([values, 3 * values - 9]), "a" * 60 + "b" * 60), normalize="standardize")
    np.testing.assert_allclose(both["expression"], np.vstack([single, 3 * single]) / np.sqrt(5), atol=1e-4)
    np.testing.assert_allclose(
        prepare(labelled(values), normalize="none")["expression"], values - values.mean(0), atol=1e-4
    )


@pytest.mark.parametrize("normalize", METHODS)
def test_depth_does_not_drive_counts(normalize):
    values, depth = counts()
    with recording() as notes:
        result = prepare(labelled(values), normalize=normalize)["expression"].values
    assert "log2 scale, corrected for library size" in notes[0]
    assert np.mean(np.corrcoef(np.log(depth), result.T)[0, 1:] ** 2) < 0.05


@pytest.mark.parametrize("normalize", METHODS)
@pytest.mark.parametrize("level", [-1.5, 1])
def test_depth_is_no_principal_component_of_low_counts(normalize, level):
    values, depth = counts(100, level=level)
    result = prepare(labelled(values), normalize=normalize)["expression"].values
    components = np.linalg.svd(result, full_matrices=False)[0][:, :3]
    assert np.abs(np.corrcoef(np.log(depth), components.T)[0, 1:]).max() < 0.6


def test_tpm_keeps_what_follows_its_composition():
    values = counts()[0]
    values[::2, :3] *= 300
    prepared = prepare(labelled(1e3 * values / values.sum(1, keepdims=True)), normalize="none")
    assert prepared["is_counts"].all()
    assert not prepared["depth_slope"].any()


def test_scales_are_told_apart():
    values, rng = counts()[0], np.random.default_rng(0)
    assert all(map(looks_like_counts, [values, 1e6 * values / values.sum(1, keepdims=True), counts(level=-2)[0]]))
    others = [np.log2(1 + values), logs() - 8, logs() + 1000, rng.random((9, 99)) * 100, rng.integers(0, 3, (9, 99))]
    assert not any(map(looks_like_counts, others))
    kept = prepare(labelled(values), normalize="none", scale="log")["expression"]
    np.testing.assert_allclose(kept, values - values.mean(0), atol=0.01)
    with pytest.raises(InputError, match="negative"):
        prepare(labelled(logs() - 8), normalize="none", scale="counts")


def test_a_huge_gene_does_not_set_the_library_size():
    values, depth = counts()
    values[::2, 0] = 5 * values[::2].sum(1)
    np.testing.assert_allclose(size_factors(values, values.mean(0)), depth / depth.mean(), rtol=0.05)


def test_dropped_genes_are_listed():
    values = logs()
    values[:, 0], values[:, 1], values[:40, 2], values[:30, 3] = 0.1, np.nan, np.nan, 0
    values[::2, 4], values[::2, 5] = 0, np.nan  # in one tissue only
    prepared = prepare(labelled(values, "ab" * 30), normalize="quantile", max_zeros=0.2)
    reasons = {"g0": "constant", "g1": "empty", "g2": "mostly missing", "g3": "over 20% zeros"}
    assert prepared["dropped_reason"].to_series().to_dict() == reasons
    missing = np.zeros((60, 196), bool)
    missing[::2, :2] = True
    np.testing.assert_array_equal(prepared["expression"].isnull(), missing)


def test_sparse_counts_keep_their_genes():
    with recording() as notes:
        prepared = prepare(labelled(counts(200, level=-1.5)[0]), normalize="quantile", max_zeros=0.2)
    assert prepared.sizes["gene"] > 300
    assert "mostly zeros" in notes[0]


@pytest.mark.parametrize("normalize", METHODS)
def test_a_missing_value_is_its_genes_mean(normalize):
    values = logs()
    whole = prepare(labelled(values), normalize=normalize)["expression"].values
    gaps = np.random.default_rng(0).random(values.shape) < 0.05
    result = prepare(labelled(np.where(gaps, np.nan, values)), normalize=normalize)["expression"].values
    assert not result[gaps].any()
    assert np.abs(result.mean(0)).max() < 1e-5
    assert np.corrcoef(result[~gaps], whole[~gaps])[0, 1] > 0.98


def test_samples_without_information_are_dropped():
    values = logs(9)
    values[0], values[1] = np.nan, 0
    prepared = prepare(labelled(values, "aaaaaabbc"), normalize="quantile")
    assert list(prepared["sample"].values) == ["s2", "s3", "s4", "s5", "s6", "s7"]
    assert list(prepared["context"].values) == ["a", "b"]
    with pytest.raises(InputError, match="at least two samples"):
        prepare(labelled(values[:3]), normalize="none")


@pytest.mark.parametrize("normalize", METHODS)
@pytest.mark.parametrize(("genes", "tissues"), [(1, None), (5, "ab" * 10), (5, "abcdefghijklmnopqrst")])
def test_small_axes_keep_their_variation(normalize, genes, tissues):
    data = labelled(logs(20, genes), tissues)
    prepared = prepare(data, normalize=normalize)
    assert stats.spearmanr(prepared["expression"][::2, 0], data[::2, 0]).statistic > 0.999
    np.testing.assert_allclose(transform(prepared, data), prepared["expression"], atol=1e-5)


def test_the_highest_gene_survives_quantile_normalisation():
    values = logs()
    values[:, 0] += 15
    result = prepare(labelled(values), normalize="quantile")["expression"]
    assert stats.spearmanr(result[:, 0], values[:, 0]).statistic > 0.999


def test_covariates_match_least_squares_in_each_context():
    known, values = covariates(), logs()
    design = np.column_stack([known["age"], pd.get_dummies(known["batch"])]).astype(float)
    values[::2] += 3 * design[:, 1:2]
    values[0, 0] = np.nan
    with recording() as notes:
        given = known.assign(months=12 * known["age"])[::-1]
        result = prepare(labelled(values, "ab" * 30), normalize="none", covariates=given)["expression"].values
    assert "collinear with earlier ones in a: months" in notes[0]
    for own, rows, genes in [(0, slice(None), slice(1, None)), (1, slice(None), slice(None)), (0, slice(1, None), 0)]:
        measured = values[own::2][rows, genes]
        residuals = measured - design[rows] @ np.linalg.lstsq(design[rows], measured)[0]
        np.testing.assert_allclose(result[own::2][rows, genes], residuals, atol=1e-4)


@pytest.mark.parametrize(
    ("known", "message"),
    [(covariates(29), "no row for p29"), (covariates().assign(name=lambda own: own.index), "explain all 30 samples")],
)
def test_faults_in_covariates(known, message):
    with pytest.raises(InputError, match=message):
        prepare(labelled(logs(30)), normalize="none", covariates=known)


@pytest.mark.parametrize("normalize", METHODS)
@pytest.mark.parametrize("values", [logs(120), counts(120, level=1)[0]], ids=["logs", "counts"])
def test_a_saved_transform_reproduces_the_training_values(tmp_path, normalize, values):
    data, known = labelled(values, "ab" * 60), covariates(120).rename(lambda name: "s" + name[1:])
    known.iloc[3] = np.nan
    write_groups(tmp_path / "fit.nc", {"data": prepare(data, normalize=normalize, covariates=known)}, {})
    prepared = read_groups(tmp_path / "fit.nc")[0]["data"]
    result = transform(prepared, data[:, ::-1], known)
    assert np.nanmean(np.abs(result - prepared["expression"])) < (0.03 if normalize == "quantile" else 1e-5)
    np.testing.assert_allclose(transform(prepared, data[5:6], known), result[5:6], atol=1e-5)
    with pytest.raises(InputError, match="regressed out age, batch"):
        transform(prepared, data)
    with pytest.raises(InputError, match="batch is d for s0"):
        transform(prepared, data, known.assign(batch="d"))


@pytest.mark.parametrize("normalize", METHODS)
@pytest.mark.parametrize("values", [logs(genes=400), counts()[0]], ids=["logs", "counts"])
def test_absent_genes_do_not_bias_the_others(normalize, values):
    data = labelled(values, "a" * 60)
    prepared, high = prepare(data, normalize=normalize), values.mean(0) > np.median(values.mean(0))
    result = transform(prepared, data[:, high].drop_vars("context1"))
    assert result[:, ~high].isnull().all()
    assert set(result["context1"].values) == {"a"}
    assert np.corrcoef(result[:, high].values.ravel(), prepared["expression"][:, high].values.ravel())[0, 1] > 0.85
    assert abs(result.mean()) < 0.1


@pytest.mark.parametrize("normalize", METHODS)
def test_new_data_that_do_not_belong_are_refused(normalize):
    values, raw = logs(), counts(genes=200)[0]
    for fitted, new in [(values, 2**values), (values, stats.zscore(values)), (raw, np.log2(1 + raw))]:
        with pytest.raises(InputError, match="another scale"):
            transform(prepare(labelled(fitted), normalize=normalize), labelled(new[:1]))
    prepared = prepare(labelled(values, "ab" * 30), normalize=normalize)
    with pytest.raises(InputError, match="no context c"):
        transform(prepared, labelled(values, "ac" * 30))
    with pytest.raises(InputError, match="NAME=FILE"):
        transform(prepared, labelled(values))
    with pytest.raises(InputError, match="none of the fit's genes"):
        transform(prepared, labelled(values[:, :1], "ab" * 30).assign_coords(gene=["other"]))
