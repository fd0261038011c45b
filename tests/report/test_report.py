import base64
import re
import shutil
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest

import bayesfactor as bf
from bayesfactor.cli import main
from bayesfactor.report import charts, pictures
from tests.plots import examples
from tests.plots.examples import HOSTILE, demo, demo_folder, driven

pytestmark = pytest.mark.xdist_group("demo")


def part(path, name):
    """The words of one of the page's sections."""
    html = re.search(rf'<section id="{name}">(.*?)</section>', path.read_text(encoding="utf-8"), re.DOTALL)[1]
    return " ".join(unescape(re.sub(r"<[^>]*>", "", html)).split())


@pytest.fixture
def without_pictures(monkeypatch):
    monkeypatch.setattr(pictures, "embedded", lambda figures: [])


def test_the_demo_report_tells_what_the_folder_holds():
    path, (lead, *_) = demo_folder() / "sda" / "report.html", demo().scan.loci.itertuples()
    summary, methods = part(path, "summary"), part(path, "methods")
    assert demo().fit.headline() in summary and f"{lead.variant} (chromosome {lead.chrom}, {lead.pos:,};" in summary
    batch = demo().traits.query("flagged")["component"].iloc[0]
    assert f"Driven by a technical variable (batch): {batch}" in summary and "Associated with bmi" in summary
    for phrase in (
        "1,000 genes in 3 contexts",
        "200 individuals",
        "4,000 variants",
        "Nature Genetics",
        "inclusion_cap",
    ):
        assert phrase in methods
    assert "Nature Methods" in part(demo_folder() / "plier" / "report.html", "methods")
    html = path.read_text(encoding="utf-8")
    assert re.findall(r'<details id="component-(\w+)"', html) == list(demo().fit.components)
    assert all(own.startswith(("#", "data:")) for own in re.findall(r'(?:src|href)="([^"]*)"', html))
    images = re.findall(r'base64,([^"]*)"', html)
    assert len(images) >= 9 and all(ElementTree.fromstring(base64.b64decode(own)).tag.endswith("svg") for own in images)


@pytest.mark.usefixtures("without_pictures")
def test_trouble_comes_first(tmp_path):
    fit = demo().fit
    scores = fit.groups["components"]["scores"].copy()
    scores[0, 4] = 100
    groups = fit.groups | {"components": fit.groups["components"].assign(scores=scores)}
    spoiled = type(fit)(groups, fit.metadata | {"stop": "iteration limit"})
    path = bf.write_report(spoiled, tmp_path / "r.html", check=examples.made_up_check())
    care = part(path, "summary").split("What needs care")[1]
    for phrase in ("Not converged", "MCMC disagrees with the fit: C2.", "over half of the variance: C5."):
        assert phrase in care
    assert "MCMC disagrees" in part(path, "sections").split("C2")[1].split("C3")[0]


def test_a_fit_with_no_components_has_a_report(tmp_path):
    path = bf.write_report(examples.resized(demo().fit, 0), tmp_path / "r.html")
    assert "no component" in part(path, "summary") and "no components" in part(path, "components")


@pytest.mark.usefixtures("without_pictures")
def test_a_linked_fit_shows_each_view(tmp_path):
    path = bf.write_report(examples.linked(demo().fit), tmp_path / "r.html")
    assert "expression, protein" in part(path, "components") and "features of protein" in part(path, "methods")


@pytest.mark.usefixtures("without_pictures")
def test_only_its_own_report_is_replaced_unasked(tmp_path, capsys):
    shutil.copy(demo_folder() / "plier" / "fit.nc", tmp_path)
    (tmp_path / "traits.tsv").write_text("person\theight\nperson1\t170\n")  # the user's own, of the same name
    report, command = tmp_path / "report.html", ["report", str(tmp_path)]
    report.write_text("my notes on bayesfactor")
    assert main(command) == 1 and "--overwrite" in capsys.readouterr().err
    assert report.read_text() == "my notes on bayesfactor"
    assert main([*command, "--overwrite"]) == 0
    assert main([*command, "--title", "Second"]) == 0 and "<h1>Second</h1>" in report.read_text(encoding="utf-8")


def test_dots_land_where_the_data_are():
    chart = charts.Chart("", "", "", (0, charts.WIDTH), (0, charts.HEIGHT))
    chart.dots("", [500, 10, 10], [20, 150, 0])
    steps = np.array(re.findall(r"m(\d+) ?(-?\d+)h0", chart.paths[0][1]), int)
    assert steps.cumsum(0).tolist() == [[10, 50], [10, 200], [500, 180]]


def test_a_boxplot_has_its_marks_at_the_quartiles():
    values = np.random.default_rng(0).normal(size=101)
    chart = charts.boxes("", {"A/A": values})
    low, high = chart.ylim
    heights = {kind: {int(y) for y in re.findall(r" (\d+)", path)} for kind, path in reversed(chart.paths)}
    first, median, third = np.round(charts.HEIGHT * (high - np.percentile(values, [25, 50, 75])) / (high - low))
    assert (heights["box"], heights["median"]) == ({first, third}, {median})


@pytest.fixture(scope="module")
def browser():
    executable = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if executable is None:
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    """It fails a test in which a script fails or anything but the file is asked for."""
    page, problems = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
    yield page
    page.context.close()
    assert problems == []


def rows(page):
    return page.locator("#table tbody tr:visible td:first-child").all_inner_texts()


def test_the_table_sorts_searches_and_leads_to_sections(page):
    fit, loci = demo().fit, demo().scan.loci
    page.goto((demo_folder() / "sda" / "report.html").as_uri())
    assert rows(page) == list(fit.components)
    page.get_by_role("button", name="Genes", exact=True).click()
    assert rows(page) == list(fit.summary().sort_values("size", kind="stable").index)
    for expected in (loci["component"], loci["component"][::-1]):  # blanks stay last
        page.get_by_role("button", name="Lead p").click()
        assert rows(page)[: len(loci)] == list(expected)
    page.get_by_role("button", name="Component").click()
    assert rows(page) == list(fit.components)

    gene = next(gene for gene in fit.network("C1").index[100:] if len(gene) == 7 and gene != "gene100")
    page.fill("#search", gene.upper())
    assert rows(page) == list(fit.components[fit.pip.loc[gene] > 0.5])
    page.fill("#search", loci["variant"][0])
    assert rows(page) == [driven()] and page.locator("#sections details:visible").count() == 1
    page.locator(f"#component-{driven()} summary").click()
    page.locator("#table").get_by_role("link", name=driven()).click()
    assert page.locator(f"#component-{driven()} svg").first.is_visible()

    page.fill("#search", "")
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_names_are_text_in_the_page(page, tmp_path):
    path = bf.write_report(examples.hostile(examples.resized(demo().fit, 4)), tmp_path / "r.html", title=HOSTILE[0])
    page.set_viewport_size({"width": 360, "height": 800})
    page.goto(path.as_uri())
    assert page.evaluate("window.hacked") is None and page.locator("script").count() == 1
    assert page.title() == HOSTILE[0] and all(name in page.inner_text("#table") for name in HOSTILE)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
