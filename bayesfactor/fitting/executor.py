"""Where independent tasks run: in this process, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import Any

from bayesfactor.errors import InputError, require

CONNECT_SECONDS = 10


class _Local(Executor):
    """Runs each task at once. One task already uses every core, through its matrix products."""

    def submit[Result](self, function: Callable[..., Result], /, *arguments: Any, **keywords: Any) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_result(function(*arguments, **keywords))
        return future


class _Box:
    """Keeps Dask from looking inside the shared data, whose tuples it would read as tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _identity(box: _Box) -> _Box:
    return box


def _call[Result](function: Callable[[Any, Any], Result], shared: _Box, item: _Box) -> Result:
    return function(shared.content, item.content)


def _in_order(executor: Any, function: Callable, shared: Any, items: Iterable, window: int) -> Iterator:
    pending: deque = deque()
    for item in items:
        pending.append(executor.submit(_call, function, shared, _Box(item)))
        if len(pending) >= window:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def map_tasks[Result](
    function: Callable[[Any, Any], Result], shared: Any, items: Iterable[Any], scheduler: str | None = None
) -> Iterator[Result]:
    """Yield `function(shared, item)` for each item, in order. Items are drawn only a few ahead of the results.

    With the address of a Dask `scheduler`, each worker receives `shared` once. `function` must be importable.
    """
    if scheduler is None:
        yield from _in_order(_Local(), function, _Box(shared), items, window=1)
        return
    distributed = require("distributed", "cluster")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        # A task, not scattered data: the scheduler can then supply it again if the workers that hold it die.
        sent = client.submit(_identity, _Box(shared), pure=False)
        window = 2 * max(1, sum(client.nthreads().values()))
        yield from _in_order(client, function, sent, items, window)
