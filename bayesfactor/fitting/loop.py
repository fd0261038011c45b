"""The one fitting loop. It owns convergence, progress, checkpoints and the reason for stopping."""

import math
import time
from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from tqdm import tqdm

from bayesfactor.messages import is_quiet

if TYPE_CHECKING:  # checkpoints import JAX, which reading a saved fit's stop reason should not
    from bayesfactor.fitting.checkpoint import Checkpoint


class Stop(StrEnum):
    CONVERGED = "converged"
    ITERATION_LIMIT = "iteration limit"
    NOT_FINITE = "not finite"
    IMPORTED = "imported"

    @property
    def message(self) -> str:
        return {
            Stop.CONVERGED: "Converged.",
            Stop.IMPORTED: "It was imported from another program.",
            Stop.ITERATION_LIMIT: "Not converged: the iteration limit was reached. Raise --max-iterations.",
            Stop.NOT_FINITE: "Not converged: a value became infinite or NaN, so the last good state was kept. "
            "Look for extreme values in the data, or use --normalize quantile.",
        }[self]


class Info(NamedTuple):
    objective: float
    change: float  # compared with the tolerance; infinite while the step has other work to do
    detail: str = ""


class Outcome[State](NamedTuple):
    state: State
    history: list[float]
    stop: Stop


def iterate[State](
    step: Callable[[State], tuple[State, Info]],
    state: State,
    *,
    tolerance: float,
    max_iterations: int,
    label: str,
    checkpoint: Checkpoint | None = None,
) -> Outcome[State]:
    """Repeat a pure `step` until it converges. The state is a pytree of arrays and numbers."""
    state, history, stopped = (checkpoint and checkpoint.restore(state)) or (state, [], "")
    if stopped:
        return Outcome(state, history, Stop(stopped))
    stop, saved = Stop.ITERATION_LIMIT, time.monotonic()
    # `disable=None` shows the bar on a terminal only, and keeps it out of logs.
    with tqdm(desc=label, initial=len(history), unit=" iterations", leave=False, disable=is_quiet() or None) as bar:
        while len(history) < max_iterations:
            proposed, info = step(state)
            if not math.isfinite(info.objective):
                stop = Stop.NOT_FINITE
                break
            state = proposed
            history.append(info.objective)
            bar.set_postfix_str(info.detail, refresh=False)
            bar.update()
            if info.change <= tolerance:
                stop = Stop.CONVERGED
                break
            if checkpoint and time.monotonic() - saved > checkpoint.seconds:
                checkpoint.save(state, history, "")
                saved = time.monotonic()
    if checkpoint:
        checkpoint.save(state, history, stop)
    return Outcome(state, history, stop)
