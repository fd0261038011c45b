from functools import partial

import jax
import numpy as np
import pytest
from numpyro.infer.util import log_density
from scipy import optimize, sparse

from bayesfactor.fitting.loop import Stop, iterate
from bayesfactor.plier import covariance, lasso, model, solver

GENES, SAMPLES, SETS, K = 90, 25, 24, 3
PENALTIES = solver.Penalties(4.0, 7.0, 3.0)


@pytest.fixture(scope="module")
def case():
    rng = np.random.default_rng(0)
    membership = (rng.random((SETS, GENES)) < 0.2).astype(np.float32)
    values = (rng.normal(size=(SAMPLES, K)) @ membership[:K] + rng.normal(size=(SAMPLES, GENES))).astype(np.float32)
    costs, factors = rng.uniform(0.5, 2, SETS), covariance.accumulate([values], SAMPLES, GENES)
    sets = lasso.design(sparse.csr_array(membership), costs)
    problem = solver.Problem(factors, covariance.total_squares(factors), sets, None, 0.0)
    start = solver.init(problem, rng.random((K, GENES), np.float32), PENALTIES, np.zeros((K, SETS), np.float32))
    return values.T.astype(float), membership.T.astype(float), costs, problem, start


def point(Y, state):
    return np.asarray(state.loadings, float).T, np.asarray(state.scores.projector) @ Y, state.weights.T.astype(float)


def objective(Y, C, costs, Z, B, U):
    l1, l2, l3 = PENALTIES
    squares = ((Y - Z @ B) ** 2).sum() + l1 * ((Z - (C - C.mean(0)) @ U) ** 2).sum() + l2 * (B**2).sum()
    return squares + l3 * (costs @ U).sum()


def test_the_solver_and_the_numpyro_model_share_one_objective(case):
    Y, C, costs, problem, state = case
    gaps = []
    for _ in range(4):
        state, info = solver.step(problem, state)
        Z, B, U = point(Y, state)
        assert info.objective == pytest.approx(objective(Y, C, costs, Z, B, U), rel=1e-5)
        density, _ = log_density(model.model, (Y, C, K, PENALTIES, costs), {}, {"Z": Z, "B": B, "U": U})
        gaps.append(density + info.objective)
    assert np.ptp(gaps) < 0.02


def test_every_block_descends(case):
    Y, C, costs, problem, state = case
    for _ in range(10):
        values = [objective(Y, C, costs, *point(Y, state))]
        state = solver.update_weights(problem, state)
        values.append(objective(Y, C, costs, *point(Y, state)))
        gram = state.scores.cross @ state.scores.projector.T
        loadings = solver.update_loadings(state.loadings, gram, state.scores.cross, state.prior, PENALTIES.l1)
        state = state._replace(loadings=loadings)
        values.append(objective(Y, C, costs, *point(Y, state)))
        state = state._replace(scores=solver.update_scores(problem.factors, loadings, PENALTIES.l2))
        values.append(objective(Y, C, costs, *point(Y, state)))
        assert (np.diff(values) < 1e-6).all() and values[-1] < values[0]


def test_extrapolated_iterations_descend_to_the_kkt_conditions(case):
    Y, C, costs, problem, state = case
    state, history, _ = iterate(partial(solver.step, problem), state, tolerance=0, max_iterations=250, label="")
    assert (np.diff(history) < 1e-6 * history[0]).all()
    (Z, B, U), (l1, l2, l3), centred = point(Y, state), PENALTIES, C - C.mean(0)
    residual, gap = Y - Z @ B, Z - centred @ U
    assert np.abs(l2 * B - Z.T @ residual).max() < 1e-3
    slopes = 2 * (l1 * gap - residual @ B.T), l3 * costs[:, None] - 2 * l1 * centred.T @ gap
    for values, slope in zip((Z, U), slopes, strict=True):
        assert values.min() == 0 < values.max()
        assert np.abs(slope[values > 0]).max() < 5e-3 and slope.min() > -5e-3


def test_an_overshoot_is_done_again_without_extrapolation(case):
    *_, problem, start = case
    state, before = solver.step(problem, start)
    wild = state._replace(previous=jax.tree.map(lambda own: -50 * own[::-1], state.scores), streak=100)
    after, info = solver.step(problem, wild)
    assert info.objective < before.objective and after.streak == 1


def test_the_lasso_matches_a_general_optimiser_beyond_one_working_set(case):
    _, C, costs, problem, _ = case
    centred, target = C - C.mean(0), (np.random.default_rng(1).random((K, SETS)) @ C.T).astype(np.float32)
    weights = np.zeros((K, SETS), np.float32)
    for _ in range(12):
        weights = lasso.improve(problem.sets, target - problem.sets.predict(weights), weights, 0.3)
    assert np.count_nonzero(weights, axis=1).max() > lasso.WORKING_SET
    best = optimize.minimize(
        lambda u: ((target[0] - centred @ u) ** 2).sum() + 0.6 * costs @ u, np.zeros(SETS), bounds=[(0, None)] * SETS
    )
    np.testing.assert_allclose(weights[0], best.x, atol=2e-3)


@pytest.mark.parametrize("count", range(K + 1))
def test_the_threshold_gives_the_wanted_number_of_users(case, count):
    *_, problem, state = case
    loadings = np.asarray(state.loadings)
    weights = lasso.improve(problem.sets, loadings, state.weights, lasso.threshold_for(problem.sets, loadings, count))
    assert weights.any(1).sum() == count


def test_the_solver_gives_the_same_from_the_gram_matrix(case):
    Y, *_, problem, start = case
    squared = problem._replace(factors=((Y @ Y.T).astype(np.float32),))
    ends = [
        iterate(partial(solver.step, own), start, tolerance=0, max_iterations=15, label="")
        for own in (problem, squared)
    ]
    np.testing.assert_allclose(ends[0].state.loadings, ends[1].state.loadings, atol=1e-3)
    assert ends[0].stop is Stop.ITERATION_LIMIT


def test_chunks_of_genes_and_blocks_of_rows_reach_the_exact_solution(monkeypatch):
    monkeypatch.setattr(solver, "CHUNK_VALUES", 100)
    rng = np.random.default_rng(2)
    B, Y, loadings = rng.normal(size=(11, 40)), rng.normal(size=(23, 40)), np.zeros((11, 23), np.float32)
    for _ in range(20):
        loadings = solver.update_loadings(loadings, B @ B.T, B @ Y.T, np.zeros((11, 1)), 2.0)
    exact = [optimize.nnls(np.vstack([B.T, 2**0.5 * np.eye(11)]), np.pad(gene, (0, 11)))[0] for gene in Y]
    np.testing.assert_allclose(loadings.T, exact, atol=1e-5)
