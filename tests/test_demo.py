import shutil

import numpy as np
import pytest

from bayesfactor import demo
from bayesfactor.cli import main
from tests.plots import examples

pytestmark = pytest.mark.xdist_group("demo")


def test_the_demo_finds_what_it_planted(tmp_path):
    truth, sda, plier = demo.write_data(tmp_path / "data"), examples.demo(), examples.demo("plier")
    assert all(
        (tmp_path / "data" / name).read_bytes() == (sda.folder.parent / "data" / name).read_bytes()
        for name in demo.DATA
    )
    closest = {name: sda.fit.scores.corrwith(own).abs() for name, own in truth.scores.filter(like="network").items()}
    assert np.min([own.max() for own in closest.values()]) > 0.9
    leads = sda.scan.loci.set_index("component")["variant"].to_dict()
    assert leads == {closest[name].idxmax(): variant for name, variant in truth.causal.items()}
    assert plier.fit.summary()["confident"].any() and set(plier.scan.loci["variant"]) & set(truth.causal)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The command, with the analysis replaced by a copy of its results."""

    def build(stage):
        for name in ("data", *demo.MODELS):
            shutil.copytree(examples.demo_folder() / name, stage / name)
        return []

    examples.demo_folder()
    monkeypatch.setattr(demo, "_build", build)
    return lambda: main(["demo", "--out", str(tmp_path)])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_second_run_restores_its_own_files_and_keeps_the_users(run, tmp_path, capsys):
    assert run() == 0
    assert str(tmp_path / "sda" / "report.html") in capsys.readouterr().err
    for name in ("notes.txt", "data/mine.tsv", "sda/check.tsv", "sda/report.html"):
        (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    (tmp_path / "data" / "skin.tsv").unlink()
    assert run() == 0
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("again", "name"), [(False, "data/blood.tsv"), (False, "sda/report.html"), (True, "sda/fit.nc")]
)
def test_a_file_that_is_not_the_demos_stops_it(run, again, name, tmp_path, capsys):
    if again:
        run()
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    assert run() == 1
    assert str(tmp_path / name) in capsys.readouterr().err and contents(tmp_path) == before
