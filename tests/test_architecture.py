"""Imports go one way, and the heavy ones wait until they are needed."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import bayesfactor

PACKAGE = Path(bayesfactor.__file__).parent
LAYERS = [
    {"errors", "messages", "settings"},
    {"io"},
    {"preprocessing"},
    {"datasets", "fitting"},
    {"sda", "plier"},
    {"results"},
    {"zoo"},
    {"association"},
    {"diagnostics"},
    {"plots"},
    {"report"},
    {"demo"},
    {"cli", "__main__"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}
HOMES = {name: home.split(".")[0] for name, home in bayesfactor._HOMES.items()}


def imports():
    """Each (file, the part that it belongs to, an imported name)."""
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path, part, (prefix + alias.name).split(".")) for alias in node.names)


def test_nothing_imports_from_a_later_layer():
    wrong = []
    for path, part, name in imports():
        if name[0] == "bayesfactor" and name[1:] not in ([], ["__version__"]) and part != "__init__":
            target = HOMES.get(name[1], name[1])
            if DEPTH[target] > DEPTH[part] or {part, target} == {"sda", "plier"}:
                wrong.append(f"{path.relative_to(PACKAGE)} imports {'.'.join(name)}")
    assert not wrong


def test_only_diagnostics_imports_arviz():
    assert {part for _, part, name in imports() if name[0].startswith("arviz")} == {"diagnostics"}


def test_the_package_and_its_parser_load_nothing_heavy():
    code = "import sys, bayesfactor.cli; bayesfactor.cli.parser(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"jax", "arviz", "matplotlib", "numpy", "pandas"} & set(loaded)


@pytest.mark.parametrize("name", bayesfactor.__all__)
def test_every_public_name_exists_and_is_documented(name):
    assert getattr(bayesfactor, name).__doc__
