"""Time reading, preparing and writing at the size of the SDA paper's cohort, beside plain pandas and SciPy."""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import bayesfactor as bf
from bayesfactor.io.writing import write_table
from bayesfactor.preprocessing.prepare import prepare
from reports.common import clock, markdown

INDIVIDUALS, GENES, TISSUES = 845, 18_409, ("adipose", "blood", "skin")


def plain_recipe(data):
    for _, tissue in data.groupby("context1"):
        values = tissue.to_numpy()
        matched = np.interp(stats.rankdata(values, axis=1) - 1, np.arange(GENES), np.sort(values).mean(0))
        stats.norm.ppf((stats.rankdata(matched, axis=0) - 0.5) / len(values))


def costs(work):
    start = time.process_time()
    return clock(work)[1], time.process_time() - start


def main(folder):
    values = np.random.default_rng(0).normal(5, 2, (GENES, INDIVIDUALS)).round(4)
    table = pd.DataFrame(values).rename(index="gene{}".format, columns="person{}".format)
    tall, wide, out = folder / "tall.tsv", folder / "wide.tsv", folder / "out.tsv"
    write_table(table, tall)
    write_table(table.T, wide)
    files, loadings = dict.fromkeys(TISSUES, tall), (table.iloc[:, :250] / 7).astype(np.float32)
    data = bf.read_expression(files)
    jobs = {
        f"Read three TSV files of {tall.stat().st_size / 1e6:.0f} MB": (
            lambda: bf.read_expression(files),
            lambda: [pd.read_csv(tall, sep="\t", index_col=0) for _ in TISSUES],
        ),
        "Read one, with genes in columns": (
            lambda: bf.read_expression(wide),
            lambda: pd.read_csv(wide, sep="\t", index_col=0),
        ),
        "The quantile recipe": (lambda: prepare(data, normalize="quantile"), lambda: plain_recipe(data)),
        "Write 18,409 x 250 loadings": (
            lambda: write_table(loadings, out),
            lambda: loadings.to_csv(out, sep="\t", float_format="%.6g"),
        ),
    }
    rows = [(name, *costs(ours), *costs(plain)) for name, (ours, plain) in jobs.items()]
    print(
        markdown(pd.DataFrame(rows, columns=["Work", "Seconds", "CPU seconds", "Plain seconds", "Plain CPU seconds"]))
    )
    tracemalloc.start()
    prepare(data, normalize="quantile")
    print(f"prepare allocates at most {tracemalloc.get_traced_memory()[1] / data.nbytes:.2f} times the data's size.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, bf.quiet():
        main(Path(scratch))
