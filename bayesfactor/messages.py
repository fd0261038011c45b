"""What a run tells its user: on standard error, and in the notes that a fit keeps."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_quiet: ContextVar[bool] = ContextVar("quiet", default=False)
_records: ContextVar[tuple[list[str], ...]] = ContextVar("records", default=())


def say(text: str) -> None:
    for record in _records.get():
        record.append(text)
    if not _quiet.get():
        print(text, file=sys.stderr)


def is_quiet() -> bool:
    return _quiet.get()


@contextmanager
def quiet(silent: bool = True) -> Iterator[None]:
    """Silence messages and progress bars inside a `with` block."""
    token = _quiet.set(silent)
    try:
        yield
    finally:
        _quiet.reset(token)


@contextmanager
def recording() -> Iterator[list[str]]:
    """Collect what is said inside a `with` block, printed or not."""
    record: list[str] = []
    token = _records.set((*_records.get(), record))
    try:
        yield record
    finally:
        _records.reset(token)
