"""Time and peak memory of every feature: python -m reports.benchmark.run [PART...]"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import bayesfactor as bf
from reports.benchmark import features, peers, shapes
from reports.common import markdown
from reports.scan_speed import run as scans

PARTS = {
    **{size: partial(features.measure, size) for size in features.SIZES},
    **{part.__name__: part for part in (peers.fits, peers.twins, shapes.iterations, shapes.curves, shapes.awkward)},
    **{part.__name__: part for part in (scans.gemma, scans.plink, scans.scaling, scans.formats)},
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch, bf.quiet():
            print(f"## {name}\n\n{markdown(pd.DataFrame(PARTS[name](Path(scratch))))}\n", flush=True)
