import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

import bayesfactor as bf
from bayesfactor.cli import main


def run(*arguments):
    return main(list(map(str, arguments)))


def table(path, **options):
    return pd.read_csv(path, sep="\t", **{"index_col": 0, **options})


def test_the_command_gives_what_python_gives(cohort_files, sda_fit, tmp_path, capsys):
    assert run("sda", *cohort_files, "--out", tmp_path) == 0
    assert "500 genes" in capsys.readouterr().err
    expected = {
        "scores": sda_fit.scores,
        "loadings": sda_fit.loadings,
        "pip": sda_fit.pip,
        "context_scores": sda_fit.context_scores,
    }
    for name, values in expected.items():
        pd.testing.assert_frame_equal(
            table(tmp_path / f"{name}.tsv"), values, atol=1e-4, check_dtype=False, check_names=False
        )
    assert list(table(tmp_path / "components.tsv")["size"]) == list(
        table(tmp_path / "networks.tsv").groupby(level=0).size()
    )
    assert not (tmp_path / "checkpoints").exists()

    assert run("table", tmp_path, "networks", "--fdr", 0.01, "--out", tmp_path / "strict.tsv") == 0
    assert list(table(tmp_path / "strict.tsv").loc["C1", "gene"]) == list(sda_fit.network("C1", fdr=0.01).index)
    assert run("impute", tmp_path, "--context", "skin", "--out", tmp_path / "skin.tsv") == 0
    assert table(tmp_path / "skin.tsv").shape == (500, 150 - (sda_fit.prepared["context1"] == "skin").sum())
    assert run("project", tmp_path, *cohort_files, "--out", tmp_path / "again.tsv") == 0
    assert table(tmp_path / "again.tsv").corrwith(sda_fit.scores).min() > 0.999


def test_options_override_a_config_file_and_separate_jobs_combine(cohort_files, tmp_path):
    (tmp_path / "settings.toml").write_text("components = 3\nseed = 9\ninclusion-cap = 0.2\n")
    for seed in (1, 2):
        assert (
            run(
                "sda",
                *cohort_files,
                "--config",
                tmp_path / "settings.toml",
                "--seed",
                seed,
                "--out",
                tmp_path / str(seed),
            )
            == 0
        )
    assert {"components": 3, "seed": 2, "inclusion_cap": 0.2}.items() <= bf.load(tmp_path / "2").settings.items()
    assert run("combine", tmp_path / "1", tmp_path / "2", "--out", tmp_path / "both") == 0
    assert table(tmp_path / "both/components.tsv")["stability"].max() == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.tsv", "--out", "new"], "absent.tsv"),
        (["absent.tsv", "--out", "taken"], "already holds a result"),
        (["absent.tsv", "--out", "taken/scores.tsv/below"], "Cannot write"),
        (["absent.tsv", "--out", "new", "--runs", "0"], "runs must be at least 1"),
        (["--view", "absent.tsv", "--out", "new"], "NAME=FILE"),
        (["--out", "new"], "Give expression data"),
    ],
)
def test_errors_come_first_and_name_their_cause(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/scores.tsv").write_text("mine")
    assert run("sda", *arguments) == 1
    assert message in capsys.readouterr().err
    assert (tmp_path / "taken/scores.tsv").read_text() == "mine"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_killed_fit_resumes_and_reaches_the_same_result(cohort_files, tmp_path, capsys):
    command = ["sda", *cohort_files, "--runs", "3", "--out", str(tmp_path / "killed")]
    for stop, number in ((signal.SIGTERM, 1), (signal.SIGKILL, 2)):
        environment = os.environ | {"BAYESFACTOR_CHECKPOINT_SECONDS": "0"}
        with subprocess.Popen(
            [sys.executable, "-m", "bayesfactor", *command], env=environment, stderr=subprocess.PIPE
        ) as job:
            while not (tmp_path / f"killed/checkpoints/run-{number}.npz").exists() and job.poll() is None:
                time.sleep(0.005)
            time.sleep(0.05)
            job.send_signal(stop)
            assert b"Traceback" not in job.communicate()[1]
        assert job.returncode != 0
    assert run(*command, "--seed", 1) == 1
    assert "other inputs or settings" in capsys.readouterr().err

    assert run(*command) == 0
    said = capsys.readouterr().err
    assert "run-1: already finished" in said
    assert "run-2: resuming" in said
    assert run(*command[:-1], tmp_path / "whole") == 0
    for name in ("scores.tsv", "pip.tsv", "components.tsv"):
        assert (tmp_path / "killed" / name).read_text() == (tmp_path / "whole" / name).read_text()
