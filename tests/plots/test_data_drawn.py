"""The marks are where the data say, as worked out here from the input files or by SciPy."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import bayesfactor as bf
from bayesfactor import plots
from bayesfactor.plots import style
from bayesfactor.plots.genome import Genome
from tests.plots import examples
from tests.plots.examples import demo, demo_folder, driven, made_up_check

pytestmark = pytest.mark.xdist_group("demo")


@pytest.fixture(autouse=True)
def without_pyplot():
    with style.detached():
        yield


def data(name):
    return pd.read_csv(demo_folder() / "data" / f"{name}.tsv", sep="\t", index_col=0)


def dots(ax, markers="os"):
    return np.concatenate([line.get_xydata() for line in ax.lines if line.get_marker() in tuple(markers)])


def names(axis):
    return [axis.get_major_formatter()(place) for place in axis.get_majorticklocs()]


def cells(ax):
    return np.asarray(ax.collections[0].get_array())


def test_boxes_hold_each_genotypes_scores_under_its_alleles():
    fit, scan = demo().fit, demo().scan
    variant = scan.loci["variant"][0]
    effect, other = data("variants").loc[variant, ["effect_allele", "other_allele"]]
    groups = dict(list(fit.scores[driven()].groupby(data("genotypes").loc[variant])))
    ax = plots.genotype(scan, driven())
    alleles = [f"{other}/{other}", f"{other}/{effect}", f"{effect}/{effect}"]
    assert [label.get_text() for label in ax.get_xticklabels()] == [
        f"{name}\n({len(groups[copies])})" for copies, name in enumerate(alleles)
    ]
    points = dots(ax)
    for copies, own in groups.items():
        np.testing.assert_allclose(np.sort(points[points[:, 0].round() == copies, 1]), np.sort(own), atol=1e-6)
    assert variant in ax.get_title("center")


def test_several_components_share_a_variant():
    scan = demo().scan
    left, right = plots.genotypes(scan, [driven(), "C1"], scan.loci["variant"][0]).axes
    assert [own.get_text() for own in left.get_xticklabels()] == [own.get_text() for own in right.get_xticklabels()]
    assert "p =" in left.get_title("center") and "p =" not in right.get_title("center")
    np.testing.assert_allclose(np.sort(dots(right)[:, 1]), np.sort(demo().fit.scores["C1"]), atol=1e-6)


def test_the_page_puts_a_locus_over_its_cis_gene():
    fit, scan = demo().fit, demo().scan
    manhattan, _, loadings, tissues = plots.component(fit, driven(), scan=scan).axes
    peak = dots(manhattan)[dots(manhattan)[:, 1].argmax()]
    assert peak[1] == pytest.approx(-np.log10(scan.loci["p"][0]))
    expected = fit.loadings[driven()][fit.pip[driven()] > 0.5]
    np.testing.assert_allclose(np.sort(dots(loadings)[:, 1]), np.sort(expected))
    named = {text.get_text(): text.xy for text in loadings.texts}
    assert set(expected.abs().nlargest(10).index) <= set(named)
    assert manhattan.get_xlim() == loadings.get_xlim()
    assert abs(named[scan.loci["cis_genes"][0].split(", ")[0]][0] - peak[0]) < 1e6
    np.testing.assert_allclose([bar.get_width() for bar in tissues.patches], fit.context_scores[driven()])
    assert names(tissues.yaxis) == ["adipose", "blood", "skin"]


def test_a_family_is_highlighted_by_symbol_and_unplaced_genes_are_counted():
    fit, genes = demo().fit, data("genes")
    network = fit.network(driven())
    genes["symbol"] = np.where(genes.index.isin(network.index[:3]), "ZNF" + genes.index, "NA")
    ax = plots.loadings(fit, driven(), genes=genes.drop(network.index[-1]), highlight="ZNF*", top=100)
    np.testing.assert_allclose(np.sort(dots(ax, "s")[:, 1]), np.sort(network["loading"][:3]))
    assert f"({len(network) - 1} shown)" in ax.get_title("left")
    assert {f"ZNF{network.index[0]}", network.index[5]} <= {text.get_text() for text in ax.texts}


def test_without_positions_the_largest_genes_are_named_in_order():
    fit = demo().fit
    ax = plots.loadings(fit, "C3", top=8)
    assert set(names(ax.xaxis)) == set(fit.loadings["C3"].abs().nlargest(8).index)
    np.testing.assert_allclose(dots(ax)[:, 1], fit.loadings["C3"][names(ax.xaxis)])


def test_a_large_table_of_tests_is_thinned_without_losing_a_peak():
    rng, count = np.random.default_rng(0), 500_000
    chrom = rng.choice(["chr10", "chr2", "chrX"], count)
    table = pd.DataFrame({"chrom": chrom, "pos": rng.integers(1, 10**8, count), "p": rng.random(count)})
    table.loc[:4, "p"] = [1e-9, 1e-20, 1e-31, 0, np.nan]
    ax = plots.manhattan(table)
    heights = np.sort(dots(ax)[:, 1])
    assert len(heights) < count / 10
    np.testing.assert_allclose(heights[-4:], [9, 20, 31, 307.65], atol=0.01)
    assert names(ax.xaxis) == ["2", "10", "X"]


def test_chromosomes_are_ordered_and_matched_across_spellings():
    table = pd.DataFrame({"chrom": ["chrIX", "chrM", "chrX", "chrII", "chrV"], "pos": 5})
    genome = Genome.covering(table)
    assert genome.names == ["II", "V", "IX", "X", "M"]
    x, number = genome.place(pd.Series(["MT", "II", "7", None]), [5] * 4)
    assert list(number) == [4, 0, -1, -1] and x[0] > x[1] and np.isnan(x[2:]).all()


def test_qq_ends_at_the_strongest_test():
    scan = demo().scan
    points = dots(plots.qq(scan, driven()))
    np.testing.assert_allclose(points[points[:, 1].argmax()], -np.log10([1 / 4001, scan.loci["p"][0]]), rtol=1e-3)


def test_overviews_show_the_fits_tables():
    fit = demo().fit
    bars = sorted(plots.variance(fit).patches, key=lambda bar: bar.get_x())
    np.testing.assert_allclose([bar.get_height() for bar in bars], 100 * fit.summary()["variance_explained"])
    np.testing.assert_allclose(cells(plots.variance_by_context(fit)), 100 * fit.variance_explained)
    ax = plots.activity(fit)
    scores = fit.context_scores[names(ax.xaxis)]
    np.testing.assert_allclose(cells(ax), scores / scores.abs().max())
    np.testing.assert_allclose(plots.convergence(fit).lines[0].get_ydata(), fit.history)
    heights = [bar.get_height() for bar in plots.pip_distribution(fit).patches]
    assert (sum(heights), sum(heights[10:])) == (fit.pip.size, (fit.pip >= 0.5).to_numpy().sum())
    assert sum(bar.get_height() for bar in plots.scores(fit, "C1").patches) == 200


def test_patterns_are_counted():
    fit = demo().fit
    ax = plots.activity_patterns(fit)
    column, row = ax.lines[-1].get_xydata().astype(int).T
    drawn = {
        ", ".join(fit.context_scores.index[row[column == place]]): int(text.get_text())
        for place, text in enumerate(ax.texts)
    }
    assert drawn == fit.summary()["active_contexts"].value_counts().to_dict()


def test_time_runs_in_numbers():
    fit = examples.with_levels(demo().fit, ["0", "2", "10"])
    np.testing.assert_allclose(dots(plots.time_profile(fit, "C3")), np.c_[[0, 2, 10], fit.context_scores["C3"]])


def test_cluster_sizes_are_counted():
    fit = demo().fit
    groups = fit.groups | {"runs": xr.Dataset({"cluster_size": ("cluster", [4, 4, 4, 2, 1, 1])})}
    consensus = type(fit)(groups, fit.metadata | {"settings": fit.settings | {"runs": 4, "min_runs": 2}})
    ax = plots.cluster_sizes(consensus)
    assert [bar.get_height() for bar in ax.patches] == [2, 1, 0, 3]
    assert ax.get_legend_handles_labels()[1] == ["Dropped (2)", "Kept (4)"]


def test_the_u_heatmap_is_filtered_and_scaled():
    fit = demo("plier").fit
    for auc, fdr in ((0.7, 0.05), (0.5, 0.9)):
        ax = plots.gene_set_heatmap(fit, auc=auc, fdr=fdr, top=100)
        links = fit.gene_sets.query("auc > @auc and fdr < @fdr")
        expected = links.pivot(index="gene_set", columns="component", values="coefficient").fillna(0)
        assert cells(ax).shape == expected.shape
        np.testing.assert_allclose(cells(ax), (expected / expected.max()).loc[names(ax.yaxis), names(ax.xaxis)])


def test_top_genes_show_expression_and_mark_members():
    fit = demo("plier").fit
    name = fit.summary()["confident"].idxmax()
    genes, order = fit.loadings[name].nlargest(30).index, fit.scores[name].sort_values().index
    values = data("blood").loc[genes, order]
    ax = plots.top_genes(fit, name, top=30)
    assert names(ax.yaxis) == list(genes)
    np.testing.assert_allclose(cells(ax), stats.zscore(values, axis=1), atol=1e-3)
    sets = bf.read_gene_sets(demo_folder() / "data" / "sets.gmt")
    members = {gene for own in fit.gene_sets.query("component == @name")["gene_set"] for gene in sets[own]}
    assert set(genes[dots(ax)[:, 1].astype(int)]) == members & set(genes)

    others = fit.loadings.loc[genes].drop(columns=name) @ fit.scores.loc[order].drop(columns=name).T
    left = stats.zscore(stats.zscore(values, axis=1, ddof=1) - others, axis=1)
    np.testing.assert_allclose(cells(plots.top_genes(fit, name, top=30, regress=True)), left, atol=0.01)


def test_proportions_are_matched_by_id_and_the_lines_are_significance_levels():
    fit, rng = demo("plier").fit, np.random.default_rng(0)
    measured = (fit.scores["LV3"] / fit.scores["LV3"].std() + rng.normal(0, 0.5, 200)).to_frame("T cells")
    measured = measured.sample(35, random_state=0)
    ax = plots.proportions(fit, measured)
    assert names(ax.yaxis) == ["T cells (LV3)"]
    rho = stats.spearmanr(measured["T cells"], fit.scores["LV3"][measured.index]).statistic
    assert ax.patches[0].get_width() == pytest.approx(rho)
    lines = np.array([line.get_xdata()[0] for line in ax.lines])
    np.testing.assert_allclose(stats.t.sf(lines * np.sqrt(33 / (1 - lines**2)), 33), [0.05, 0.01, 0.001])


def test_enrichment_and_traits_show_their_tables():
    ax, table = plots.enrichment(demo_folder() / "sda" / "enrichment.tsv"), demo().enrichment
    marks, fdr = ax.collections[0], table.set_index(["component", "name"])["fdr"]
    keys = [(names(ax.xaxis)[x], names(ax.yaxis)[y]) for x, y in marks.get_offsets().astype(int)]
    assert len(keys) >= 6
    np.testing.assert_allclose(marks.get_array(), -np.log10(fdr[keys]))

    ax, table = plots.traits(demo().traits), demo().traits
    bmi = table.query("trait == 'bmi'").set_index("component")["r"]
    np.testing.assert_allclose(cells(ax)[names(ax.yaxis).index("bmi")], bmi[names(ax.xaxis)])
    assert len(dots(ax)) == (table["fdr"] <= 0.05).sum() >= 2


def test_replication_has_a_curve_for_each_approach():
    columns = {"approach": ["pathway_centric", "gene_centric"] * 3, "max_p": np.repeat([1, 1e-7, 1e-8], 2)}
    shares = {"pi1_fixed": [0.6, 0.3, 0.8, 0.7, 0.9, 1], "pi1_smoothed": [0.7, 0.4, 0.9, 0.8, 1, 1]}
    table = pd.DataFrame(columns | shares | {"pairs": [90, 80, 30, 20, 9, 2]})
    curves = {line.get_label(): list(line.get_ydata()) for line in plots.replication(table).lines}
    assert curves == {"Pathway-centric": [0.6, 0.8, 0.9], "Gene-centric": [0.3, 0.7]}
    assert list(plots.replication(table, smoothed=True).lines[0].get_ydata()) == [0.7, 0.9, 1]


def test_checks_are_drawn():
    check = made_up_check()
    np.testing.assert_allclose(dots(plots.pip_agreement(check), "s"), [[0.8, 0.3]])
    np.testing.assert_allclose(dots(plots.interval_widths(check))[:, 1], [1.1, 1.9])
    np.testing.assert_allclose(plots.residuals(check).lines[0].get_ydata(), [0.2, 0.5, np.nan])
    assert [bar.get_width() for bar in plots.link_frequencies(made_up_check("plier")).patches] == [0.9, 0.6]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plots.component(demo().fit, "C99"), "no component 'C99'"),
        (lambda: plots.component(demo("plier").fit, "LV1", scan=demo().scan), "not of this fit"),
        (lambda: plots.loadings(demo().fit, "C1", highlight="HLA*"), "No gene matches"),
        (lambda: plots.genotype(demo().scan, "C1"), "no significant locus"),
        (lambda: plots.genotype(demo().scan, "C1", "rs0"), "genotypes of its lead variants"),
        (lambda: plots.manhattan(pd.DataFrame({"p": [0.1]})), "lacks chrom, pos"),
        (lambda: plots.activity(demo("plier").fit), "Only SDA"),
        (lambda: plots.gene_set_heatmap(demo().fit), "no gene sets"),
        (lambda: plots.cluster_sizes(demo().fit), "--runs"),
        (lambda: plots.proportions(demo("plier").fit, pd.DataFrame({"T": [1.0, 2.0]})), "samples in rows"),
        (lambda: plots.network(examples.resized(demo().fit, 110), [f"C{n}" for n in range(1, 111)]), "Cytoscape"),
    ],
)
def test_what_cannot_be_drawn_is_named(call, message):
    with pytest.raises(bf.InputError, match=message):
        call()


def test_the_scan_of_another_fit_with_the_same_names_is_refused():
    fit = demo().fit
    main = fit.groups["components"]
    other = type(fit)(fit.groups | {"components": main.assign(scores=main["scores"].roll(component=1))}, fit.metadata)
    with pytest.raises(bf.InputError, match="not of this fit"):
        plots.component(other, "C1", scan=demo().scan)
