"""Every figure, as an editor would see it."""

import inspect
from contextvars import Context
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from bayesfactor import plots
from bayesfactor.plots import style
from tests.plots import examples
from tests.plots.examples import HOSTILE, LONG, demo, driven, hostile, made_up_check, resized
from tests.plots.layout import drawn_text, faults

pytestmark = [pytest.mark.xdist_group("demo"), pytest.mark.filterwarnings("error::UserWarning")]


@pytest.fixture(autouse=True)
def without_pyplot():
    with style.detached():
        yield


def crowded(model="sda"):
    return hostile(resized(demo(model).fit, 300))


def measured():
    return demo("plier").fit.scores.iloc[:, :2].set_axis([HOSTILE[1], LONG], axis=1)


FIGURES = {
    "page": lambda: plots.component(demo().fit, driven(), scan=demo().scan, highlight="gene1*"),
    "page with no locus": lambda: plots.component(demo().fit, "C1", scan=demo().scan),
    "page with two loci and no variant positions": lambda: plots.component(
        demo().fit, driven(), scan=examples.rescanned(locus_p=0.01), genes=demo().scan.genes
    ),
    "page with no scan": lambda: plots.component(crowded(), "C299"),
    "page of PLIER": lambda: plots.component(crowded("plier"), "LV1"),
    "page of views": lambda: plots.component(examples.linked(demo().fit), "C4"),
    "network": lambda: plots.network(demo().fit, scan=demo().scan),
    "network of long names": lambda: plots.network(crowded(), ["C3", "C4", "C299"], top=8),
    "variance": lambda: plots.variance(crowded()),
    "variance of three": lambda: plots.variance_by_context(resized(demo().fit, 3)),
    "variance of none": lambda: plots.variance(resized(demo().fit, 0)),
    "activity": lambda: plots.activity(crowded()),
    "patterns": lambda: plots.activity_patterns(crowded()),
    "profiles": lambda: plots.time_profiles(hostile(demo().fit), ["C1", "C2"]),
    "gene sets": lambda: plots.gene_set_heatmap(hostile(demo("plier").fit), auc=0, fdr=1),
    "top genes": lambda: plots.top_genes(crowded("plier"), top=3),
    "proportions": lambda: plots.proportions(demo("plier").fit, measured()),
    "scatter": lambda: plots.proportion_scatter(demo("plier").fit, measured()),
    "enrichment": lambda: plots.enrichment(demo().enrichment.assign(name=lambda own: LONG + own["name"])),
    "traits": lambda: plots.traits(demo().traits.assign(trait=lambda own: HOSTILE[1] + own["trait"])),
    "mcmc": lambda: plots.mcmc(made_up_check()),
    "predictive": lambda: plots.predictive(made_up_check()),
}


@pytest.mark.parametrize("name", FIGURES)
def test_no_text_overlaps_is_clipped_or_is_read_as_mathematics(name):
    assert faults(FIGURES[name]()) == []


def test_the_layout_check_sees_faults():
    figure = Figure((2, 2))
    for x, text in ((0.1, "first"), (0.15, "second"), (0.9, "too far")):
        figure.text(x, 0.5, text)
    assert faults(figure) == ["'too far' is clipped", "'first' overlaps 'second'"]


def test_names_are_thinned_to_the_room_and_stay_with_their_bars():
    fit, counts = resized(demo().fit, 300), []
    for width in (3, 12):
        ax = plots.variance(fit, ax=Figure((width, 3), layout="constrained").add_subplot())
        assert faults(ax) == []
        assert all(label.get_text() == fit.components[int(label.get_position()[0])] for label in ax.get_xticklabels())
        counts.append(len(ax.get_xticklabels()))
    assert 5 < counts[0] < counts[1] / 3


def test_names_stay_text_on_the_users_own_axes():
    ax = Figure().add_subplot()
    assert plots.context_scores(hostile(demo().fit), "C3", ax=ax) is ax
    assert HOSTILE[1] in [text for text, _ in drawn_text(ax)]


def test_every_single_panel_takes_an_ax():
    for name in plots.__all__:
        signature = inspect.signature(getattr(plots, name))
        assert ("ax" in signature.parameters) == (signature.return_annotation is mpl.axes.Axes), name


def test_the_users_settings_neither_change_nor_leak_in():
    plain = plots.convergence(demo().fit)
    with mpl.rc_context({"font.size": 30, "axes.facecolor": "black", "text.usetex": True}):
        before = mpl.rcParams.copy()
        ax = plots.convergence(demo().fit)
        assert faults(ax) == []
        assert dict.items(mpl.rcParams) == dict.items(before)
    assert (ax.get_facecolor(), ax.xaxis.label.get_size()) == (plain.get_facecolor(), plain.xaxis.label.get_size())


def test_pyplot_knows_of_a_figure_unless_it_is_detached():
    pyplot.switch_backend("agg")
    before = pyplot.get_fignums()
    plots.convergence(demo().fit)
    assert pyplot.get_fignums() == before
    ax = Context().run(plots.convergence, demo().fit)  # outside this module's `detached`
    assert pyplot.gca() is ax
    pyplot.close(ax.figure)


def test_saved_text_can_be_edited(tmp_path):
    figure = plots.context_scores(hostile(demo().fit), "C3").figure
    for suffix in ("svg", "pdf"):
        figure.savefig(tmp_path / f"figure.{suffix}")
    assert HOSTILE[1] in [node.text for node in ElementTree.parse(tmp_path / "figure.svg").iterfind(".//{*}text")]
    assert b"/Type3" not in (tmp_path / "figure.pdf").read_bytes()


def test_a_crowd_of_labels_gives_way_to_the_first():
    ax = style.panel(None)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    x, y = 0.5 + 0.01 * np.random.default_rng(0).standard_normal((2, 60))
    plots.labels.label_points(ax, x, y, pd.Index([f"gene{number}" for number in range(60)]))
    assert faults(ax) == []
    assert {"gene0", "gene1", "gene2", "gene3"} <= {text for text, _ in drawn_text(ax)}
