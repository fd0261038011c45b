import inspect

import pytest
from matplotlib.image import imread

from bayesfactor import plots
from bayesfactor.cli import main
from bayesfactor.cli.figures import FIGURES
from tests.plots import examples
from tests.plots.examples import demo, demo_folder, driven

pytestmark = pytest.mark.xdist_group("demo")


def plot(figure, *arguments, source="sda"):
    return main(["plot", figure, str(demo_folder() / source), *map(str, arguments), "--quiet"])


def test_the_command_reaches_every_figure_and_option():
    assert {name.replace("-", "_") for name in FIGURES} == set(plots.__all__) - {"graph", "export_network"}
    for name, (_, arguments) in FIGURES.items():
        _, *parameters = inspect.signature(getattr(plots, name.replace("-", "_"))).parameters
        assert {word.lstrip("-") for word in arguments.split()} - {"view"} == set(parameters) - {"ax", "scan", "view"}


def test_each_kind_of_source_and_format(tmp_path):
    assert plot("component", driven(), "--highlight", "gene1*", "--out", tmp_path / "page.svg") == 0
    assert demo().scan.loci["variant"][0] in (tmp_path / "page.svg").read_text(encoding="utf-8")
    assert plot("qq", "--size", 4, 3, "--dpi", 50, "--out", tmp_path / "new" / "qq.png") == 0
    assert imread(tmp_path / "new" / "qq.png").shape[:2] == (150, 200)
    assert plot("traits", "C1", "C2", "--out", tmp_path / "traits.pdf") == 0
    assert (tmp_path / "traits.pdf").read_bytes().startswith(b"%PDF")
    assert plot("network", "LV1", "--out", tmp_path / "edges.tsv", source="plier") == 0
    assert demo("plier").fit.loadings["LV1"].idxmax() in (tmp_path / "edges.tsv").read_text()


def test_a_linked_fit_asks_for_a_view(tmp_path, capsys):
    examples.linked(demo().fit).save(tmp_path)
    assert plot("activity", "--out", tmp_path / "a.svg", source=tmp_path) == 1
    assert "--view" in capsys.readouterr().err
    assert plot("activity", "--view", "protein", "--out", tmp_path / "a.svg", source=tmp_path) == 0


@pytest.mark.parametrize(
    ("figure", "name", "message"),
    [
        ("variance", "mine.png", "exists already"),
        ("variance", "a.doc", ".png or"),
        ("mcmc", "a.png", "bayesfactor check"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(figure, name, message, tmp_path, capsys):
    (tmp_path / "mine.png").write_text("mine")
    assert plot(figure, "--out", tmp_path / name) == 1
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
