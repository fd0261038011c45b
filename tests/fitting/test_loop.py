import numpy as np
import pytest

from bayesfactor import InputError
from bayesfactor.fitting import memory
from bayesfactor.fitting.checkpoint import Checkpoint, Checkpoints
from bayesfactor.fitting.loop import Info, Stop, iterate


def halve(state):
    value, count = state
    return (value / 2, count + 1), Info(float(value.sum()), float(value.sum()))


def run(step=halve, **options):
    return iterate(step, (np.ones(2), 0), **{"tolerance": 0.01, "max_iterations": 100, "label": "", **options})


def test_the_loop_says_why_it_stopped():
    assert (run().stop, len(run().history)) == (Stop.CONVERGED, 9)
    assert run(max_iterations=3).stop is Stop.ITERATION_LIMIT


def test_a_non_finite_value_stops_at_once_with_the_last_good_state():
    state, history, stop = run(lambda state: halve(state) if state[1] < 2 else ((np.nan, 99), Info(np.nan, 0)))
    assert (state[1], history, stop) == (2, [2, 1], Stop.NOT_FINITE)


def test_an_interrupted_run_resumes_and_a_finished_one_is_skipped(tmp_path):
    checkpoint, steps = Checkpoint(tmp_path / "run-1.npz", "job", 0), []

    def interrupted(state):
        steps.append(state[1])
        if len(steps) == 4:
            raise KeyboardInterrupt
        return halve(state)

    with pytest.raises(KeyboardInterrupt):
        run(interrupted, checkpoint=checkpoint)
    for _ in range(2):
        assert run(interrupted, checkpoint=checkpoint).history == run().history
    assert steps == [0, 1, 2, 3, 3, 4, 5, 6, 7, 8]
    with pytest.raises(InputError, match="other inputs or settings"):
        Checkpoints(tmp_path, "another job").verify()
    checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:100])
    with pytest.raises(InputError, match="damaged"):
        Checkpoints(tmp_path, "job").verify()


def test_a_containers_memory_limit_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", (tmp_path / "memory.max",))
    (tmp_path / "memory.max").write_text("max\n")
    memory.ensure_fits(1e6, "")
    (tmp_path / "memory.max").write_text("1000000\n")
    with pytest.raises(InputError, match=r"2\.0 GB more memory.*Use less\."):
        memory.ensure_fits(2e9, "Use less.")
