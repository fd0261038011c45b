"""Work through files or blocks of an array in threads. NumPy and the table parser release the interpreter's lock."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

THREADS = min(8, os.cpu_count() or 1)
BLOCK_VALUES = 250_000  # a block and its temporaries stay in the processor's cache


def in_threads(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """The results in order. `work` must not call `say`, whose state belongs to the caller's thread."""
    with ThreadPoolExecutor(THREADS) as pool:
        yield from pool.map(work, tasks)


def blocks(length: int, width: int) -> list[slice]:
    """Cut an axis of this length, with `width` values at each position, into cache-sized pieces."""
    step = max(8, BLOCK_VALUES // max(width, 1))
    return [slice(start, start + step) for start in range(0, length, step)]
