"""Write files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import pandas as pd


@contextmanager
def atomically(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block has finished."""
    path = Path(path)
    temporary = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_table(table: pd.DataFrame, path: str | PathLike[str], *, index: bool = True) -> None:
    with atomically(path) as temporary:
        table.to_csv(temporary, sep="\t", index=index, float_format="%.6g", lineterminator="\n")
