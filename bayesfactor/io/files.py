"""Open a user's file, and turn whatever stops that into a message that names it."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from pandas.io.common import get_handle

from bayesfactor.errors import InputError

FilePath = str | PathLike[str]
COMPRESSED = (".gz", ".bgz", ".bz2", ".xz", ".zst", ".zip")


def _uncompressed(path: FilePath) -> Path:
    return Path(Path(path).stem if Path(path).suffix.lower() in COMPRESSED else Path(path).name)


def suffix(path: FilePath) -> str:
    """`.tsv` for `a.TSV.gz`."""
    return _uncompressed(path).suffix.lower()


def stem(path: FilePath) -> str:
    return _uncompressed(path).stem


@contextmanager
def reading(path: FilePath) -> Iterator[Path]:
    try:
        yield Path(path).expanduser()
    except InputError, MemoryError:
        raise
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8, or give it its format's extension.") from error
    except Exception as error:  # each decompressor and format library has its own
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def lines(path: FilePath) -> Iterator[str]:
    """The lines of a text file, compressed or not, with their ends."""
    method = "gzip" if Path(path).suffix.lower() == ".bgz" else "infer"
    with reading(path) as file, get_handle(file, "r", encoding="utf-8-sig", compression=method) as opened:
        for number, line in enumerate(opened.handle, 1):
            if "\0" in line:
                raise InputError(f"Line {number} of {path} has a NUL byte. Save the file as plain UTF-8 text.")
            yield line
