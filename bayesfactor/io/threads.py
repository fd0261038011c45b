"""Work through blocks of a file or an array in threads. NumPy and the table parser release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

THREADS = min(8, os.cpu_count() or 1)
WARM_BYTES = 30_000_000
BLOCK_VALUES = 250_000  # a block and its temporaries stay in the processor's cache


def in_threads[Task, Result](work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """The results in order. Only a few tasks are drawn ahead, and `work` must not call `say`."""
    # glibc keeps freed memory for reuse only once it has seen a block of this size. Until then each task's
    # temporaries go back to the system, and faulting them in again costs half as much as the work.
    np.empty(WARM_BYTES, np.uint8)
    with ThreadPoolExecutor(THREADS) as pool:
        running: deque[Future[Result]] = deque()
        for task in tasks:
            running.append(pool.submit(work, task))
            if len(running) > 2 * THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def blocks(length: int, width: int) -> list[slice]:
    """Cut an axis of this length, with `width` values at each position, into cache-sized pieces."""
    step = max(8, BLOCK_VALUES // max(width, 1))
    return [slice(start, start + step) for start in range(0, length, step)]
