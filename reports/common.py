"""What the studies share: where reference data lives, and how a command is timed."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd

SHARED = Path(os.environ.get("BAYESFACTOR_SHARED", Path(__file__).resolve().parents[2] / "shared"))
BAYESFACTOR = [sys.executable, "-m", "bayesfactor"]
# Some machines turn bytecode caching off and pin OpenBLAS to an old kernel. Users' machines do neither.
HANDICAPS = ("PYTHONDONTWRITEBYTECODE", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
# A child's peak memory starts from its parent's, so a small go-between starts the command.
MEASURE = (
    "import resource, subprocess, sys, time; start = time.perf_counter(); code = subprocess.call(sys.argv[2:]);"
    "open(sys.argv[1], 'w').write(f'{time.perf_counter() - start} "
    "{resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss}'); sys.exit(code)"
)


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    output: str


def timed(command, **environment):
    """Wall time and peak memory of a whole command, with imports and compilation, and its standard output."""
    clean = {name: value for name, value in os.environ.items() if name not in HANDICAPS} | environment
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder) / "cost"
        arguments = [sys.executable, "-S", "-c", MEASURE, record, *map(str, command)]
        done = subprocess.run(arguments, env=clean, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{command} failed:\n{done.stderr[-3000:]}")
        seconds, kilobytes = map(float, record.read_text().split())
    return Cost(seconds, kilobytes * 1024 / 1e9, done.stdout)


def clock(function, *arguments, **keywords):
    """A call's result, and its seconds."""
    start = time.perf_counter()
    return function(*arguments, **keywords), time.perf_counter() - start


def write_gene_sets(sets, path):
    path.write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in sets.items()))


def markdown(table: pd.DataFrame) -> str:
    rows = [
        [f"{cell:.3g}".replace("nan", "") if isinstance(cell, float) else str(cell) for cell in row]
        for row in table.itertuples(False)
    ]
    return "\n".join(
        "| " + " | ".join(row) + " |" for row in [map(str, table.columns), ["---"] * table.shape[1], *rows]
    )
