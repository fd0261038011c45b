"""The README, docs, model cards and tutorials say things that are true."""

import os
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import bayesfactor
from bayesfactor.cli import main, parser
from bayesfactor.plier.settings import PlierSettings
from bayesfactor.sda.settings import SdaSettings

ROOT = Path(__file__).parents[1]
PAGES = sorted(
    [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("models/**/*.md"), *ROOT.glob("tutorials/*.md")]
)
REPORTS = sorted(ROOT.glob("reports/**/*.md"))
BLOCK = re.compile(r"(<!-- not run -->\n+)?```(\w+)\n(.*?)```", re.DOTALL)


def each(name, paths):
    return pytest.mark.parametrize(name, paths, ids=[str(path.relative_to(ROOT)) for path in paths])


def commands(block):
    lines = block.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("bayesfactor ")]


@each("page", PAGES + REPORTS)
def test_commands_parse_and_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for _, language, block in BLOCK.findall(text):
        for command in commands(block) if language == "bash" else []:
            if not {"--help", "--version"} & set(command):
                assert parser().parse_args([re.sub(r"^\$\w+$", "1", word) for word in command]).run
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", BLOCK.sub("", text))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_names_every_command_and_setting():
    expected = {
        "commands": [f"`{name}" for name in parser()._subparsers._group_actions[0].choices],
        "sda": [f"--{name.replace('_', '-')}" for name in SdaSettings.__dataclass_fields__],
        "api": bayesfactor.__all__,
    }
    for page, names in expected.items():
        text = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
        assert [name for name in names if name not in text] == []


@each("config", sorted(ROOT.glob("models/*/paper.toml")))
def test_the_papers_settings_are_valid(config):
    settings = PlierSettings if config.parent.name == "plier" else SdaSettings
    assert isinstance(settings.resolve(config, {}), settings)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual") / "bayesfactor-demo"
    assert main(["demo", "--out", str(folder)]) == 0
    return folder


@pytest.mark.manual
@each("page", PAGES)
def test_snippets_run(page, demo, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path / demo.name)
    (tmp_path / "models").symlink_to(ROOT / "models")
    monkeypatch.chdir(tmp_path)
    names = {}
    for not_run, language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python" and not not_run:
            exec(compile(block, str(page), "exec"), names)
        for command in commands(block) if language == "bash" and not not_run else []:
            if any(demo.name in word for word in command):
                assert main(command) == 0, command


@pytest.mark.manual
@each("example", sorted(ROOT.glob("models/*/example.py")))
def test_examples_run(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.manual
@each("path", sorted(ROOT.glob("tutorials/*.ipynb")))
def test_tutorials_run(path, tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(path, 4)
    if notebook.metadata.get("public_data") and "BAYESFACTOR_DATA" not in os.environ:
        pytest.skip("needs public data: set BAYESFACTOR_DATA")
    nbclient.execute(notebook, cwd=tmp_path)
    assert any("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))
